"""An edited message's new text takes the place of the old, in the log and in memory."""

import time
from dataclasses import dataclass

from kibitz_agent.history.log import TurnLog
from kibitz_agent.memory.erasure import said_in
from kibitz_agent.memory.handlers import Handlers
from kibitz_agent.memory.remembering import Remembering, memories_of
from kibitz_contracts.jobs import Edited
from kibitz_contracts.settings import Settings
from kibitz_runtime.servers import Servers
from kibitz_runtime.writes import Writes


@dataclass(frozen=True)
class Rewording:
    _log: TurnLog
    _handlers: Handlers
    _remembering: Remembering
    _servers: Servers
    _defaults: Settings

    async def __call__(self, edited: Edited) -> Writes:
        """New memories bear the time of the edit, so the old ones' removal spares them, however late."""
        message, place, now = edited.message, edited.place, time.time()
        exchange = await self._log.exchange(message.id)
        writes = self._log.rewording(exchange, message, place) if exchange else []
        if exchange and exchange.question.text == message.text:
            return writes
        await self._handlers.forget(said_in(place.channel_id, [message.id], before=now))
        settings = (await self._servers.get(place.guild_id)).settings_at(place, self._defaults)
        if exchange and settings.memory:
            memories = memories_of(message, place, settings, private=exchange.private_to is not None, at=now)
            writes += self._remembering.submitting(place, memories)
        return writes
