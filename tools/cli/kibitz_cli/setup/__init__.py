"""What Kibitz needs besides Python packages, and how to get it."""
