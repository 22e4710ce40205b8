"""What the bot remembers beyond the log, who may hear it again, and how it is forgotten."""
