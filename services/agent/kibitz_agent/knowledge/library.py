"""The pages of every source: whole in SQL, and as sections in the index."""

import hashlib
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Double,
    Executable,
    Integer,
    Row,
    Text,
    delete,
    func,
    or_,
    select,
)

from kibitz_agent.knowledge.index import KnowledgeIndex
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_storage import Lifecycle, Owner
from kibitz_storage.registry import BackupRule
from kibitz_storage.sql import Database, id_column, table, upsert
from kibitz_storage.sql.tables import delete_rows

PAGES = table(
    "knowledge_pages",
    Lifecycle(
        "The pages of a server's [knowledge](knowledge.md)",
        "Until they are removed, or the bot is. A page with a member as its author also goes with them",
        goes_with=(Owner.MEMBER, Owner.SERVER),
        exported=True,
        backup=BackupRule("pages of knowledge"),
    ),
    id_column("source_id", primary_key=True),
    Column("path", Text, primary_key=True),
    id_column("guild_id", index=True),
    id_column("member_id", nullable=True, index=True),
    Column("digest", Text, nullable=False),
    Column("passages", Integer, nullable=False),
    Column("changed_at", Double, nullable=False),
    Column("title", Text, nullable=False),
    Column("url", Text),
    Column("markdown", Text, nullable=False),
)
_AT_ONCE = 500


@dataclass(frozen=True)
class Stored:
    added: int
    changed: int
    unchanged: int
    passages: int
    """Of the pages that were added or changed."""


@dataclass(frozen=True)
class LibrarySize:
    pages: int = 0
    passages: int = 0


@dataclass(frozen=True)
class PageSummary:
    path: str
    title: str
    url: str | None
    passages: int
    changed_at: float


class Library:
    """Any feature may keep pages here, under a `Source` of its own kind in `Server.knowledge`.

    Without a database, pages go to the index alone, and none counts as known. Methods raise `DatabaseDown`.
    """

    def __init__(self, index: KnowledgeIndex, database: Database | None) -> None:
        self._index = index
        self._database = database

    async def put(self, guild_id: int, source_id: int, pages: Sequence[SourcePage]) -> Stored:
        """Add some dozens of pages at most. Each replaces the one with its path, unless it is unchanged."""
        digests = {page.path: hashlib.sha256(page.model_dump_json().encode()).hexdigest() for page in pages}
        before = await self._digests(guild_id, source_id, digests)
        fresh = [page for page in pages if before.get(page.path) != digests[page.path]]
        # The index comes first: after a crash in between, the page still counts as changed.
        counts = await self._index.replace_pages(guild_id, source_id, fresh) if fresh else []
        if fresh and self._database:
            shared = {"guild_id": guild_id, "source_id": source_id, "changed_at": time.time()}
            rows = [
                shared
                | page.model_dump(exclude={"author_id"})
                | {"member_id": page.author_id, "digest": digests[page.path], "passages": count}
                for page, count in zip(fresh, counts, strict=True)
            ]
            async with self._database.begin() as sql:
                await upsert(sql, PAGES, rows)
        changed = sum(page.path in before for page in fresh)
        return Stored(len(fresh) - changed, changed, len(pages) - len(fresh), sum(counts))

    async def remove_pages(self, guild_id: int, source_id: int, paths: Collection[str]) -> None:
        ordered = sorted(paths)
        for start in range(0, len(ordered), _AT_ONCE):
            await self._index.remove_pages(guild_id, source_id, some := ordered[start : start + _AT_ONCE])
            if self._database:
                async with self._database.begin() as sql:
                    await sql.execute(delete(PAGES).where(_of(guild_id, source_id), PAGES.c.path.in_(some)))

    async def remove_source(self, guild_id: int, source_id: int) -> None:
        """Its id must not be used again."""
        await self._index.remove_source(guild_id, source_id)
        if self._database:
            await delete_rows(self._database, PAGES, _of(guild_id, source_id))
            await self._database.clear_deleted()

    async def waiting(self, source_id: int) -> int:
        """At most this many of a source's passages cannot be found yet."""
        return await self._index.waiting(source_id)

    async def sizes(self, guild_id: int) -> dict[int, LibrarySize]:
        """By source. Documents from release 1 are not among them."""
        totals = select(PAGES.c.source_id, func.count(), func.sum(PAGES.c.passages))
        rows = await self._rows(totals.where(PAGES.c.guild_id == guild_id).group_by(PAGES.c.source_id))
        return {source_id: LibrarySize(pages, int(passages)) for source_id, pages, passages in rows}

    async def pages(
        self, guild_id: int, source_id: int, *, start: int = 0, count: int | None = None, containing: str = ""
    ) -> list[PageSummary]:
        """In the order of their paths."""
        summaries = select(*PAGES.c["path", "title", "url", "passages", "changed_at"])
        if containing:
            matches = (column.icontains(containing, autoescape=True) for column in PAGES.c["path", "title"])
            summaries = summaries.where(or_(*matches))
        query = summaries.where(_of(guild_id, source_id)).order_by(PAGES.c.path).offset(start).limit(count)
        return [PageSummary(*row) for row in await self._rows(query)]

    async def page(self, guild_id: int, source_id: int, path: str) -> SourcePage | None:
        rows = await self._rows(select(PAGES).where(_of(guild_id, source_id), PAGES.c.path == path))
        return next((SourcePage(**row._asdict(), author_id=row.member_id) for row in rows), None)

    async def _digests(self, guild_id: int, source_id: int, paths: Collection[str]) -> dict[str, str]:
        query = select(*PAGES.c["path", "digest"]).where(_of(guild_id, source_id), PAGES.c.path.in_([*paths]))
        return {row.path: row.digest for row in await self._rows(query)}

    async def _rows(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        if not self._database:
            return []
        async with self._database.read() as sql:
            return (await sql.execute(query)).all()


def _of(guild_id: int, source_id: int) -> ColumnElement[bool]:
    return (PAGES.c.guild_id == guild_id) & (PAGES.c.source_id == source_id)
