import pytest

from tests.support.stack import open_stack
from tests.support.voice.server import VoiceServer


@pytest.fixture(scope="module")
async def stack(tmp_path_factory):
    """The gateway alone, with a voice server."""
    folder = tmp_path_factory.mktemp("voice")
    async with open_stack(folder) as stack, VoiceServer(stack.discord, folder) as stack.voice:
        stack.gateway = stack.service("gateway", **stack.voice.environment)
        await stack.gateway.start()
        yield stack
