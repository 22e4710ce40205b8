"""How the store says that it cannot work."""


class StoreDown(Exception):
    """Its message is for the operator, and holds nobody's text."""


def cause_of(error: BaseException) -> str:
    """Fit for the log: another library's message might quote a memory."""
    return str(error) if isinstance(error, StoreDown) else f"The store failed with {type(error).__name__}."
