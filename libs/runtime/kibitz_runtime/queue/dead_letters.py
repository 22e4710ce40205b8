"""The jobs that a queue has given up, as an operator sees them."""

import time
from dataclasses import dataclass

from kibitz_runtime.queue.queue import DEAD_LETTER_SECONDS, Queue
from kibitz_runtime.writes import Writes, as_arguments


@dataclass(frozen=True)
class DeadLetter:
    queue: Queue
    job_id: str
    at: float
    document: bytes

    async def replace_with(self, writes: Writes) -> bool:
        """Remove the letter and make the writes in one step. False, with none made, if it is gone."""
        arguments = as_arguments([*self.queue.discarding(self.job_id), *writes])
        return bool(await self.queue.script("exhume", self.job_id, *arguments))


async def dead_letters(queue: Queue, *, most: int = -1) -> list[DeadLetter]:
    """Newest first."""
    since = time.time() - DEAD_LETTER_SECONDS
    index = await queue.broker.zrevrangebyscore(queue.key("dead-letters"), "+inf", since, 0, most, True)
    return [
        DeadLetter(queue, job_id.decode(), at, document)
        for job_id, at in index
        if (document := await queue.dead_letter(job_id.decode()))
    ]
