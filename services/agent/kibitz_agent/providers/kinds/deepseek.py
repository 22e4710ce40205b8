"""DeepSeek: OpenAI's protocol, with reasoning that has to be sent back."""

from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_deepseek import ChatDeepSeek

from kibitz_agent.providers.chat_model import ChatModelProvider
from kibitz_agent.providers.kinds import openai
from kibitz_runtime.config.providers import ModelConfig


class _ChatWithReasoning(ChatDeepSeek):
    """DeepSeek refuses a request with tools whose answers lack `reasoning_content`, which LangChain drops."""

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        if payload.get("tools"):
            for sent, message in zip(
                payload["messages"], self._convert_input(input_).to_messages(), strict=True
            ):
                if sent["role"] == "assistant":
                    sent["reasoning_content"] = message.additional_kwargs.get("reasoning_content", "")
        return payload


class Client(openai.Client):
    def serve(self, name: str, settings: ModelConfig) -> ChatModelProvider:
        arguments = self._arguments(name, settings)
        if settings.reasoning_effort == "none":
            arguments |= {"reasoning_effort": None, "extra_body": {"thinking": {"type": "disabled"}}}
        return ChatModelProvider(_ChatWithReasoning(**arguments, use_responses_api=False))
