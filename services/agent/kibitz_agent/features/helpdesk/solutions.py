"""Answers that a helper has approved. Each is a page in its help desk's own source of knowledge."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from pydantic import JsonValue
from sqlalchemy import delete, select

from kibitz import Notice
from kibitz_agent.core.actor import Actor
from kibitz_agent.features.helpdesk.access import DeskAccess, may_help
from kibitz_agent.features.helpdesk.operations import describe
from kibitz_agent.features.helpdesk.records import BACKUP, CASES, QUESTIONS, case_of, owner_columns
from kibitz_agent.knowledge.library import Library
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_contracts.chat import Level, Message, Place
from kibitz_contracts.control import Done
from kibitz_contracts.helpdesk import AudienceChanged, CaseEvent, message_url
from kibitz_contracts.memory import NOBODY, Source
from kibitz_contracts.servers import Change
from kibitz_contracts.snowflakes import milliseconds_of, snowflake_at
from kibitz_runtime.broker import Broker
from kibitz_runtime.queue import Job
from kibitz_storage import Lifecycle, Owner, Transaction, tombstones
from kibitz_storage.cases import CaseEvents
from kibitz_storage.gateway_client import GatewayClient
from kibitz_storage.lifecycle import Erasure, RecordStore
from kibitz_storage.owned_keys import OwnerId
from kibitz_storage.privacy import Privacy
from kibitz_storage.public_channels import PublicChannels
from kibitz_storage.servers import Path, Servers
from kibitz_storage.sql import Database, id_column, table, upsert
from kibitz_storage.sql.lifecycle import belonging_to

QUESTION_LENGTH, ANSWER_LENGTH = 600, 4000
_TITLE_LENGTH = 100
_QUOTED_FROM = 20
"""A question that shares a run of this many characters with the post holds the poster's words."""

APPROVALS = Lifecycle(
    "Which message an approved help-desk answer came from, and whose words it holds",
    "As long as the answer is in the knowledge",
    tuple(Owner),
    backup=BACKUP,
)
SOLUTIONS = table(
    "helpdesk_solutions",
    APPROVALS,
    id_column("case_id", primary_key=True),
    id_column("source_id"),
    id_column("message_id", nullable=True, index=True),
    id_column("asker_id", nullable=True, index=True),
    *owner_columns(),
)


@dataclass(frozen=True)
class SolutionOrigin:
    """Where a solution came from: a row of the table, without its source."""

    case_id: int
    channel_id: int
    parent_id: int
    guild_id: int
    member_id: int
    """Who wrote the answer. For one of the bot's own, the helper who approved it."""
    message_id: int | None
    """None for an answer that was written to close a gap."""
    asker_id: int | None
    """The poster, if the approved question holds their words."""

    @property
    def owners(self) -> tuple[OwnerId, ...]:
        message_ids = (self.message_id, self.case_id if self.asker_id else None)
        return (
            ("place", self.parent_id),
            ("place", self.channel_id),
            *(("message", each) for each in message_ids if each),
        )


