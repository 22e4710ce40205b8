"""The agent: it runs turns and commands. Internal: the public API is the `kibitz` package."""
