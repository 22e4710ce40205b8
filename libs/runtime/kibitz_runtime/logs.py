"""Structured logs: JSON lines, or aligned text on a terminal. A job's lines carry its id as `turn`."""

import logging
import sys

import structlog
from structlog.typing import Processor

from kibitz_runtime.config import Environment


def configure_logs(service: str, environment: Environment) -> None:
    style = environment.log_format or ("text" if sys.stderr.isatty() else "json")
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
        if style == "text"
        else structlog.processors.JSONRenderer()
    )
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="%H:%M:%S" if style == "text" else "iso", utc=style == "json"),
        lambda _logger, _method, line: {"service": service, **line},
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(environment.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )

    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=processors))
    # Below this level, libraries log addresses and bodies; arq logs a job's arguments at any level.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("arq").setLevel(logging.CRITICAL)