@dataclass(frozen=True)
class Solutions:
    _broker: Broker
    _database: Database
    _servers: Servers
    _library: Library
    _gateway: GatewayClient
    _events: CaseEvents
    _access: DeskAccess
    _most_pages: int

    async def approve(
        self, actor: Actor, place: Place, message: Message, post: Message | None, question: str, answer: str
    ) -> Done:
        """Make a message in a case its solution, in place of an earlier one. `post` opened the case."""
        guild_id = actor.require(Level.MEMBER)
        server = await self._servers.get(guild_id)
        if not (desk_id := server.helpdesk_at(place)) or desk_id == place.channel_id:
            raise Notice("Use this on an answer inside a help desk's post or thread.")
        if not may_help(actor, server, desk_id):
            raise Notice("Only helpers can mark a solution.")
        if message.id == place.channel_id:
            raise Notice("That is the question. Use this on the message that answers it.")
        quoted = post if post and quotes(question, f"{place.channel_name}\n{post.text}") else None
        if not await self._may_use(message):
            raise Notice("I may not use that message: its author has opted out, or it was removed.")
        if quoted and not await self._may_use(quoted):
            raise Notice("I may not use the poster's words. Try again, with the question in your own words.")
        author_id = actor.id if message.ours else message.author_id
        asker_id = quoted.author_id if quoted else None
        origin = SolutionOrigin(
            place.channel_id, place.channel_id, desk_id, guild_id, author_id, message.id, asker_id
        )
        done = await self._add(actor, origin, question, answer, closing=[place.channel_id])
        if not await self._may_use(message):  # it was deleted meanwhile, before there was a row to erase
            await SolutionStore(self._database, self._library).erase(
                Erasure(Owner.MESSAGE, frozenset({message.id}))
            )
        await self._events.submit(CaseEvent(case_id=place.channel_id, type="solved", place=place))
        return done

    async def answer_gap(self, actor: Actor, case_ids: Sequence[int], question: str, answer: str) -> Done:
        """Close a gap with an answer that the actor wrote. It is cited with a link to the first case."""
        desk_ids = await self._access.readable(actor)
        async with self._database.read() as sql:
            rows = await sql.execute(
                select(CASES).where(CASES.c.message_id.in_(case_ids), CASES.c.parent_id.in_(desk_ids))
            )
        cases = {case.id: case for case in map(case_of, rows.mappings())}
        if not (first := cases.get(case_ids[0])):
            raise Notice("That gap is gone. Please list the gaps again.")
        if not may_help(actor, await self._servers.get(first.guild_id), first.desk_id):
            raise Notice("Only helpers can answer a gap.")
        async with self._database.read() as sql:
            asked = await sql.scalar(select(QUESTIONS.c.text).where(QUESTIONS.c.case_id == first.id))
        asker_id = first.poster_id if quotes(question, asked or first.title) else None
        origin = SolutionOrigin(
            first.id, first.channel_id, first.desk_id, first.guild_id, actor.id, None, asker_id
        )
        same_desk = [case.id for case in cases.values() if case.desk_id == first.desk_id]
        return await self._add(actor, origin, question, answer, closing=same_desk)

    async def _add(
        self, actor: Actor, origin: SolutionOrigin, question: str, answer: str, *, closing: list[int]
    ) -> Done:
        page, guild_id = page_of(origin, question, answer), origin.guild_id
        if sum(size.pages for size in (await self._library.sizes(guild_id)).values()) >= self._most_pages:
            raise Notice(f"My operator allows a server {self._most_pages:,} pages. See `/knowledge list`.")
        source_id, source = await self._source_of(guild_id, origin.parent_id)
        # The source and the row come before the page, so that a removal or an erasure can always reach it.
        async with self._database.begin() as sql:
            await upsert(sql, SOLUTIONS, [vars(origin) | {"source_id": source_id}])
        async with self._broker.transaction() as tx:
            is_new = source_id not in (await self._servers.get_uncached(guild_id)).knowledge
            summary = f"Approved a solution: <{page.url}>."
            _audit(self._servers, tx, actor.id, guild_id, summary, {source_id: source} if is_new else {})
        await self._library.put(guild_id, source_id, [page])
        async with self._database.begin() as sql:
            await sql.execute(delete(QUESTIONS).where(QUESTIONS.c.case_id.in_(closing)))
        return Done(
            summary=f"Saved as the solution. I will use it in {_audience(source)}, and link to this post."
        )

    async def _source_of(self, guild_id: int, desk_id: int) -> tuple[int, Source]:
        """A new one is not stored yet. The gateway keeps its channels true from then on."""
        for source_id, source in (await self._servers.get_uncached(guild_id)).knowledge.items():
            if source.desk_id == desk_id:
                return source_id, source
        name = f"solutions-{(await describe(self._gateway, guild_id, desk_id)).name}"
        channel_ids = () if desk_id in await PublicChannels(self._broker).of(guild_id) else (desk_id,)
        source = Source(name=name, kind="collection", passages=0, channel_ids=channel_ids, desk_id=desk_id)
        return snowflake_at(time.time()) | secrets.randbits(22), source

    async def _may_use(self, message: Message) -> bool:
        choices = await Privacy(self._broker).choices([message.author_id])
        marks = (tombstones.DELETED.at(message.id), tombstones.REMOVED.at(message.id))
        is_gone = any([await each.exists(self._broker) for each in marks])
        return not is_gone and choices.allow(message.author_id, milliseconds_of(message.id), reader_id=NOBODY)


