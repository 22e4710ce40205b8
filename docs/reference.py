"""Writes docs/reference.md from the models that read the configuration. Run it with `make docs`."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from kibitz_contracts.settings import Settings
from kibitz_runtime.config import Config

PAGE = Path(__file__).with_suffix(".md")
OPENING = """\
# Reference: every key of `kibitz.yaml`

`make docs` writes this page from the code. [Configuration](configuration.md) says how the file is read.

## Server settings

These go under `defaults`. A server's admins change them for their server or a channel with `/config`.
"""


def parts_of(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


def section_in(annotation):
    return next(
        (part for part in parts_of(annotation) if isinstance(part, type) and issubclass(part, BaseModel)),
        None,
    )


def row(name, field):
    default = (
        None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
    )
    shown = "" if default in (None, "", [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
    choices = [
        f"`{choice}`"
        for part in parts_of(field.annotation)
        if get_origin(part) is Literal
        for choice in get_args(part)
    ]
    meaning = (field.description or "") + (f" One of {', '.join(choices)}." if choices else "")
    return f"| `{name}` | {'required' if field.is_required() else shown} | {meaning.strip()} |"


def table(fields):
    return (
        "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *(row(*item) for item in fields.items())])
        + "\n"
    )


def sections(model, path):
    fields = {
        name: field
        for name, field in model.model_fields.items()
        if path != "defaults" or name not in Settings.model_fields
    }
    if plain := {name: field for name, field in fields.items() if not section_in(field.annotation)}:
        yield f"## `{path}`\n" if path else "## At the top\n"
        yield table(plain)
    for name, field in fields.items():
        if inner := section_in(field.annotation):
            suffix = {dict: ".NAME", tuple: "[]"}.get(get_origin(field.annotation), "")
            heading, *rest = sections(inner, f"{path}.{name}{suffix}".removeprefix("."))
            yield from (heading, *([f"{field.description}\n"] if field.description else []), *rest)


def page():
    return "\n".join([OPENING, table(Settings.model_fields), *sections(Config, "")])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
