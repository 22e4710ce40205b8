"""What holds for every real server. Each one's module gives the fixture `start_model`."""

from kibitz import AssistantMessage, Prompt, UserMessage
from tests.support.vendors.rig import ask

CONTEXT = 512
QUESTION = UserMessage(text="What is the capital of France?")


class AnyServer:
    async def test_it_streams_an_answer_and_counts_its_tokens(self, start_model):
        prompt = Prompt(messages=(QUESTION,), static="You are a helpful assistant.", changing="It is noon.")

        answer = await ask(await start_model(), prompt)

        assert "Paris" in answer.text
        assert answer.shown == answer.text
        assert len(answer.chunks) > 3
        assert 20 < answer.completion.usage.input_tokens < 80

    async def test_the_output_cap_holds(self, start_model):
        answer = await ask(await start_model(max_output_tokens=4), "Tell me a long story.")
        assert answer.completion.usage.output_tokens == 4
        assert "length limit" in answer.completion.note

    async def test_a_history_past_its_context_is_trimmed(self, start_model):
        history = (UserMessage(text="Nice weather today. " * 10), AssistantMessage(text="It is.")) * 14

        answer = await ask(await start_model(), Prompt(messages=(*history, QUESTION)))

        assert "Paris" in answer.text
        assert answer.completion.usage.input_tokens < CONTEXT
