"""How the owner of some Redis keys says that they belong in a backup."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Durable:
    what: str
    """What an operator would call it."""
    prefixes: tuple[str, ...]
    """How its keys begin."""
    passing_fields: tuple[str, ...] = ()
    """How those fields of its hashes begin that only hold while work is running."""
    outranks_backup: bool = False
    """What the deployment has of it stays, even when a backup replaces all else."""
