"""Release 1's source, from git. It runs with today's libraries."""

import os
import subprocess
from pathlib import Path

COMMIT = "50bc439"


def extract(folder):
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive, check=True)
    return folder


def variables_to_run(source):
    """With these, `python -m kibitz_cli` runs the code that `extract` wrote."""
    packages = (path for part in ("libs", "services", "tools") for path in (source / part).iterdir())
    return {"PYTHONPATH": os.pathsep.join(map(str, packages))}
