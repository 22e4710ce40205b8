"""`kibitz serve`: one service, as a container or a supervisor runs it."""

import gc
import sys
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

YOUNG_OBJECTS = 10_000
"""At Python's usual 700, collecting garbage takes a fifth of the start and stalls a rush."""


class Service(StrEnum):
    GATEWAY = "gateway"
    AGENT = "agent"
    RENDER = "render"
    SPEECH = "speech"


def serve(
    name: Annotated[Service, typer.Argument(help="The service to run.")],
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, show_default="a free one", help="For /healthz, /readyz and /metrics."),
    ] = 0,
    host: Annotated[str, typer.Option(help="The address that the port is on.")] = "127.0.0.1",
) -> None:
    """Run one service."""
    gc.set_threshold(YOUNG_OBJECTS)
    _import_without_rich(["structlog"] if name is Service.GATEWAY else ["structlog", "httpx"])

    from kibitz_runtime import service
    from kibitz_runtime.config import load_config, load_environment
    from kibitz_runtime.logs import configure_logs

    environment = load_environment()
    config = load_config(
        environment, with_keys=name is Service.AGENT, with_speech_keys=name is Service.SPEECH
    )
    configure_logs(name.value, environment)
    run = partial(import_module(f"kibitz_{name}.service").run, config, environment)
    service.serve(service.on_roster(run, name.value, environment.broker_url), host=host, port=port)


def _import_without_rich(modules: list[str]) -> None:
    """These load rich whenever they can, for megabytes of nothing that a service uses."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        for module in modules:
            import_module(module)
        del sys.modules["rich"]
