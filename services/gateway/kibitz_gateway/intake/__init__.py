"""Turns what people say into jobs."""
