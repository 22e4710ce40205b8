"""The built-in commands, and what runs any command."""
