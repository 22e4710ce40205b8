"""The render step: from an answer's Markdown to the parts of its reply."""

from collections.abc import Awaitable, Callable
from typing import Literal

from kibitz_agent.text.splitter import split
from kibitz_contracts.chat import Place
from kibitz_contracts.replies import File, Part
from kibitz_runtime.blobs import Blobs
from kibitz_runtime.broker import Broker
from kibitz_runtime.config.limits import Limits

Mend = Callable[[str, str], Awaitable[str | None]]


class Renderer:
    def __init__(self, broker: Broker, blobs: Blobs, limits: Limits) -> None:
        self._blobs = blobs
        self._most = limits.answer_messages

    def preview(self, text: str) -> list[Part]:
        return [Part(text=part) for part in split(text)[: self._most]]

    async def pages(
        self, text: str, place: Place, *, theme: Literal["dark", "light"], mend: Mend | None = None
    ) -> list[Part]:
        parts = [Part(text=part) for part in split(text)]
        if len(parts) <= self._most:
            return parts
        blob = await self._blobs.put(text.encode()) if place.can_attach else None
        if blob is None:
            last = Part(text="-# The answer is too long and was cut here. Ask me to go on.")
        else:
            last = Part(
                text="-# The whole answer is in the file.", files=(File(name="answer.md", blob=blob),)
            )
        return [*parts[: self._most - 1], last]
