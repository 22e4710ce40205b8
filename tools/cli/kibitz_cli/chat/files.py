"""Saves an answer's files. Their names come from a model, so they are not trusted."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePath

_LONGEST_STEM = 50  # in characters of up to four bytes; a name may have 255 bytes
_LONGEST_SUFFIX = 10


def save(folder: Path, name: str, data: bytes) -> Path:
    """Writes a new, visible file directly in the folder, numbered if its name is taken."""
    safe = PurePath(re.sub(r"[^\w.-]+", "_", name).lstrip("._-") or "file")
    stem, suffix = safe.stem[:_LONGEST_STEM], safe.suffix[:_LONGEST_SUFFIX]
    folder.mkdir(parents=True, exist_ok=True)
    path, numbers = folder / f"{stem}{suffix}", count(2)
    while True:
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(data)
            return path
        path = folder / f"{stem}-{next(numbers)}{suffix}"
