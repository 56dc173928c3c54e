"""Cases for the formats of retired frameworks, with their expected outputs."""
