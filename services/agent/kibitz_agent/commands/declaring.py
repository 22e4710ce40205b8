"""What the built-in commands share in how they are declared."""

from functools import partial

from kibitz.commands import Command

quick = partial(Command.of, is_turn=False, ephemeral=True)
"""A built-in command that runs at once, beside the turns, and answers its caller alone."""
for_admins = partial(quick, permission="admin", server_only=True, exempt=True)
for_mods = partial(quick, permission="mod", server_only=True, exempt=True)


def matching(typed: str, values: list[str]) -> list[str]:
    """For autocomplete: the values that hold what was typed, those that start with it first."""
    typed = typed.casefold().strip()
    found = [value for value in values if typed in value.casefold()]
    return sorted(found, key=lambda value: not value.casefold().startswith(typed))
