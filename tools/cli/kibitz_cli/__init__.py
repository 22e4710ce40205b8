"""The `kibitz` command."""
