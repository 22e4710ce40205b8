"""The built-in mouths."""
