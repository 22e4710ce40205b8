"""The log of turns: in Redis, a hash for each turn, and an index for each channel and each member in it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kibitz_agent.history import keys
from kibitz_agent.history.old_turns import OldTurns
from kibitz_agent.history.quotes import Quotes
from kibitz_agent.history.records import Exchange, LoggedTurn, Note, Quote
from kibitz_agent.history.screening import Screening
from kibitz_contracts.base import Document
from kibitz_contracts.chat import Place
from kibitz_contracts.jobs import Request
from kibitz_contracts.snowflakes import milliseconds_of
from kibitz_runtime.broker import Broker
from kibitz_runtime.config.limits import Limits
from kibitz_storage import Transaction, privacy, tombstones
from kibitz_storage.attributions import Attributions
from kibitz_storage.preferences import NO_PREFERENCES, PREFERENCES, Preferences
from kibitz_storage.sql import DatabaseDown


@dataclass(frozen=True)
class Past:
    turns: list[LoggedTurn]
    """Oldest first, and only what the asker may see."""
    marker: int
    """The id of the last /newchat that holds for the asker."""
    withheld: frozenset[int]
    """Which of the request's messages were deleted since, or are kept out at their author's wish."""
    quotes_in: dict[int, tuple[Quote, ...]]
    """For each of the bot's messages in the request: the members' messages that it may repeat."""
    preferences: Preferences
    """The asker's."""
    may_have_more: bool
    """Whether the log had as many turns as were asked for, before any were left out."""


@dataclass(frozen=True)
class _Stored:
    """What Redis has for a request, before anything is left out."""

    turns: list[LoggedTurn]
    marker: int
    loaded: int | None
    deleted_ids: frozenset[int]
    choices: privacy.PrivacyChoices
    preferences: Preferences


