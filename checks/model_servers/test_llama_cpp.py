"""The `openai` and `anthropic` kinds against a real llama-server, which must be on the PATH."""

import pytest

from checks.model_servers.serving import serving
from kibitz import AssistantMessage, Image, Notice, Prompt, UserMessage
from tests.support.processes import Process, free_port
from tests.support.vendors.rig import ask, endpoints

KEY = "sk-llama"
CONTEXT = 512
QUESTION = UserMessage(text="What is the capital of France?")


@pytest.fixture(scope="module")
async def llama_url(tmp_path_factory, model_file):
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --ctx-size {CONTEXT} --parallel 1"
    options += " --chat-template chatml"
    server = Process(
        ["llama-server", "--model", model_file, *options.split()], tmp_path_factory.mktemp("llama") / "log"
    )
    async with serving(server, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(params=["openai", "anthropic"])
def start_llama(request, start, llama_url):
    def start_llama(key=KEY, max_output_tokens=24):
        model = {"temperature": 0, "max_output_tokens": max_output_tokens}
        endpoint = {"base_url": llama_url, "api_key": key}
        return start(llama={"kind": request.param, "endpoints": [endpoint], "models": {"m": model}})

    return start_llama


async def test_it_streams_an_answer_and_counts_its_tokens(start_llama):
    prompt = Prompt(messages=(QUESTION,), static="You are a helpful assistant.", changing="It is noon.")

    answer = await ask(await start_llama(), prompt)

    assert "Paris" in answer.text
    assert answer.shown == answer.text
    assert len(answer.chunks) > 3
    assert 20 < answer.completion.usage.input_tokens < 80


async def test_the_output_cap_holds(start_llama):
    answer = await ask(await start_llama(max_output_tokens=4), "Tell me a long story.")
    assert answer.completion.usage.output_tokens == 4
    assert "length limit" in answer.completion.note


async def test_a_history_past_its_context_is_trimmed(start_llama):
    history = (UserMessage(text="Nice weather today. " * 10), AssistantMessage(text="It is.")) * 14

    answer = await ask(await start_llama(), Prompt(messages=(*history, QUESTION)))

    assert "Paris" in answer.text
    assert answer.completion.usage.input_tokens < CONTEXT


async def test_a_wrong_key_opens_the_breaker(start_llama):
    providers = await start_llama(key="sk-wrong")
    with pytest.raises(Notice, match="operator"):
        await ask(providers)
    assert (await endpoints(providers))[0].fault == "denied"


async def test_it_answers_without_an_image_that_it_cannot_see(start_llama):
    picture = UserMessage(text="Look", images=(Image(media_type="image/png", data=b"x"),))
    answer = await ask(await start_llama(), Prompt(messages=(picture,)))
    assert "cannot see images" in answer.completion.note
