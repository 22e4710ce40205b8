"""One file that carries settings, conversations, usage and memory from one deployment to another."""
