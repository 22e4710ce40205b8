"""How much of a speaker's unfinished sentences is joined in a call."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from checks.limits.cases import cases
from tests.support.processes import eventually
from tests.support.voice.call import Lounge, open_voice_stack
from tests.support.voice.person import SILENCE
from tests.support.voice.voices import spoken

HEARD = {}


@pytest.fixture(scope="module")
async def stack(tmp_path_factory):
    """The ear is a stand-in for OpenAI's, so that an utterance has an exact length."""

    async def transcribe(request):
        await request.read()
        return web.json_response(HEARD)

    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", transcribe)
    async with TestServer(app, host="127.0.0.1") as server:
        ear = {
            "kind": "openai",
            "model": "whisper-1",
            "base_url": str(server.make_url("/v1")),
            "api_key": "none",
        }
        folder = tmp_path_factory.mktemp("voice")
        async with open_voice_stack(folder, speech={"ears": [ear]}, memory=False) as stack:
            stack.model.script = lambda body: "Done."
            yield stack


@cases(("length", "questions"), {"400": (400, 1), "401": (401, 2), "5000": (5000, 2)})
async def test_400_characters_joined_to_the_next_utterance(stack, within, length, questions):
    async def asked():
        return await stack.speech.metric("kibitz_voice_utterances_total", outcome="asked")

    lounge, before = Lounge(stack), await asked()
    ann, speech = await lounge.start(lounge.ann), await spoken("Tell me about it.")
    HEARD["text"] = ("Move " * length)[: length - 5] + "x and"
    with within(cpu=10, megabytes=400):
        await ann.say([*speech, *[SILENCE] * 35])
        HEARD["text"] = "then resign."
        await ann.say(speech)
        await eventually(lambda: lounge.model.requests and "then resign." in lounge.prompt, timeout=60)
        await lounge.counted("asked", before + questions)
        await lounge.finished()
    assert await asked() == before + questions
    assert ("x and then resign." in lounge.prompt) == (questions == 1)
    await lounge.run(lounge.mo, "voice leave")
    await lounge.discord.until(lambda: not lounge.has_bot)
