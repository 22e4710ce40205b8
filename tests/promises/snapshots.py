"""Compares a surface with its snapshot. A line that is released may never go; a new one is added."""

from pathlib import Path

import pytest


def assert_kept(name, lines, request):
    path, now = Path(__file__).with_name(f"{name}.txt"), set(lines)
    promised = set(path.read_text("utf-8").splitlines())
    if request.config.getoption("--add-promises"):
        path.write_text("".join(f"{line}\n" for line in sorted(promised | now)), "utf-8")
    elif added := sorted(now - promised):
        pytest.fail(f"New, and not yet promised; run pytest with --add-promises: {added}")
    assert sorted(promised - now) == [], "promised, and gone"
