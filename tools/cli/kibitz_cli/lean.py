"""Some libraries load whatever is installed, which takes megabytes for features that no service uses."""

import sys
from importlib import import_module

UNUSED = {
    "structlog": ("rich",),
    "redis": ("cryptography",),
    "httpx": ("rich", "pygments"),
    "requests": ("charset_normalizer",),
}
_AFFECTED = {"jwt"}
"""Redis imports it, and it would go without `cryptography` for good. Whoever wants it gets a new one."""


def import_lean(*libraries: str) -> None:
    """Import them as if what they do not need were absent. It can still be imported afterwards."""
    before = set(sys.modules)
    hidden = {name for library in libraries for name in UNUSED[library]} - before
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    for library in libraries:
        import_module(library)
    for name in set(sys.modules) - before:
        if name.partition(".")[0] in hidden | _AFFECTED:
            del sys.modules[name]
