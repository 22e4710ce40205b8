"""The workflow: fetch history, chat, render, send. `listen` and `speak` act only on audio."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar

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


T = TypeVar("T")


@dataclass(frozen=True)
class Steps:
    listen: Listen
    fetch_history: FetchHistory
    chat: Chat
    talk: Talk
    """In place of `chat`, for a question that was spoken in a call."""
    render: Render
    speak: Speak
    send: Send


async def run_turn(turn: Turn[Question], steps: Steps) -> None:
    heard = await _timed("listen", steps.listen(turn))
    turn = heard.turn
    history = await _timed("fetch_history", steps.fetch_history(turn))
    if turn.request.call_id:
        answer = await _timed("talk", steps.talk(turn, history))
    else:
        answer = await _timed("chat", steps.chat(turn, history))
    parts = await _timed("render", steps.render(turn, answer.text, [*heard.footnotes, *answer.footnotes]))
    parts = await _timed("speak", steps.speak(heard, answer.text, parts))
    await _timed("send", steps.send(turn, parts, answer.exchange))


async def _timed(name: str, step: Awaitable[T]) -> T:
    mark(Event.STEP, step=name)
    with STEP_SECONDS.labels(name).time():
        return await step
