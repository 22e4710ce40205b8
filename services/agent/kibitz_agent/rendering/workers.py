"""The agent's line to the render workers."""

import asyncio

from kibitz.errors import Notice
from kibitz_agent.rendering.figures import Figure
from kibitz_agent.rendering.rows import read_table
from kibitz_contracts.render import CALL_SECONDS, QUEUE, WORKERS_KEY, Draw, Drawing, Failure, Picture, Theme
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Queue

_WATCH_SECONDS = 1


class NotDrawn(Notice):
    """Its message says why. If the `failure` is `invalid`, a corrected source may be drawn."""

    def __init__(self, failure: Failure, reason: str) -> None:
        super().__init__(reason)
        self.failure = failure


class Workers:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._queue = Queue(broker, QUEUE)

    async def draw(self, figure: Figure, theme: Theme, guild_id: int | None) -> tuple[Picture, ...]:
        await self._require_one()
        source = read_table(figure.source.split("\n")) if figure.kind == "table" else figure.source
        try:
            drawing = await self._call(
                Draw(figure=figure.kind, source=source, theme=theme), str(guild_id or "")
            )
        except TimeoutError:
            raise NotDrawn("unavailable", "The render workers are too busy. Try again in a minute.") from None
        if drawing.failure:
            raise NotDrawn(drawing.failure, drawing.reason)
        return drawing.pictures

    async def _call(self, request: Draw, group: str) -> Drawing:
        """Wait for the answer, but only for as long as a worker lives."""
        call = asyncio.create_task(self._queue.call(request, Drawing, timeout=CALL_SECONDS, group=group))
        try:
            while not (await asyncio.wait([call], timeout=_WATCH_SECONDS))[0]:
                await self._require_one()
            return call.result()
        finally:
            call.cancel()

    async def _require_one(self) -> None:
        if not await self._broker.run("EXISTS", WORKERS_KEY):
            raise NotDrawn("unavailable", "Pictures cannot be drawn just now: no render worker is running.")