class TurnLog:
    def __init__(
        self, broker: Broker, limits: Limits, attributions: Attributions, old_turns: OldTurns | None = None
    ) -> None:
        """Without `old_turns` there is no database, and the whole log stays in Redis."""
        self._broker = broker
        self._old_turns = old_turns
        self._keep_seconds = int(limits.history_days * 24 * 3600)
        self._read_script = broker.script("kibitz_agent", "history/lua/read.lua")
        self._read_turns = broker.script("kibitz_agent", "history/lua/read_turns.lua")
        self.quotes = Quotes(broker, keep_seconds=self._keep_seconds)
        self._screen = Screening(self.exchange, self.quotes, attributions, privacy.Privacy(broker))

    async def before(self, request: Request, *, most: int, own_only: bool) -> Past:
        """The newest turns before a request. While the database is down, those that are still in Redis."""
        reader_id = request.reader_id
        stored = await self._read_with_old(request, most, reader_id if own_only else None)

        def is_allowed(member_id: int, message_id: int) -> bool:
            return stored.choices.allow(member_id, milliseconds_of(message_id), reader_id=reader_id)

        turns = [turn.seen_by(reader_id) for turn in stored.turns if turn.id < request.id]
        turns = [
            turn for turn in turns if (turn.exchange or turn.notes) and is_allowed(turn.member_id, turn.id)
        ]
        withheld = stored.deleted_ids | {
            message.id
            for message in privacy.carried_by(request)
            if not is_allowed(message.author_id, message.id)
        }
        screened = await self._screen(request, sorted(turns, key=lambda turn: turn.id), withheld)
        return Past(
            screened.turns,
            stored.marker,
            screened.withheld,
            screened.quotes_in,
            stored.preferences,
            may_have_more=len(stored.turns) >= most,
        )

    async def marker(self, channel_id: int) -> int:
        """The id of the last /newchat for everyone, or 0."""
        return await keys.MARKERS.at(channel_id).get(self._broker, keys.EVERYONE) or 0

    async def exchange(self, turn_id: int, *, shown: bool = True) -> Exchange | None:
        """An old turn is read from SQL, which may raise `DatabaseDown`. `shown` is as for `Database.read`."""
        turn = keys.TURNS.at(turn_id)
        if self._old_turns and not await turn.exists(self._broker):
            await self._old_turns.load(turn_id, shown=shown)
        stored = await turn.get(self._broker, keys.EXCHANGE)
        return Exchange.model_validate_json(stored) if stored else None

    async def shown_to(self, reader_id: int, turn_ids: Sequence[int]) -> dict[int, Exchange]:
        """The turns' words as that member may see them, for a page. It loads no old turn back into Redis."""
        stored = await self._read_turns([*map(keys.TURNS.name, turn_ids)]) if turn_ids else []
        turns = [
            keys.read_turn(each, keys.fields_of(flat))
            for each, flat in zip(turn_ids, stored, strict=True)
            if flat
        ]
        if self._old_turns and (old_ids := set(turn_ids) - {turn.id for turn in turns}):
            turns += await self._old_turns.read(old_ids)
        exchanges = {turn.id: turn.exchange for turn in turns if turn.exchange}
        choices = await privacy.Privacy(self._broker).choices(turn.member_id for turn in turns)
        unusable = await self._screen.unusable([*exchanges.values()], reader_id)
        return {
            turn.id: turn.exchange.without_quotes() if turn.id in unusable else turn.exchange
            for turn in turns
            if turn.exchange and choices.allow(turn.member_id, milliseconds_of(turn.id), reader_id=reader_id)
        }

    def add_exchange(self, tx: Transaction, request: Request, exchange: Exchange) -> None:
        self._add(tx, request, keys.EXCHANGE, exchange)

    def add_note(self, tx: Transaction, request: Request, name: str, note: Note) -> None:
        """Under the same name, a note that is added again replaces itself."""
        self._add(tx, request, f"note:{name}", note)

    def start_conversation(self, tx: Transaction, request: Request, *, for_everyone: bool) -> None:
        markers = keys.MARKERS.at(request.place.channel_id)
        markers.set(tx, {"version": 1, keys.EVERYONE if for_everyone else request.member.id: request.id})
        markers.expire(tx, self._keep_seconds)

    async def replace_exchange(self, tx: Transaction, exchange: Exchange, place: Place) -> None:
        """Change a logged turn. If its answer is withdrawn, its tools' notes go too."""
        question = exchange.question
        member_id = int(await keys.TURNS.at(question.id).get(self._broker, keys.MEMBER) or question.author_id)
        with tombstones.unless_message_deleted(tx, question.id, question.author_id, place):
            self._write(tx, question.id, member_id, place, keys.EXCHANGE, exchange)
            if not exchange.answer:
                await self.remove_notes(tx, question.id)

    async def remove_notes(self, tx: Transaction, turn_id: int, *, before: float = math.inf) -> None:
        """Use it in a transaction that also writes the turn's exchange, which has the change saved to SQL."""
        turn = keys.TURNS.at(turn_id)
        notes = {
            name: text for name, text in (await turn.all(self._broker)).items() if name.startswith("note:")
        }
        turn.remove(tx, *(name for name in notes if Note.model_validate_json(notes[name]).at < before))

    def list_channel(self, tx: Transaction, place: Place) -> None:
        """Note that the channel holds something, for when its server or its parent is erased."""
        keys.list_channel(tx, place, keep_seconds=self._keep_seconds)

    def _add(self, tx: Transaction, request: Request, field: str, record: Document) -> None:
        with tombstones.unless_message_deleted(tx, request.id, request.member.id, request.place):
            self._write(tx, request.id, request.member.id, request.place, field, record)

    def _write(
        self, tx: Transaction, turn_id: int, member_id: int, place: Place, field: str, record: Document
    ) -> None:
        turn = keys.TURNS.at(turn_id)
        turn.set(tx, {keys.MEMBER: str(member_id), field: record.model_dump_json()})
        turn.expire(tx, self._keep_seconds)
        keys.add_to_indexes(tx, turn_id, place, member_id, keep_seconds=self._keep_seconds)
        if self._old_turns:
            self._old_turns.mark_unsaved(tx, turn_id, place)

    async def _read_with_old(self, request: Request, most: int, member_id: int | None) -> _Stored:
        stored, channel_id = await self._read(request, most, member_id), request.place.channel_id
        turn_ids = [turn.id for turn in stored.turns]
        if self._old_turns and self._old_turns.may_have_more(
            channel_id, turn_ids, most=most, loaded=stored.loaded
        ):
            with suppress(DatabaseDown):
                await self._old_turns.load_newest(channel_id, member_id, most=most, before=request.id)
                return await self._read(request, most, member_id)
        return stored

    async def _read(self, request: Request, most: int, member_id: int | None) -> _Stored:
        channel_id, carried = request.place.channel_id, privacy.carried_by(request)
        markers, turns, loaded, (preferences, *deleted_at), choices = await self._read_script(
            [
                keys.index_of(channel_id, member_id).key,
                keys.MARKERS.name(channel_id),
                keys.LOADED.name(channel_id),
                PREFERENCES.name(request.reader_id),
                *(tombstones.DELETED.name(message.id) for message in carried),
                *(tombstones.REMOVED.name(message.id) for message in carried),
            ],
            [
                *(keys.TURNS.prefix, privacy.OPTED_OUT.prefix, privacy.FORGOTTEN.prefix),
                *(milliseconds_of(request.id), int(time.time() - self._keep_seconds) * 1000, most),
                *(request.reader_id, (member_id or keys.EVERYONE) if self._old_turns else ""),
                *{message.author_id for message in carried},
            ],
        )
        return _Stored(
            turns=[keys.read_turn(int(turn_id), keys.fields_of(flat)) for turn_id, flat in turns],
            marker=max(int(marker or 0) for marker in markers),
            loaded=None if loaded is None else int(loaded),
            deleted_ids=frozenset(
                message.id for message, tombstone in zip(carried * 2, deleted_at, strict=True) if tombstone
            ),
            choices=privacy.PrivacyChoices(
                frozenset(int(chooser) for chooser, opted_out, _ in choices if opted_out),
                {int(chooser): int(until_ms) for chooser, _, until_ms in choices if until_ms},
            ),
            preferences=Preferences.model_validate_json(preferences) if preferences else NO_PREFERENCES,
        )
