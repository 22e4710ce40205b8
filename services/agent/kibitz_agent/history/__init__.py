"""What was said before: the log of turns, and how it becomes a prompt's messages."""
