"""A running job. Its writes are fenced: they apply only while this worker still holds its lease."""

import asyncio
import time
from collections.abc import Callable

from kibitz_runtime.queue.queue import Queue
from kibitz_runtime.transaction import Transaction

POSTPONED = "postponed"


class Job:
    """A job that was taken over, cancelled or replaced cannot write: trying to cancels its task."""

    def __init__(
        self, queue: Queue, job_id: str, token: str, journal: dict[str, str], abandon: Callable[[str], None]
    ) -> None:
        self.id = job_id
        self.token = token
        self.journal = journal
        """The steps that this and earlier tries have finished, with their results."""
        self.attempt = 1
        self.queued_at = 0.0
        self.leased_until = 0.0
        """The `time.monotonic()` before which no other worker can take the job over."""
        self.finished = False
        self.extra_writes: Callable[[Transaction], None] | None = None
        """Adds minor writes, such as trace marks, to each of the job's transactions, to save round trips."""
        self._queue = queue
        self._abandon = abandon

    def transaction(self) -> Transaction:
        """Use it in `async with` to write while the job goes on, or give it to `commit`."""
        return Transaction(self._write)

    async def commit(self, tx: Transaction | None = None) -> bool:
        """Apply the transaction and end the job, in one step. False if the job was no longer ours."""
        self.finished = True
        return await self._apply(tx or self.transaction(), ends=True)

    async def check_lease(self) -> None:
        """Call before acting outside Redis. A worker that was frozen may not know that it lost the job."""
        if time.monotonic() > self.leased_until:
            await self._write(self.transaction())

    async def postpone(self, seconds: float) -> None:
        """Give the job back, to run again later. It keeps its place in its lane, and loses no try."""
        await self.record(POSTPONED, "")
        self.finished = True
        await self._queue.script("release", self.id, self.token, int(seconds * 1000), 0)

    def note(self, tx: Transaction, step: str, result: str) -> None:
        """Put a finished step in the journal, so that a retry need not repeat it."""
        self.journal[step] = result
        tx.add("HSET", self._queue.key("journal", self.id), step, result)

    async def record(self, step: str, result: str) -> None:
        """`note`, in a transaction of its own."""
        async with self.transaction() as tx:
            self.note(tx, step, result)

    async def _write(self, tx: Transaction) -> None:
        if not await self._apply(tx, ends=False):
            self._abandon(self.id)
            await asyncio.sleep(0)
            raise asyncio.CancelledError

    async def _apply(self, tx: Transaction, *, ends: bool) -> bool:
        arguments = tx.take_arguments()
        if self.extra_writes:
            self.extra_writes(tx)
        return bool(
            await self._queue.script(
                "write", self.id, self.token, int(ends), *tx.take_arguments(), *arguments
            )
        )