async def follow_audience(servers: Servers, change: AudienceChanged, job: Job) -> None:
    """It needs no database, since solutions stay in the index without one."""
    source = (await servers.get_uncached(change.guild_id)).knowledge.get(change.source_id)
    if source and source.channel_ids != change.channel_ids:
        source = source.model_copy(update={"channel_ids": change.channel_ids})
        summary = f"The solutions from <#{source.desk_id}> now serve {_audience(source)}."
        _audit(servers, tx := job.transaction(), NOBODY, change.guild_id, summary, {change.source_id: source})
        await job.commit(tx)


def _audit(
    servers: Servers, tx: Transaction, member_id: int, guild_id: int, summary: str, sources: dict[int, Source]
) -> None:
    """Not through `change_server`, which is for mods, since a helper need not be one."""
    values: dict[Path, JsonValue] = {
        ("knowledge", each): source.model_dump(mode="json") for each, source in sources.items()
    }
    servers.change(tx, guild_id, values, Change(member_id=member_id, at=time.time(), summary=summary))


@dataclass(frozen=True)
class SolutionStore(RecordStore):
    """Removes a solution's rows when its answer, its question, their authors or its post go."""

    _database: Database
    _library: Library

    async def erase(self, erasure: Erasure) -> None:
        if erasure.part == "answer":
            return
        covered = belonging_to(SOLUTIONS, erasure)
        if erasure.owner is Owner.MESSAGE:
            covered |= SOLUTIONS.c.case_id.in_(erasure.ids) & SOLUTIONS.c.asker_id.is_not(None)
        if erasure.owner is Owner.MEMBER:
            covered |= SOLUTIONS.c.asker_id.in_(erasure.ids)
        async with self._database.read(shown=False) as sql:
            rows = (await sql.execute(select(SOLUTIONS).where(covered))).all()
        for row in rows:
            await self._library.remove_pages(row.guild_id, row.source_id, [str(row.case_id)])
            async with self._database.begin() as sql:
                await sql.execute(delete(SOLUTIONS).where(SOLUTIONS.c.case_id == row.case_id))


def page_of(origin: SolutionOrigin, question: str, answer: str) -> SourcePage:
    question, answer = question.strip(), answer.strip()
    if not (question and answer):
        raise Notice("A solution needs both a question and an answer.")
    if len(question) > QUESTION_LENGTH or len(answer) > ANSWER_LENGTH:
        raise Notice(f"A question may have {QUESTION_LENGTH} characters, and an answer {ANSWER_LENGTH:,}.")
    return SourcePage(
        path=str(origin.case_id),
        title=question.splitlines()[0][:_TITLE_LENGTH],
        markdown=f"Question: {' '.join(question.split())}\n\nAnswer: {answer}",
        url=message_url(origin.guild_id, origin.channel_id, origin.message_id or origin.case_id),
        author_id=origin.member_id,
        quoted_ids=(origin.asker_id,) if origin.asker_id else (),
        goes_with=origin.owners,
    )


def quotes(question: str, original: str) -> bool:
    ours, theirs = (" ".join(text.casefold().split()) for text in (question[:QUESTION_LENGTH], original))
    shared = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match().size
    return shared >= min(_QUOTED_FROM, len(ours), len(theirs))


def _audience(source: Source) -> str:
    return (
        f"<#{source.desk_id}> and channels with no other readers"
        if source.channel_ids
        else "the whole server"
    )
