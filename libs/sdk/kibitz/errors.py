"""The one error that members get to read."""


class Notice(Exception):
    """Ends a turn or a command. Its message is shown to the member, so it says what to do next."""
