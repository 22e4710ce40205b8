"""The end of a "Try again": the earlier answer goes with the new one's commit, or stays whole."""

import asyncio
import math
import time
from contextlib import suppress

import pytest

from kibitz_agent.core.turn import Turn
from kibitz_agent.history.records import Exchange, Note, Quote
from kibitz_agent.workflow.send import Send
from kibitz_contracts.chat import Member, Message, Place
from kibitz_contracts.jobs import Interaction, Question, Retry
from kibitz_contracts.replies import Part
from kibitz_contracts.servers import Server
from kibitz_contracts.snowflakes import snowflake_at
from kibitz_runtime.queue import Job, Queue
from kibitz_storage.lifecycle import RecordStore
from kibitz_storage.runtime_keys import JOBS
from kibitz_storage.turns import CONTROL
from tests.support.app import open_app
from tests.support.processes import eventually
from tests.support.workers import working


class Erasures(RecordStore):
    def __init__(self):
        self.parts = []

    async def erase(self, erasure):
        self.parts.append(erasure.part)


class JobStoppedBeforeItsCommit(Job):
    async def commit(self, tx=None):
        await self._queue.cancel(self.id)
        return await super().commit(tx)


@pytest.mark.parametrize(
    ("job_class", "answer", "notes", "is_quoted", "erased"),
    [
        (Job, "New.", ["New note."], False, ["answer"]),
        (JobStoppedBeforeItsCommit, "Old.", ["New note.", "Old note."], True, []),
    ],
)
async def test_the_earlier_answer_is_erased_only_if_the_new_one_is_committed(
    broker, tmp_path, job_class, answer, notes, is_quoted, erased
):
    now = time.time()
    message = Message(id=snowflake_at(now - 60), author_id=2, author_name="Ann")
    question = Question(
        id=message.id,
        member=Member(id=2, name="Ann"),
        place=Place(guild_id=3, channel_id=4),
        message=message,
        retry=Retry(id=snowflake_at(now - 10), interaction=Interaction(application_id=5, token="token")),
    )
    later = question.model_copy(update={"id": snowflake_at(now), "retry": None})
    queue = Queue(broker, "test")
    await queue.submit(question, job_id=str(question.id))
    await queue.script("claim", 1, 60_000, "worker")
    job = job_class(queue, str(question.id), "worker", {}, lambda _: None)
    job.leased_until = math.inf
    async with open_app(broker, tmp_path, defaults={"memory": False}) as app:
        app.lifecycle.attach(JOBS, erasures := Erasures())
        async with broker.transaction() as tx:
            app.log.add_exchange(tx, question, Exchange(question=message, answer="Old."))
            app.log.add_note(tx, question, "old", Note(text="Old note.", at=now - 50))
            app.log.add_note(tx, question, "new", Note(text="New note.", at=now - 5))
            app.log.quotes.record(tx, later, [Quote(message_id=question.id, member_id=2)])
        send = Send(app.publisher, app.log, app.eraser)
        turn = Turn(question, job, Server(), app.config.defaults)
        with suppress(asyncio.CancelledError):
            await send(
                job.transaction(), turn, [Part(text="New.")], Exchange(question=message, answer="New.")
            )
        async with working(app.control):
            await eventually(Queue(broker, CONTROL).is_empty)

        (logged,) = (await app.log.before(later, most=5, own_only=False)).turns
        assert (logged.exchange.answer, sorted(note.text for note in logged.notes)) == (answer, notes)
        assert bool(await app.log.quotes.valid_since([question.id])) is is_quoted
        assert erasures.parts == erased
