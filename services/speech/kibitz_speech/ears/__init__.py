"""The built-in ears."""
