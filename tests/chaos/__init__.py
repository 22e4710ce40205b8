"""Real processes under a seeded storm of faults, and an audit of what the members saw."""
