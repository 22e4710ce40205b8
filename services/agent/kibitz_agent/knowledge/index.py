"""Keeps the sections of a server's pages in the store."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import chain

from kibitz_agent.history.queries import iso_time
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.sections import label_of, sections_of
from kibitz_agent.search.memories import KNOWLEDGE
from kibitz_agent.search.queued import BATCH, QueuedStore
from kibitz_contracts.memory import Memory, Scope
from kibitz_runtime.broker import Broker
from kibitz_storage import Lifecycle, Owner, tombstones
from kibitz_storage.lifecycle import Erasure, MemberExport, RecordStore

DOCUMENTS = Lifecycle(
    "The text of a server's [knowledge](search.md)",
    "Until it is removed, or the bot is. An approved answer also goes with its message or its author",
    goes_with=tuple(Owner),
    exported=True,
    in_vector_store=True,
)


class KnowledgeIndex(RecordStore):
    """A change is safe once its call returns, even if the store is down, and takes effect a moment later.

    Who may use a source is not kept here, but in `Server.knowledge`.
    """

    def __init__(self, store: QueuedStore, broker: Broker, on_added: Callable[[], Awaitable[None]]) -> None:
        self._store = store
        self._broker = broker
        self._on_added = on_added

    async def replace_pages(self, guild_id: int, source_id: int, pages: Sequence[SourcePage]) -> list[int]:
        """Add pages in place of any with the same paths, and return how many sections each has.

        Every page given is embedded again, so give only those that have changed.
        """
        now = time.time()
        passages = await asyncio.to_thread(lambda: [as_memories(guild_id, source_id, p, now) for p in pages])
        if old := _sections_before(now, guild_id, source_id, [page.path for page in pages]):
            await self._store.replace(old, Scope(space_id=guild_id), [*chain.from_iterable(passages)])
        await self._on_added()
        return [*map(len, passages)]

    async def remove_pages(self, guild_id: int, source_id: int, paths: Iterable[str]) -> None:
        if old := _sections_before(time.time(), guild_id, source_id, paths):
            await self._store.delete(old)

    async def remove_source(self, guild_id: int, source_id: int) -> None:
        """Pages that are still being added are dropped too, so the id must not be used again."""
        async with self._broker.transaction() as tx:
            tombstones.mark_deleted(tx, [source_id])
        await self._store.delete(Scope(space_id=guild_id, kinds=KNOWLEDGE, source_ids=frozenset({source_id})))

    async def waiting(self, source_id: int) -> int:
        """At most this many of a source's sections cannot be found by their words yet."""
        return BATCH * await self._store.writes.count(source_id)

    async def sections(self, guild_id: int, source_id: int, path: str | None = None) -> list[Memory]:
        """A page's sections in order or, without a path, a whole source's. Raises `StoreDown`."""
        owner_id = source_id if path is None else _id_of(source_id, path)
        scope = Scope(space_id=guild_id, kinds=KNOWLEDGE, source_ids=frozenset({owner_id}))
        return sorted(await self._store.export(scope), key=lambda each: (each.source_ids, each.position))

    async def erase(self, erasure: Erasure) -> None:
        if erasure.owner is Owner.SERVER:
            await self._store.delete(Scope(space_id=erasure.guild_id, kinds=KNOWLEDGE))
        elif erasure.owner is Owner.MEMBER:
            (member_id,) = erasure.ids
            await self._store.delete(Scope(space_id=None, kinds=KNOWLEDGE, member_id=member_id))
        elif erasure.part != "answer" and await self._store.kinds() & KNOWLEDGE:
            ids = frozenset(_id_of(*owner) for owner in erasure.owner_ids)
            await self._store.delete(
                Scope(space_id=erasure.guild_id, kinds=KNOWLEDGE, source_ids=ids, before=time.time())
            )

    async def export(self, export: MemberExport) -> None:
        if own := await self._store.export(Scope(space_id=None, kinds=KNOWLEDGE, member_id=export.member_id)):
            export.sections["knowledge"] = [
                {"server_id": str(each.space_id), "at": iso_time(each.at), "text": each.text} for each in own
            ]


def _sections_before(at: float, guild_id: int, source_id: int, paths: Iterable[str]) -> Scope | None:
    """The time spares newer sections, in whatever order the store gets the deletion and them."""
    ids = frozenset(_id_of(source_id, path) for path in paths)
    return Scope(space_id=guild_id, kinds=KNOWLEDGE, source_ids=ids, before=at) if ids else None


def as_memories(guild_id: int, source_id: int, page: SourcePage, at: float) -> list[Memory]:
    """A page's sections, as any store can keep them."""
    page_id = _id_of(source_id, page.path)
    source_ids = (source_id, page_id, *(_id_of(*owner) for owner in page.goes_with))
    member_ids = tuple(filter(None, (page.author_id, *page.quoted_ids)))
    return [
        Memory(
            kind="knowledge",
            id=f"{page_id:x}-{int(at * 1e6):x}-{number}",
            text=section.text,
            at=at,
            speaker=label_of(section.location),
            space_id=guild_id,
            channel_id=0,
            audience_id=0,
            member_ids=member_ids,
            source_ids=source_ids,
            position=number,
            derived_at=at if member_ids else None,  # an author who was forgotten long ago may write again
            location=section.location,
        )
        for number, section in enumerate(sections_of(page), 1)
    ]


def _id_of(*names: str | int) -> int:
    """For a page or its owner. It goes in `source_ids`, by which any store can delete.

    Bit 62 sets it apart from Discord's ids, among which a post and its first message share one.
    """
    digest = hashlib.sha256(" ".join(map(str, names)).encode()).digest()
    return 1 << 62 | int.from_bytes(digest[:8]) >> 2
