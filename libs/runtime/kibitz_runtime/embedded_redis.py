"""Finds a Redis on this machine, for a stack that runs its own."""

import os
import shutil
from pathlib import Path

from platformdirs import user_cache_path

from kibitz_runtime.errors import StartupError

OWN_PREFIX = user_cache_path("kibitz") / "programs"
"""Where `kibitz setup` installs programs when it cannot use the system's package manager."""


def find_redis() -> str | None:
    path = os.pathsep.join([*os.get_exec_path(), str(OWN_PREFIX / "bin")])
    return shutil.which("redis-server", path=path) or shutil.which("valkey-server", path=path)


def redis_command(folder: Path) -> list[str]:
    """Starts a Redis that keeps its data in the folder and never evicts. The caller adds where it listens.

    With `appendfsync no`, each write reaches the system before it is confirmed, and none waits for the disk.
    The usual `everysec` holds writes back while the disk is busy, and a kill loses them.
    """
    program = find_redis()
    if program is None:
        raise StartupError("Redis is not installed. Run `kibitz setup`, or set REDIS_URL.")
    keeping = ["--appendonly", "yes", "--appendfsync", "no", "--save", "", "--maxmemory-policy", "noeviction"]
    return [program, "--dir", str(folder), *keeping]
