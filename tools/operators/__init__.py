"""One-node models, grouped by the kind of operator."""
