"""The workflow: four steps."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from prometheus_client import Histogram

from kibitz_agent.speech import Listen, Speak
from kibitz_agent.voice.talk import Talk
from kibitz_agent.workflow.chat import Chat
from kibitz_agent.workflow.fetch_history import FetchHistory
from kibitz_agent.workflow.render import Render
from kibitz_agent.workflow.send import Send
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.jobs import Question
from kibitz_runtime.traces import Event, mark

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
    talk: Talk
    """In place of `chat`, for a question that was spoken in a call."""
    render: Render
    send: Send
    listen: Listen
    speak: Speak


async def run_turn(turn: Turn[Question], steps: Steps) -> None:
    with _timed("listen"):
        heard = await steps.listen(turn)
    turn = heard.turn
    with _timed("fetch_history"):
        history = await steps.fetch_history(turn)
    with _timed("talk" if turn.request.call_id else "chat"):
        answer = await (steps.talk if turn.request.call_id else steps.chat)(turn, history)
    with _timed("render"):
        parts = await steps.render(turn, answer.text, [*heard.footnotes, *answer.footnotes])
    with _timed("speak"):
        parts = await steps.speak(heard, answer.text, parts)
    with _timed("send"):
        await steps.send(turn, parts, answer.exchange)


def _timed(step: str) -> AbstractContextManager[Any]:
    mark(Event.STEP, step=step)
    return STEP_SECONDS.labels(step).time()
