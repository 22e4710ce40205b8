"""What `kibitz status`, `trace` and `dead-letters` find out, and how they say it."""
