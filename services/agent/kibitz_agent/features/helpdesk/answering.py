"""A turn in a case: whether the bot speaks at all, and what it says when it does not know."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from kibitz import Notice
from kibitz_agent.budgets import OverBudget
from kibitz_agent.core.text_filter import Blocked
from kibitz_agent.core.turn import Turn
from kibitz_agent.features.helpdesk.buttons import buttons_for
from kibitz_agent.features.helpdesk.records import CaseQuestion, Cases
from kibitz_agent.features.helpdesk.states import advance
from kibitz_agent.history.conversation import Earlier
from kibitz_agent.history.records import Exchange
from kibitz_agent.history.wording import with_names
from kibitz_agent.knowledge.citations import outcome_of, with_guessed_citation
from kibitz_agent.knowledge.references import forget_references, had_outage, references_of
from kibitz_agent.providers import Providers
from kibitz_agent.publisher import Publisher
from kibitz_agent.workflow.boundary import with_trace
from kibitz_agent.workflow.chat import Chat
from kibitz_agent.workflow.hooks import Answer, History, Hooks, PromptText
from kibitz_contracts.chat import Message, Place
from kibitz_contracts.helpdesk import Case, CaseEvent, EventType, HandOver
from kibitz_contracts.jobs import MOST_PIECES, PIECE_PAUSE_SECONDS, Question, Request
from kibitz_contracts.replies import Destination, Part, Reply
from kibitz_contracts.small_talk import is_thanks
from kibitz_contracts.snowflakes import time_of
from kibitz_runtime.config.helpdesk import HelpDeskConfig
from kibitz_runtime.queue.job import POSTPONED
from kibitz_storage import Transaction
from kibitz_storage.cases import CaseEvents
from kibitz_storage.traces import TraceEvent, mark
from kibitz_storage.turns import Reason, Turns, count_unanswered

PROMPT = (files(__package__) / "prompt.md").read_text("utf-8").strip()
QUESTION_LENGTH = 400
RETRY_SECONDS = (1, 5)
"""A post that waits out an outage is tried again within this range, so that a flood spreads out."""

HANDOVERS: dict[HandOver, str] = {
    "nothing_found": "I found nothing on this in the server's documents, and I won't guess.",
    "no_answer": "The server's documents don't answer this, and I won't guess.",
    "too_many_answers": "My answers have not solved this.",
}
CALLING = "I am calling the helpers."
WELCOME = "You're welcome! If that solved it, please press **Solved**."
WITHHELD = "I can't post my answer, because of this server's rules. For help, press **I need a human**."
SEARCH_DOWN = "I cannot search the documents just now."
AFTER_OUTAGE = "Write here again in a while, or press **I need a human**."


def is_in_case(turn: Turn[Question]) -> bool:
    return turn.request.case_id is not None


@dataclass(frozen=True)
class CasePrompt:
    _providers: Providers

    def is_on(self, turn: Turn[Question]) -> bool:
        """A model that is small enough to run in the agent would answer the instruction, and not the post."""
        if not is_in_case(turn):
            return False
        model = self._providers.first_model(turn.role or "fast")
        return not (model and model.is_local)

    async def __call__(self, turn: Turn[Question], earlier: Earlier) -> PromptText:
        tags = ", ".join(f'"{tag.name}"' for tag in turn.request.place.tags)
        return PromptText(closing=PROMPT.format(tags=tags and f", with the tags {tags}"))


@dataclass(frozen=True)
class CaseTurns:
    _cases: Cases | None
    """None without a database. The bot then answers only those who mention it."""
    _events: CaseEvents
    _turns: Turns
    _chat: Chat
    _hooks: Hooks
    _publisher: Publisher
    _config: HelpDeskConfig
    _on_unanswered: Sequence[Callable[[Transaction, Request, Reason], None]]

    async def admit(self, turn: Turn[Question]) -> Turn[Question] | None:
        """Once the case is no longer the bot's, a mention is an ordinary question. The rest is dropped."""
        request = turn.request
        if request.case_id is None:
            return turn
        if self._cases and turn.server.helpdesk_at(request.place):
            read = await self._events.apply(
                CaseEvent(case_id=request.case_id, type=None, place=request.place)
            )
            if read.case and read.case.is_with_bot:
                # No previews, which would show a guess. No memories, which hold any member's words.
                settings = turn.settings.model_copy(update={"streaming": False, "memory": False})
                return replace(turn, settings=settings)
            if read.is_unavailable and not request.mentions_bot and await self._retries_later(turn):
                return None
        if request.mentions_bot:
            return replace(turn, request=request.model_copy(update={"case_id": None}))
        await self._end(turn, Reason.STEPPED_ASIDE)
        return None

    async def answer(self, turn: Turn[Question], history: History) -> Answer | None:
        if not (case := await self._still_ours(turn)):
            return None
        if turn.request.id != case.id and all(map(is_thanks, turn.request.pieces)):
            return replace(_saying(WELCOME, history), buttons=buttons_for(case.id, case.state))
        if case.answers >= self._config.answers:
            return self._hand_over(turn, history, case, "too_many_answers")
        if had_outage(turn) and await self._retries_later(turn):
            return None
        if turn.answer:
            return self._with_event(await self._chat(turn, history), turn, case, "answered")
        if references_of(turn):
            return await self._ask_model(turn, history)
        return await self._without_answer(turn, history, case, "nothing_found")

    async def on_edit(self, tx: Transaction, place: Place, exchange: Exchange) -> None:
        """An edit erases the old question. A post that got no answer stays a gap, in its new words."""
        post = exchange.question
        case = await self._cases.recent(post.id) if self._cases else None
        if self._cases and case and case.handover and not case.answers and case.state != "solved":
            self._cases.save_question(tx, _question_in(case, post, place, ()))

    async def _ask_model(self, turn: Turn[Question], history: History) -> Answer | None:
        try:
            answer = await self._chat(turn, history)
        except OverBudget:  # it is no outage
            raise
        except Blocked as blocked:
            self._publisher.report_turn(tx := turn.job.transaction(), turn.request, blocked)
            await self._end(turn, Reason.FILTERED, notice=WITHHELD, tx=tx)
            return None
        except Notice as notice:
            if await self._still_ours(turn):
                await self._end(turn, Reason.FAILED, notice=_about_outage(str(notice), turn))
            return None
        if not (case := await self._still_ours(turn)):
            return None
        references = references_of(turn)
        outcome = outcome_of(with_guessed_citation(answer.unfiltered, references), references)
        if outcome == "unanswered" or not answer.unfiltered.strip():
            return await self._without_answer(turn, history, case, "no_answer")
        if outcome == "uncited" and not case.answers:
            linked = self._hooks.filtered(turn, f"{answer.unfiltered}\n\nSee also [1].", "final")
            answer = replace(answer, text=linked)
        return self._with_event(answer, turn, case, "answered")

    async def _without_answer(
        self, turn: Turn[Question], history: History, case: Case, reason: HandOver
    ) -> Answer | None:
        """If a search failed, the documents may hold the answer, so the helpers are not called."""
        if had_outage(turn):
            await self._end(turn, Reason.FAILED, notice=_about_outage(SEARCH_DOWN, turn))
        elif await self._join_to_next(turn.request):
            await self._end(turn, Reason.SUPERSEDED)
        elif (seconds := _may_go_on_for(turn.request, case)) > 0 and POSTPONED not in turn.job.journal:
            await turn.job.postpone(seconds)
        else:
            return self._hand_over(turn, history, case, reason)
        return None

    async def _join_to_next(self, question: Question) -> bool:
        """If the poster's next message waits behind this one, have both answered together.

        After a hand-over, the bot would leave that message to the helpers, even if it knows the answer.
        """
        for waiting in await self._turns.unfinished_in(question.place.channel_id):
            if (
                isinstance(waiting, Question)
                and waiting.case_id == question.case_id
                and waiting.id > question.id
            ):
                pieces = {piece.id: piece for piece in (*question.pieces, *waiting.preceding)}
                joined = waiting.model_copy(update={"preceding": tuple(pieces.values())})
                return len(pieces) < MOST_PIECES and await self._turns.queue.replace(str(waiting.id), joined)
        return False

    def _hand_over(self, turn: Turn[Question], history: History, case: Case, reason: HandOver) -> Answer:
        mark(TraceEvent.HANDED_OVER, reason=reason)
        return self._with_event(_saying(f"{HANDOVERS[reason]} {CALLING}", history), turn, case, reason)

    def _with_event(self, answer: Answer, turn: Turn[Question], case: Case, event: EventType) -> Answer:
        """The answer and the event commit together, so after a crash there is either both or neither."""

        def on_commit(tx: Transaction) -> None:
            self._events.enqueue(tx, CaseEvent(case_id=case.id, type=event, place=turn.request.place))
            if self._cases and (not case.answers or event in ("nothing_found", "no_answer")):
                message = max(turn.request.pieces, key=lambda piece: len(piece.text))
                passages = tuple(reference.digest for reference in references_of(turn))
                self._cases.save_question(tx, _question_in(case, message, turn.request.place, passages))

        state = advance(case, event, time.time()).state
        return replace(answer, buttons=buttons_for(case.id, state), on_commit=on_commit)

    async def _still_ours(self, turn: Turn[Question]) -> Case | None:
        """Ends the turn if a helper has written meanwhile, unless the poster asked the bot by name."""
        request = turn.request
        case = await self._cases.recent(request.case_id) if self._cases and request.case_id else None
        if case and (case.is_with_bot or request.mentions_bot):
            return case
        await self._end(turn, Reason.STEPPED_ASIDE)
        return None

    async def _retries_later(self, turn: Turn[Question]) -> bool:
        waited = time.time() - (turn.request.replayed_at or time_of(turn.request.id))
        if may_wait := waited < self._config.outage_seconds:
            await forget_references(turn)
            await turn.job.postpone(random.uniform(*RETRY_SECONDS))
        return may_wait

    async def _end(
        self, turn: Turn[Question], reason: Reason, *, notice: str = "", tx: Transaction | None = None
    ) -> None:
        """Give no answer, and leave the case as it is: an outage is neither a gap nor a reason to ping."""
        request, parts = turn.request, []
        if notice and request.case_id:
            parts = [Part(text=notice, buttons=buttons_for(request.case_id, "new"))]
        mark(TraceEvent.UNANSWERED, reason=reason)
        reply = Reply(id=turn.job.id, to=Destination.of(request), parts=tuple(parts))
        await self._publisher.publish(tx := turn.job.transaction() if tx is None else tx, reply)
        for listener in self._on_unanswered:
            listener(tx, request, reason)
        if await turn.job.commit(tx):
            count_unanswered(request.id, reason)


def _may_go_on_for(question: Question, case: Case) -> float:
    """In a text channel, "I have a problem" is often followed by the problem, which may have an answer."""
    if not (question.opened_thread or question.place.channel_id == case.desk_id):
        return 0
    return min(time_of(question.id) - time.time(), 0) + PIECE_PAUSE_SECONDS


def _saying(text: str, history: History) -> Answer:
    return Answer(text, [], history.exchange.model_copy(update={"answer": text}), text)


def _about_outage(notice: str, turn: Turn[Question]) -> str:
    return with_trace(f"{notice[:1500]}\n{AFTER_OUTAGE}", turn.request)


def _question_in(case: Case, message: Message, place: Place, passages: tuple[str, ...]) -> CaseQuestion:
    text = " ".join(with_names(message.text, message.names).split())
    return CaseQuestion(
        case_id=case.id,
        message_id=message.id,
        member_id=case.poster_id,
        channel_id=case.channel_id,
        parent_id=case.desk_id,
        guild_id=case.guild_id,
        text=(text if text.startswith(case.title) else f"{case.title}\n{text}").strip()[:QUESTION_LENGTH],
        ancestor_ids=place.ancestor_ids,
        passages=passages,
    )
