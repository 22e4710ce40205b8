"""`make chaos`: a long storm. It ends with status 1 if the audit finds anything."""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from tests.chaos.run import weather

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--turns", type=int, default=2000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--without", choices=["fencing", "nonce"], help="switch a safeguard off")

folder = Path(tempfile.mkdtemp(prefix="kibitz-chaos-"))
result = asyncio.run(weather(folder, **vars(parser.parse_args())))
print(f"Faults: {result.struck.total()}, of {len(result.struck)} kinds. The logs are in {folder}.")
print("Outcomes:", ", ".join(f"{count} {outcome}" for outcome, count in result.outcomes.most_common()))
print(f"Findings: {len(result.findings)}", *result.findings[:40], sep="\n  ")
sys.exit(bool(result.findings))
