"""The workflow: four steps."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from prometheus_client import Histogram

from kibitz_agent.workflow.chat import Chat
from kibitz_agent.workflow.fetch_history import FetchHistory
from kibitz_agent.workflow.render import Render
from kibitz_agent.workflow.send import Send
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.jobs import Question

STEP_SECONDS = Histogram(
    "kibitz_step_seconds",
    "Time spent in each step of a turn.",
    ["step"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
)


@dataclass(frozen=True)
class Steps:
    fetch_history: FetchHistory
    chat: Chat
    render: Render
    send: Send


async def run_turn(turn: Turn[Question], steps: Steps) -> None:
    with _timed("fetch_history"):
        history = await steps.fetch_history(turn)
    with _timed("chat"):
        answer = await steps.chat(turn, history)
    with _timed("render"):
        parts = await steps.render(turn, answer.text, answer.footnotes)
    with _timed("send"):
        await steps.send(turn, parts, answer.exchange)


def _timed(step: str) -> AbstractContextManager[Any]:
    return STEP_SECONDS.labels(step).time()
