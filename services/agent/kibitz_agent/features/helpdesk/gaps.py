"""The questions that the knowledge did not settle, grouped by their meaning."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import delete, select

from kibitz_agent.core.actor import Actor
from kibitz_agent.features.helpdesk.access import DeskAccess
from kibitz_agent.features.helpdesk.records import CASES, QUESTIONS, CaseQuestion, case_of
from kibitz_agent.knowledge.passages import Results
from kibitz_agent.knowledge.query import Query
from kibitz_agent.knowledge.retriever import Retriever
from kibitz_agent.search.errors import StoreDown
from kibitz_contracts.chat import Level
from kibitz_contracts.helpdesk import Case, Gap, GapList
from kibitz_runtime.broker import Broker
from kibitz_storage.privacy import Privacy
from kibitz_storage.servers import Servers
from kibitz_storage.sql import Database

MOST_QUESTIONS = 500
"""The newest are grouped. Each is embedded whenever the gaps are listed."""
MOST_GAPS = 10
MOST_SEARCHES = 30
COVERED_FROM = 0.5
"""The reranker's score at which a passage is more likely to answer than not."""


@dataclass(frozen=True)
class _UnansweredCase:
    question: CaseQuestion
    case: Case


@dataclass(frozen=True)
class Gaps:
    _broker: Broker
    _database: Database
    _servers: Servers
    _retriever: Retriever
    _access: DeskAccess
    _similarity: float

    async def open_gaps(self, actor: Actor) -> GapList:
        """Each gap is searched for again before it is listed, and closes if the knowledge now covers it."""
        guild_id = actor.require(Level.MEMBER)
        asked = await self._unsettled(await self._access.readable(actor))
        try:
            groups, is_partial = await self._by_meaning(guild_id, asked), False
        except StoreDown:
            groups, is_partial = _by_wording(asked), True
        groups.sort(key=lambda group: (len(group), max(each.case.id for each in group)), reverse=True)
        gaps: list[Gap] = []
        closed = 0
        for group in groups[:MOST_SEARCHES]:
            results = Results("down") if is_partial else await self._search(group[0].question)
            is_partial = results.status == "down" or results.reranker_timed_out
            if not is_partial and is_covered(
                results, {digest for each in group for digest in each.question.passages}
            ):
                await self._close(group)
                closed += 1
            else:
                gaps.append(_gap_of(group))
            if len(gaps) == MOST_GAPS:
                break
        left_out = len(groups) - closed - len(gaps)
        return GapList(gaps=tuple(gaps), left_out=left_out, closed=closed, is_partial=is_partial)

    async def _unsettled(self, desk_ids: Collection[int]) -> list[_UnansweredCase]:
        """Those of cases that were handed over, without the questions of members who have opted out."""
        newest = (
            select(QUESTIONS)
            .join(CASES, CASES.c.message_id == QUESTIONS.c.case_id)
            .where(CASES.c.parent_id.in_(desk_ids), CASES.c.handover.is_not(None))
            .order_by(QUESTIONS.c.case_id.desc())
            .limit(MOST_QUESTIONS)
        )
        async with self._database.read() as sql:
            questions = {
                row["case_id"]: CaseQuestion(**row) for row in (await sql.execute(newest)).mappings()
            }
            rows = await sql.execute(select(CASES).where(CASES.c.message_id.in_(questions)))
        cases = sorted(map(case_of, rows.mappings()), key=lambda case: (case.desk_id, -case.id))
        choices = await Privacy(self._broker).choices(case.poster_id for case in cases)
        return [
            _UnansweredCase(questions[case.id], case)
            for case in cases
            if case.poster_id not in choices.opted_out
        ]

    async def _by_meaning(
        self, guild_id: int, asked: Sequence[_UnansweredCase]
    ) -> list[list[_UnansweredCase]]:
        """Desk by desk, since each may have knowledge of its own."""
        groups = []
        for _, in_desk in groupby(asked, key=lambda each: each.case.desk_id):
            some = [*in_desk]
            vectors = await self._retriever.embed(guild_id, [each.question.text for each in some])
            groups += [[some[index] for index in group] for group in grouped(vectors, self._similarity)]
        return groups

    async def _search(self, question: CaseQuestion) -> Results:
        source_ids = (await self._servers.get(question.guild_id)).knowledge_at(question.place)
        return await self._retriever.search(question.guild_id, source_ids, Query(question.text))

    async def _close(self, group: Sequence[_UnansweredCase]) -> None:
        async with self._database.begin() as sql:
            await sql.execute(
                delete(QUESTIONS).where(QUESTIONS.c.case_id.in_(each.case.id for each in group))
            )


def grouped(vectors: Sequence[Sequence[float]], similarity: float) -> list[list[int]]:
    """Groups of indexes, each with its most typical member first.

    The vector with the most neighbours takes them all, and so on with the rest. Every member is near that
    first one, so a chain of loosely related questions does not become one group.
    """
    import numpy as np  # it takes 9 MB, which an agent without a help desk need not spend

    units = np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = units @ units.T
    np.fill_diagonal(cosines, 1)
    weights, groups = np.where(cosines >= similarity, cosines, 0), []
    while weights.any():
        centre = int(weights.sum(axis=1).argmax())
        members = np.flatnonzero(weights[centre])
        groups.append([centre, *(int(index) for index in members if index != centre)])
        weights[members, :] = weights[:, members] = 0
    return groups


def is_covered(results: Results, tried: Collection[str]) -> bool:
    """Whether the best passage is a good one that none of the gap's questions has had already."""
    if not results.passages:
        return False
    best = max(results.passages, key=lambda hit: hit.score or 0)
    return best.section.digest not in tried and (best.score is None or best.score >= COVERED_FROM)


def _by_wording(asked: Sequence[_UnansweredCase]) -> list[list[_UnansweredCase]]:
    groups: dict[tuple[int, str], list[_UnansweredCase]] = {}
    for each in asked:
        groups.setdefault((each.case.desk_id, each.question.text.casefold()), []).append(each)
    return [*groups.values()]


def _gap_of(group: Sequence[_UnansweredCase]) -> Gap:
    cases = sorted((each.case for each in group), key=lambda case: case.id, reverse=True)
    return Gap(id=group[0].case.id, question=group[0].question.text, cases=tuple(cases))
