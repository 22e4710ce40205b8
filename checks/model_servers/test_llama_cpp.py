"""The `openai` and `anthropic` kinds against a real llama-server, which must be on the PATH."""

import pytest

from checks.model_servers.any_server import CONTEXT, AnyServer
from checks.model_servers.serving import serving
from kibitz import Image, Notice, Prompt, UserMessage
from tests.support.processes import Process, free_port
from tests.support.vendors.rig import ask, endpoints

KEY = "sk-llama"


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
def start_model(request, start, llama_url):
    def start_model(key=KEY, max_output_tokens=24):
        model = {"temperature": 0, "max_output_tokens": max_output_tokens}
        endpoint = {"base_url": llama_url, "api_key": key}
        return start(llama={"kind": request.param, "endpoints": [endpoint], "models": {"m": model}})

    return start_model


class TestLlamaCpp(AnyServer):
    pass


async def test_a_wrong_key_opens_the_breaker(start_model):
    providers = await start_model(key="sk-wrong")
    with pytest.raises(Notice, match="operator"):
        await ask(providers)
    assert (await endpoints(providers))[0].fault == "denied"


async def test_it_answers_without_an_image_that_it_cannot_see(start_model):
    picture = UserMessage(text="Look", images=(Image(media_type="image/png", data=b"x"),))
    answer = await ask(await start_model(), Prompt(messages=(picture,)))
    assert "cannot see images" in answer.completion.note
