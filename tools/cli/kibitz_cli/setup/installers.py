"""The package managers that `kibitz setup` can use."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kibitz_runtime.embedded_redis import OWN_PREFIX

Source = Literal["apt", "Homebrew", "conda-forge"]


@dataclass(frozen=True)
class Installer:
    source: Source
    command: Sequence[str]
    refresh: Sequence[str] = ()
    """Brings its lists up to date."""

    def update(self) -> None:
        """A failure is left for `install` to find: the lists that could be reached may do."""
        if self.refresh:
            _run(self.refresh)

    def install(self, packages: Sequence[str]) -> bool:
        command = list(self.command)
        if self.source == "conda-forge":
            verb = "install" if (OWN_PREFIX / "conda-meta").exists() else "create"
            command += [verb, "-y", "-p", str(OWN_PREFIX), "--override-channels", "-c", "conda-forge"]
        return _run([*command, *packages])


def available() -> list[Installer]:
    """Best first."""
    found = []
    if shutil.which("apt-get") and (root := _as_root()) is not None:
        apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=60"]
        found.append(Installer("apt", [*apt, "install", "-y", "--no-install-recommends"], [*apt, "update"]))
    if shutil.which("brew"):
        found.append(Installer("Homebrew", ["brew", "install"]))
    if conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None):
        found.append(Installer("conda-forge", [conda]))
    return found


def _as_root() -> list[str] | None:
    """What to put before a command that needs root, or None if nothing would do."""
    if os.geteuid() == 0:
        return []
    if not shutil.which("sudo"):
        return None
    return ["sudo"] if sys.stdin.isatty() else ["sudo", "-n"]


def _run(command: Sequence[str]) -> bool:
    """With no input it cannot wait for an answer. sudo asks for its password on the terminal itself."""
    return subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode == 0
