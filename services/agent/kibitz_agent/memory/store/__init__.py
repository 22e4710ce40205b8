"""The store: Qdrant, embedded or as a server, behind queues in which writes can wait."""
