"""The wire formats of the vendors, for the scripted model server."""
