"""Reads each file in a process of its own, where no file can stall or crash the agent."""

import asyncio
import logging
import os
import pickle
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Self

from kibitz_agent.files.content import Picture, Text, Unreadable
from kibitz_agent.files.kinds import read_file

log = logging.getLogger(__name__)


class FileReader:
    """At most `concurrency` files are read at once, each for at most `deadline` seconds.

    A process lasts for one file, so an idle reader holds no memory and no file meets another's bytes.
    """

    def __init__(self, *, concurrency: int = 2, deadline: float = 20.0) -> None:
        self._concurrency = concurrency
        self._slots = asyncio.Semaphore(concurrency)
        self._deadline = deadline
        self._children: set[Process] = set()
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed = True
        await asyncio.gather(*map(_end, self._children))
        # A child that is still starting is ended by its own call, which then frees its slot.
        async with AsyncExitStack() as held:
            for _slot in range(self._concurrency):
                await held.enter_async_context(self._slots)

    async def read(
        self,
        name: str,
        data: bytes,
        *,
        max_pixels: int,
        max_chars: int,
        parse: Callable[..., Picture | Text] = read_file,
    ) -> Picture | Text:
        """What `parse` gives. Cancelling the call ends its process."""
        async with self._slots:
            self._check_open()
            answer = await self._run_child(pickle.dumps((parse, name, data, max_pixels, max_chars)))
        outcome: Picture | Text | Unreadable = pickle.loads(answer)
        if isinstance(outcome, Unreadable):
            raise outcome
        return outcome

    async def _run_child(self, request: bytes) -> bytes:
        # Parsers quote the file in their warnings, so stderr stays out of the log. In its own session
        # the child is spared the Ctrl-C that starts the agent's drain.
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "kibitz_agent.files.child", str(os.getpid())),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            start_new_session=True,
        )
        self._children.add(child)
        try:
            self._check_open()
            answer, _ = await asyncio.wait_for(child.communicate(request), self._deadline)
        except TimeoutError:
            raise Unreadable("it takes too long to read") from None
        finally:
            self._children.discard(child)
            await _end(child)
        if child.returncode != 0:
            self._check_open()
            log.warning("A file's reader ended with status %s", child.returncode)
            raise Unreadable("reading it failed")
        return answer

    def _check_open(self) -> None:
        if self._closed:
            raise Unreadable("I was shutting down")


async def _end(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.wait()
