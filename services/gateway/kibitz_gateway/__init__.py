"""Discord in, Discord out: the only holder of the token. Internal."""
