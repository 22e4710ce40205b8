"""A turn, from a question to its answer."""
