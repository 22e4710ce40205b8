"""Slash commands, menu entries and buttons. The gateway knows none by name: the agent sends a manifest."""
