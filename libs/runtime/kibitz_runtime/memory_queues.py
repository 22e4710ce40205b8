"""The names of the agent's background queues, through which the CLI reaches the memory too."""

MEMORY = "memory"
"""What the handlers are to remember, and the export and import of all that they hold."""
EMBEDDING = "embedding"
"""Memories that wait for the store and its embedding model."""
STORE = "store"
"""Searches, deletions and exports, for an agent that has the store open."""

TROUBLE_KEY = "kibitz:store:trouble"
"""Why the store cannot be opened, for as long as that lasts."""
