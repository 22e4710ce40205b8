"""The one error that operators get to read."""


class StartupError(Exception):
    """Ends the program without a traceback. Its message says what is wrong and how to mend it."""
