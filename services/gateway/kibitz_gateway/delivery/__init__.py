"""Makes Discord match the newest revision of each reply."""
