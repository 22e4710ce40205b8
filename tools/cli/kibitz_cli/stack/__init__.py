"""A whole Kibitz on one machine: what runs in it, its supervision, and how other commands find it."""
