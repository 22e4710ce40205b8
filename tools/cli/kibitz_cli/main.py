"""Puts the commands together, and turns a start-up failure into its sentence."""

import os
import sys

import typer

from kibitz_cli.commands.chat import chat
from kibitz_cli.commands.pause import pause, resume
from kibitz_cli.commands.serve import serve
from kibitz_cli.commands.setup import setup
from kibitz_cli.commands.up import up
from kibitz_runtime.errors import StartupError

app = typer.Typer(
    help="Kibitz, an AI assistant for Discord. New here? Try: kibitz setup, then kibitz chat.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (setup, up, chat, serve, pause, resume):
    app.command()(command)


def main() -> None:
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    try:
        app(prog_name="kibitz")
    except StartupError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
