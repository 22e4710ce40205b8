"""A provider: with `away:notice` at the end of a chain, it answers when every model is down.

It does not import kibitz.
"""

ANSWER = "My models are out of reach just now. The pinned messages may help, or try again in a few minutes."


class OutOfOffice:
    async def stream(self, prompt):
        yield ANSWER


def setup(hub):
    hub.add_provider("away", OutOfOffice())
