"""A process that cannot outlive this one, and whose own children cannot outlive it."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.resources import files
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from typing import Self

_LONGEST_LINE = 2**20


class Tethered:
    """It has a process group of its own, which a Ctrl-C does not reach: the supervisor sets the order."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], lock: int) -> None:
        """The descriptor `lock` stays open for as long as anything in the group lives."""
        script = (files("kibitz_cli.stack") / "tether.sh").read_text("utf-8")
        self._tether = Popen(
            ["/bin/sh", "-c", script],
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            env={"PATH": os.defpath},
            pass_fds=[lock],
            process_group=0,
        )
        self._process = Popen(
            command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, env=variables, process_group=self._tether.pid
        )
        # asyncio's own `wait` also waits for the pipes, which a surviving grandchild would hold open.
        waiter = ThreadPoolExecutor(max_workers=1)
        self._exit = asyncio.wrap_future(waiter.submit(self._process.wait))
        waiter.shutdown(wait=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self._tether.pid, signal.SIGKILL)
        self._tether.communicate()
        self._process.wait()

    def terminate(self) -> None:
        self._process.terminate()

    async def wait(self) -> int:
        return await asyncio.shield(self._exit)

    async def lines(self) -> AsyncIterator[str]:
        reader = asyncio.StreamReader(limit=_LONGEST_LINE)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._process.stdout
        )
        with closing(transport):
            while not reader.at_eof():
                with suppress(ValueError):  # a line past the limit is dropped
                    if line := (await reader.readline()).decode(errors="replace").rstrip():
                        yield line
