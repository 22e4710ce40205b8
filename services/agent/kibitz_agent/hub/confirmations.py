"""Asks the member, with two buttons, whether a tool may run."""

import hashlib
import json

from kibitz import Notice, ToolCall
from kibitz_agent.hub.posts import Posts
from kibitz_agent.workflow.turn import Turn
from kibitz_contracts.jobs import Request
from kibitz_contracts.replies import Button
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Queue
from kibitz_runtime.turns import TURNS
from kibitz_runtime.writes import Writes

COMMAND = "confirm-tool"
WAIT_SECONDS = 120
_MOST_SHOWN = 1700


class Confirmations:
    def __init__(self, broker: Broker, posts: Posts) -> None:
        self._broker = broker
        self._turns = Queue(broker, TURNS)
        self._posts = posts

    async def ask(self, turn: Turn[Request], call: ToolCall, step: str) -> bool:
        """Silence is a no."""
        arguments = json.dumps(call.arguments, ensure_ascii=False).replace("`", "\\u0060")
        if len(arguments.encode("utf-16-le")) // 2 > _MOST_SHOWN:
            raise Notice("Not run: the arguments are too long to show to the member, who must allow them.")
        ticket = hashlib.sha256(f"{turn.job.id} {step} {call.name} {arguments}".encode()).hexdigest()[:24]
        handle, asker_id = f"confirm-{ticket}", turn.request.member.id
        subject = f"`{call.name}`\n```json\n{arguments}\n```"
        about = f"{asker_id}:{turn.job.id}:{ticket}"
        buttons = (
            Button(label="Allow", command=COMMAND, argument=f"{about}:yes", style="success"),
            Button(label="Deny", command=COMMAND, argument=f"{about}:no", style="danger"),
        )
        await self._posts.ask(turn, handle, f"<@{asker_id}>, may I run {subject}", buttons)
        try:
            allowed = await self._broker.take(_key(ticket), WAIT_SECONDS) == b"yes"
        except TimeoutError:
            allowed = False
        await self._posts.ask(turn, handle, f"{'Allowed' if allowed else 'Not allowed'}: {subject}", ())
        return allowed

    async def deciding(self, argument: str, member_id: int) -> Writes:
        """What a press of a button writes. A turn that was stopped leaves its buttons behind."""
        asker_id, turn_id, ticket, decision = argument.split(":")
        if int(asker_id) != member_id:
            raise Notice("Only the member who asked can decide this.")
        if not await self._turns.peek(turn_id):
            raise Notice("I am no longer waiting for this. Ask me again if you still want it.")
        return [("RPUSH", _key(ticket), decision), ("EXPIRE", _key(ticket), WAIT_SECONDS)]


def _key(ticket: str) -> str:
    return f"kibitz:confirmation:{ticket}"
