"""Finds the running sandbox, or starts one that lasts while anyone chats."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from kibitz_cli.stack import locks
from kibitz_cli.stack.state import Home, State
from kibitz_cli.terminal import say
from kibitz_runtime.config import Environment


@contextmanager
def sandbox_stack(environment: Environment) -> Iterator[State]:
    """The stack watches the chats' lock, so it stops after the last of them however that one ends."""
    home = Home.of(environment, sandbox=True)
    home.create()
    started = state = None
    try:
        with locks.hold(home.chats_lock, shared=True):
            with locks.hold(home.path / "starting.lock"):
                while (state := home.running()) is None:
                    if started is None and not home.is_occupied():
                        started = _start()
                    elif started is not None and started.poll() is not None:
                        raise typer.Exit(1)  # it has said why
                    time.sleep(0.05)
            yield state
    finally:
        if started is not None:
            if state is None:
                started.terminate()  # it may be in the middle of a download
            _see_off(started, home)


def _start() -> subprocess.Popen[bytes]:
    say(
        "Starting Kibitz for this chat. With `kibitz up` running, there is no wait.", style="dim", stderr=True
    )
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "kibitz_cli", "up", "--for-chats"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )


def _see_off(stack: subprocess.Popen[bytes], home: Home) -> None:
    """Wait for its end, unless another chat keeps it going."""
    while stack.poll() is None and not locks.is_shared(home.chats_lock):
        time.sleep(0.05)
