"""What every service shares. Internal: the public API is the `kibitz` package."""
