"""Versioned models for all that crosses Redis. Internal: the public API is the `kibitz` package."""
