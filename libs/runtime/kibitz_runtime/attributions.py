"""Who asked for each of the bot's messages."""

from collections.abc import Iterable

from kibitz_contracts.replies import Attribution
from kibitz_runtime.broker import Broker
from kibitz_runtime.durable import Durable
from kibitz_runtime.writes import Writes

DURABLE = Durable("conversations", ("kibitz:attribution:",))
KEEP_SECONDS = 30 * 24 * 3600


class Attributions:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def recording(self, message_id: int, attribution: Attribution) -> Writes:
        return [("SET", self._key(message_id), attribution.model_dump_json(), "EX", KEEP_SECONDS)]

    async def of(self, message_id: int) -> Attribution | None:
        document = await self._broker.run("GET", self._key(message_id))
        return Attribution.model_validate_json(document) if document else None

    async def commands_behind(self, message_ids: Iterable[int]) -> list[int]:
        """The turns of the commands whose responses are among these messages."""
        documents = await self._broker.run("MGET", *map(self._key, message_ids))
        attributions = map(Attribution.model_validate_json, filter(None, documents))
        return [attribution.turn_id for attribution in attributions if attribution.is_response]

    @staticmethod
    def _key(message_id: int) -> str:
        return f"kibitz:attribution:{message_id}"
