"""A voice server on loopback with a real MLS group, and people who talk in it."""
