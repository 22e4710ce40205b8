"""Fallback chains: several ears that act as one ear, and several mouths as one mouth."""

import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import structlog
from prometheus_client import Counter, Histogram

from kibitz.speech import Ear, Mouth, SpeechError
from kibitz_speech.audio import shifter
from kibitz_speech.speakable import passages

log = structlog.get_logger()

CALLS = Counter(
    "kibitz_speech_attempts_total",
    "Calls to ears and mouths, by how they ended.",
    ["part", "kind", "outcome"],
)
SECONDS = Histogram(
    "kibitz_speech_seconds",
    "Time until an ear has all the words of an utterance, or a mouth the first audio of a passage.",
    ["part", "kind"],
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30),
)

_LONGEST_PASSAGE = 300
"""Far below what any vendor takes, and little to repeat if one breaks off."""

T = TypeVar("T")


@dataclass
class _Link(Generic[T]):
    part: str
    kind: str
    backend: T
    rests_until: float = 0

    def took(self, *, since: float) -> None:
        SECONDS.labels(self.part, self.kind).observe(time.monotonic() - since)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure ends the block and goes no further."""
        try:
            yield
        except Exception as error:  # it may be an extension's code
            failure = error if isinstance(error, SpeechError) else SpeechError(type(error).__name__)
            self.rests_until = time.monotonic() + failure.rest_seconds
            CALLS.labels(self.part, self.kind, "failed").inc()
            log.warning(
                f"The {self.part} failed", kind=self.kind, reason=str(failure), exc_info=failure is not error
            )


def _in_order(links: Sequence[_Link[T]]) -> list[_Link[T]]:
    """One that has just failed goes last, so that not every sentence waits for it."""
    now = time.monotonic()
    return sorted(links, key=lambda link: link.rests_until > now)


class Ears:
    def __init__(self, ears: Sequence[tuple[str, Ear]]) -> None:
        self._links = [_Link("ear", kind, ear) for kind, ear in ears]

    async def transcribe(self, audio: bytes) -> str:
        """All the words of the first ear that gets to the end. Raises `SpeechError` if none does."""
        for link in _in_order(self._links):
            with link.attempt():
                start = time.monotonic()
                text = " ".join([phrase async for phrase in link.backend.hear(audio)])
                link.took(since=start)
                CALLS.labels(link.part, link.kind, "done").inc()
                return " ".join(text.split())
        raise SpeechError("Every ear failed.")

    async def hear(self, audio: bytes) -> AsyncIterator[str]:
        if text := await self.transcribe(audio):
            yield text


class Mouths:
    def __init__(
        self, mouths: Sequence[tuple[str, Mouth]], *, tempo: float = 1, pitch: float = 1, rate: float = 1
    ) -> None:
        self._links = [_Link("mouth", kind, mouth) for kind, mouth in mouths]
        self._shift = {"tempo": tempo, "pitch": pitch, "rate": rate}

    async def speak(self, text: str) -> AsyncIterator[bytes]:
        """Raises `SpeechError` if every mouth fails."""
        for passage in passages(text, _LONGEST_PASSAGE):
            async for audio in self._say(passage):
                yield audio

    async def _say(self, passage: str) -> AsyncIterator[bytes]:
        """If a mouth breaks off, the next begins the passage again."""
        for link in _in_order(self._links):
            with link.attempt():
                start, silent = time.monotonic(), True
                async for audio in shifter(**self._shift).stream(link.backend.speak(passage)):
                    if silent:
                        link.took(since=start)
                        silent = False
                    yield audio
                CALLS.labels(link.part, link.kind, "done").inc()
                return
        raise SpeechError("Every mouth failed.")
