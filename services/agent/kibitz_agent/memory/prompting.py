"""What memory adds to a turn's prompt, and the record of it that mods can look at."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from kibitz_agent.history.conversation import Earlier
from kibitz_agent.history.wording import said
from kibitz_agent.memory.handlers import Handlers
from kibitz_agent.memory.knowledge import Knowledge
from kibitz_agent.memory.recalling import Recalling
from kibitz_agent.memory.wording import sections
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.base import Document
from kibitz_contracts.jobs import Question
from kibitz_contracts.memory import Memory
from kibitz_contracts.snowflakes import time_of
from kibitz_runtime.attributions import KEEP_SECONDS
from kibitz_runtime.broker import Broker
from kibitz_runtime.durable import Durable

DURABLE = Durable("conversations", ("kibitz:behind:",))


@dataclass(frozen=True)
class Recalled:
    stable: str = ""
    changing: str = ""
    footnotes: tuple[str, ...] = ()


class Behind(Document):
    """The memories that a turn's prompt held. It has no text, so nothing need be forgotten here."""

    kind: Literal["behind"] = "behind"
    ids: frozenset[str] = frozenset()


class Prompting:
    def __init__(
        self, handlers: Handlers, recalling: Recalling, knowledge: Knowledge, broker: Broker
    ) -> None:
        self._handlers = handlers
        self._recalling = recalling
        self._knowledge = knowledge
        self._broker = broker

    async def __call__(self, turn: Turn[Question], earlier: Earlier) -> Recalled:
        question, settings = turn.request, turn.settings
        if not (turn.server.knowledge or self._handlers.wanted(settings)):
            return Recalled()
        query = _query(question, earlier)
        memories, passages = await asyncio.gather(
            self._recalling.of(
                question.place,
                settings,
                query,
                reader_id=question.reader_id,
                since=time_of(earlier.began),
                known=earlier.ids | {question.id},
            ),
            self._recalling.in_time("knowledge", self._knowledge.search(turn.server, question.place, query)),
        )
        if any(memory.private for memory in memories):  # the model could pass it on to any tool
            await turn.make_private()
        if ids := frozenset(memory.id for memory in (*memories, *passages)):
            await turn.job.write(
                [("SET", _key(question.id), Behind(ids=ids).model_dump_json(), "EX", KEEP_SECONDS)]
            )
        return Recalled(*sections([*memories, *passages], settings), _sources(passages))

    async def behind(self, turn_id: int) -> frozenset[str]:
        record = await self._broker.run("GET", _key(turn_id))
        return Behind.model_validate_json(record).ids if record else frozenset()


def _query(question: Question, earlier: Earlier) -> str:
    """A reply such as "is that true?" means little without what it points at."""
    pointed_at = [message for message in question.quoted[-1:] if message.id not in earlier.withheld]
    return "\n".join(
        [said(question.message, named=False), *(said(message, named=False)[:200] for message in pointed_at)]
    )


def _sources(passages: list[Memory]) -> tuple[str, ...]:
    names = dict.fromkeys(f"`{passage.speaker}`" for passage in passages)
    return (f"I looked in {', '.join(names)}.",) if names else ()


def _key(turn_id: int) -> str:
    return f"kibitz:behind:{turn_id}"
