"""File locks. The system lets go of one when its holders end, so none is ever stale."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kibitz_runtime.errors import StartupError

_PATIENCE_SECONDS = 0.5


@contextmanager
def hold(path: Path, *, shared: bool = False) -> Iterator[int]:
    """Wait for the lock. A child that is given the descriptor holds it too."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield file.fileno()


@contextmanager
def claim(path: Path, refusal: str) -> Iterator[None]:
    """Take the lock, or end with the refusal."""
    deadline = time.monotonic() + _PATIENCE_SECONDS  # `is_claimed` takes it too, for an instant
    with path.open("a") as file:
        while not _try(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise StartupError(refusal)
            time.sleep(0.02)
        yield


def is_claimed(path: Path) -> bool:
    return _is_refused(path, fcntl.LOCK_SH)


def is_shared(path: Path) -> bool:
    return _is_refused(path, fcntl.LOCK_EX)


def _is_refused(path: Path, kind: int) -> bool:
    if not path.exists():
        return False
    with path.open() as file:
        return not _try(file.fileno(), kind)


def _try(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
