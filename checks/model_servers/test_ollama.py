"""The `ollama` kind against a real Ollama, which must be on the PATH."""

import os
import shutil

import pytest

from checks.model_servers.serving import serving
from kibitz import AssistantMessage, Image, Notice, Prompt, UserMessage, tool
from kibitz.tools import Tool
from tests.e2e.test_what_people_send import picture
from tests.support.processes import Process, free_port
from tests.support.vendors.rig import ask

QUESTION = UserMessage(text="What is the capital of France?")
CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


@pytest.fixture(scope="module")
async def ollama_url(tmp_path_factory, model_file):
    folder, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    (folder / "Modelfile").write_text(f'FROM {model_file}\nTEMPLATE """{CHATML}"""\n')
    async with serving(Process(["ollama", "serve"], folder / "log", env=variables), f"http://{host}"):
        creating = Process(["ollama", "create", "m"], folder / "created", env=variables, cwd=folder)
        creating.spawn()
        assert await creating.exit_code() == 0, creating.log
        yield f"http://{host}"
    shutil.rmtree(folder / ".ollama")


@pytest.fixture
def start_ollama(start, ollama_url):
    def start_ollama(name="m", **settings):
        model = {"temperature": 0, "max_output_tokens": 24, "context_tokens": 512} | settings
        provider = {"kind": "ollama", "endpoints": [{"base_url": ollama_url}], "models": {name: model}}
        return start(ollama=provider, models={"fast": [f"ollama:{name}"]})

    return start_ollama


async def test_it_streams_an_answer_and_counts_its_tokens(start_ollama):
    answer = await ask(
        await start_ollama(), Prompt(messages=(QUESTION,), static="You are a helpful assistant.")
    )

    assert "Paris" in answer.text
    assert answer.shown == answer.text
    assert len(answer.chunks) > 3
    assert 20 < answer.completion.usage.input_tokens < 80


async def test_the_output_cap_holds(start_ollama):
    answer = await ask(await start_ollama(max_output_tokens=4), "Tell me a long story.")
    assert answer.completion.usage.output_tokens == 4
    assert "length limit" in answer.completion.note


async def test_a_history_past_its_context_is_trimmed(start_ollama):
    history = (UserMessage(text="Nice weather today. " * 10), AssistantMessage(text="It is.")) * 14

    answer = await ask(await start_ollama(), Prompt(messages=(*history, QUESTION)))

    assert "Paris" in answer.text
    assert answer.completion.usage.input_tokens < 512


async def test_a_model_that_was_not_pulled_is_the_operators_to_mend(start_ollama):
    with pytest.raises(Notice, match="operator"):
        await ask(await start_ollama("absent"))


async def test_it_answers_without_the_tools_that_its_model_cannot_call(start_ollama):
    @tool
    def roll(sides: int) -> int:
        """Roll a die."""
        return sides

    answer = await ask(await start_ollama(), Prompt(messages=(QUESTION,), tools=(Tool.of(roll).spec,)))
    assert "Paris" in answer.text


async def test_only_the_configuration_tells_that_a_model_cannot_see(start_ollama):
    """Ollama drops the image without a word."""
    shown = UserMessage(text="Look", images=(Image(media_type="image/png", data=picture()),))
    unaware, told = [
        await ask(await start_ollama(**it), Prompt(messages=(shown,))) for it in ({}, {"images": False})
    ]
    assert unaware.completion.note == ""
    assert "cannot see images" in told.completion.note
