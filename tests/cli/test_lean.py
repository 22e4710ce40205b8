import subprocess
import sys

PROGRAM = """
import sys
import kibitz_cli.main
from kibitz_cli.lean import UNUSED, import_lean

import_lean(*UNUSED)
print(sorted({name for names in UNUSED.values() for name in names} & set(sys.modules)))

import jwt, requests, rich.console
print("RS256" in jwt.algorithms.get_default_algorithms(), requests.compat.chardet.__name__)
"""


def test_what_no_service_uses_is_not_loaded_and_an_extension_can_still_have_it():
    ran = subprocess.run([sys.executable, "-W", "error", "-c", PROGRAM], capture_output=True, text=True)

    assert (ran.stdout, ran.stderr) == ("[]\nTrue chardet\n", "")
