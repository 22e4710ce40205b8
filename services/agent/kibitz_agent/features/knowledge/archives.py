"""An archive's or a folder's files wait in SQL until they have been read."""

import time
from collections.abc import AsyncGenerator, Mapping
from functools import partial

from sqlalchemy import Column, Double, LargeBinary, Text, insert, select

from kibitz import Notice
from kibitz_agent.files import Unreadable
from kibitz_agent.files.document import NEEDS_SCRIPT
from kibitz_agent.knowledge.formats.paths import link_to
from kibitz_agent.knowledge.formats.reading import read_compressed
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.readers import NO_TEXT, SERVER_IS_FULL, Batch, SyncStep, as_sentence, cut_note
from kibitz_runtime.broker import Broker
from kibitz_storage import Lifecycle, Owner, Value
from kibitz_storage.registry import working_state
from kibitz_storage.sql import Database, id_column, table
from kibitz_storage.sql.tables import delete_rows

UPLOADS = table(
    "knowledge_uploads",
    Lifecycle("The files of an archive that is being added", "Until it is read", goes_with=(Owner.SERVER,)),
    id_column("source_id", primary_key=True),
    Column("path", Text, primary_key=True),
    id_column("guild_id", index=True),
    Column("at", Double, nullable=False),
    Column("compressed", LargeBinary, nullable=False),
)
_DONE = Value(
    "kibitz:archive-files-read:{source}", int, working_state("How much of an archive has been read")
)
_DONE_SECONDS = 2 * 24 * 3600
_BATCH_FILES, _BATCH_SECONDS = 32, 2
_ROWS_AT_ONCE = 200


class ArchiveReader:
    def __init__(self, database: Database, broker: Broker, *, max_chars: int) -> None:
        self._database = database
        self._broker = broker
        self._max_chars = max_chars

    async def keep(self, guild_id: int, source_id: int, files: Mapping[str, bytes]) -> None:
        """`files` is as `unpack` gives it."""
        shared = {"guild_id": guild_id, "source_id": source_id, "at": time.time()}
        rows = [shared | {"path": path, "compressed": data} for path, data in files.items()]
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            async with self._database.begin() as sql:
                await sql.execute(insert(UPLOADS), rows[start : start + _ROWS_AT_ONCE])

    async def read(self, step: SyncStep) -> AsyncGenerator[Batch]:
        place, own = _DONE.at(step.source_id), UPLOADS.c.source_id == step.source_id
        async with self._database.read(shown=False) as sql:
            paths = sorted(await sql.scalars(select(UPLOADS.c.path).where(own)))
        if not paths:
            raise Notice("Its files are no longer here. Please add it again.")
        done, gone = await place.get(self._broker) or 0, step.known.keys() - paths
        while some := paths[done : done + _BATCH_FILES]:
            async with self._database.read(shown=False) as sql:
                rows = await sql.execute(select(UPLOADS).where(own, UPLOADS.c.path.in_(some)))
                files = {row.path: row.compressed for row in rows}
            batch, deadline = Batch(), time.monotonic() + _BATCH_SECONDS
            for path in some:
                if path in step.known or step.room + len(gone) > len(batch.pages):
                    await self._read_file(step, path, files[path], batch)
                else:
                    batch.skipped[path] = SERVER_IS_FULL
                done += 1
                if time.monotonic() > deadline:
                    break
            batch.left = len(paths) - done
            place.set(step.tx, done, seconds=_DONE_SECONDS)
            yield batch
        yield Batch(is_last=True, gone=gone)

    async def reset(self, source_id: int) -> None:
        await delete_rows(self._database, UPLOADS, UPLOADS.c.source_id == source_id)
        async with self._broker.transaction() as tx:
            _DONE.at(source_id).delete(tx)

    async def _read_file(self, step: SyncStep, path: str, compressed: bytes, batch: Batch) -> None:
        try:
            document = await step.parser.run(
                partial(read_compressed, path, compressed, max_chars=self._max_chars)
            )
        except Unreadable as cause:
            batch.skipped[path] = as_sentence(cause)
            return
        if not document.markdown:
            batch.skipped[path] = NEEDS_SCRIPT if document.needs_script else NO_TEXT
            return
        url = link_to(path, step.source.url, document.slug) if step.source.url else None
        title = document.title or path
        batch.pages.append(SourcePage(path=path, title=title, url=url, markdown=document.markdown))
        batch.notes += [cut_note(path, len(document.markdown))] if document.is_cut else []
