"""All that is kept about a member, as a zip file."""

import asyncio
import io
import json
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from kibitz_agent.history.records import LoggedTurn, ReadFile
from kibitz_agent.history.shelves import Shelves
from kibitz_agent.memory.handlers import Handlers
from kibitz_contracts.jobs import Question
from kibitz_contracts.memory import Memory, Scope
from kibitz_contracts.snowflakes import time_of
from kibitz_runtime.blobs import Blobs
from kibitz_runtime.privacy import Privacy
from kibitz_runtime.turns import Turns

FILE_BYTES = 7_000_000
"""The room for files, within the 10 MB that Discord takes."""
WITHHELD = "[It draws on what others said too. To read it, run the export in its channel.]"


@dataclass(frozen=True)
class Takeout:
    _shelves: Shelves
    _handlers: Handlers
    _turns: Turns
    _privacy: Privacy
    _blobs: Blobs

    async def __call__(self, member_id: int, readable: Scope) -> bytes:
        """`readable` is what the member is known to have access to. Raises `StoreDown`."""
        by_channel = await self._shelves.turns_of(member_id)
        held = await self._handlers.export(Scope(space_id=None, member_id=member_id))
        open_turns = [
            await self._turns.unfinished(each)
            for each in await self._turns.queue.tagged(f"member:{member_id}")
        ]
        record = {
            "version": 1,
            "member_id": str(member_id),
            "opted_out": member_id in (await self._privacy.wishes([member_id])).opted_out,
            "turns": [_turn(turn, channel_id) for channel_id, turns in by_channel.items() for turn in turns],
            "waiting": [turn.message.text for turn in open_turns if isinstance(turn, Question)],
            "memories": {
                name: [_memory(each, readable) for each in memories] for name, memories in held.items()
            },
        }
        exchanges = [turn.exchange for turns in by_channel.values() for turn in turns if turn.exchange]
        files = await self._files(file for exchange in exchanges for file in exchange.files)
        return await asyncio.to_thread(
            _zipped, {"kibitz.json": json.dumps(record, indent=2, ensure_ascii=False).encode(), **files}
        )

    async def _files(self, files: Iterable[ReadFile]) -> dict[str, bytes]:
        """As the model got them: scaled pictures, and the text of documents."""
        kept, room = {}, FILE_BYTES
        for file in files:
            (data,) = await self._blobs.get([file.blob or ""])
            if data is not None and len(data) <= room:
                name = re.sub(r"[^\w.-]", "_", file.name)[:80]
                kept[f"files/{file.attachment_id}-{name}.{file.media_type.partition('/')[2] or 'txt'}"] = data
                room -= len(data)
        return kept


def _turn(turn: LoggedTurn, channel_id: int) -> dict[str, object]:
    exchange = (
        turn.exchange.model_dump(mode="json", include={"question", "files", "work", "answer"})
        if turn.exchange
        else {}
    )
    return {
        "channel_id": str(channel_id),
        "at": _iso(time_of(turn.id)),
        **exchange,
        "notes": [note.text for note in turn.notes],
    }


def _memory(memory: Memory, readable: Scope) -> dict[str, object]:
    is_theirs = memory.kind in ("message", "answer", "note") and len(memory.member_ids) == 1
    return {
        "kind": memory.kind,
        "channel_id": str(memory.channel_id),
        "at": _iso(memory.at),
        "text": memory.text if is_theirs or readable.holds(memory) else WITHHELD,
    }


def _iso(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds")


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
