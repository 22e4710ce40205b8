"""A model of unknown abilities is assumed to take images and tools, and its server may say otherwise."""

import json

from kibitz import Image, Prompt, ToolSpec, UserMessage
from tests.support.model_server import Error
from tests.support.vendors.rig import ask, provider

PROMPT = Prompt(
    messages=(UserMessage(text="Look", images=(Image(media_type="image/png", data=b"x"),)),),
    tools=(ToolSpec(name="clock", description="The time.", parameters={"type": "object"}),),
)


def text_only(body):
    if "tools" in body:
        return Error(400, "gemma3:1b does not support tools")
    return Error(400, "m is not a multimodal model") if "image_url" in json.dumps(body) else "Plain."


async def test_it_answers_without_what_its_server_refuses(serve, start):
    answer = await ask(await start(main=provider(await serve(script=text_only))), PROMPT)
    assert (answer.text, answer.completion.note) == ("Plain.", "This model cannot see images.")


async def test_a_fallback_that_is_able_is_asked_first(serve, start):
    providers = await start(
        main=provider(await serve(script=text_only)), able=provider(await serve("A cat."))
    )
    assert (await ask(providers, PROMPT)).text == "A cat."
