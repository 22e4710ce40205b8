"""A running job's hold on the queue, through which all its writes pass."""

import asyncio
from collections.abc import Callable, Mapping

from kibitz_runtime.queue.queue import Queue
from kibitz_runtime.writes import Writes, as_arguments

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
        self.finished = False
        self.riders: Callable[[], Writes] = list
        """Gives the writes that are worth no round trip of their own, and go with the next."""
        self._queue = queue
        self._abandon = abandon

    async def write(self, writes: Writes) -> None:
        if not await self._write(writes, ends=False):
            self._abandon(self.id)
            await asyncio.sleep(0)
            raise asyncio.CancelledError

    async def finish(self, writes: Writes) -> bool:
        """Make the writes and end the job, in one step. False if the job was no longer ours."""
        self.finished = True
        return await self._write(writes, ends=True)

    async def postpone(self, seconds: float) -> None:
        """Give the job back, to run again later. It keeps its place in its lane, and loses no try."""
        await self.record(POSTPONED, "")
        self.finished = True
        await self._queue.script("release", self.id, self.token, int(seconds * 1000), 0)

    async def record(self, step: str, result: str) -> None:
        """Note a finished step in the journal, so that a take-over need not repeat it."""
        await self.write(self.recording({step: result}))

    def recording(self, results: Mapping[str, object]) -> Writes:
        """`record`, among other writes."""
        self.journal |= {step: str(result) for step, result in results.items()}
        return [("HSET", self._queue.key("journal", self.id), step, self.journal[step]) for step in results]

    async def _write(self, writes: Writes, *, ends: bool) -> bool:
        arguments = as_arguments([*self.riders(), *writes])
        return bool(await self._queue.script("write", self.id, self.token, int(ends), *arguments))
