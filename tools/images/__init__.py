"""What Python's image libraries give, written down for the Java tests."""
