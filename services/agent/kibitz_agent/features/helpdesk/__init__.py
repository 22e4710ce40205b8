"""A help desk: answers posts from the knowledge, hands over to helpers, and learns from them: /helpdesk.

gateway: a post, or a helper's message -+
answering.py: the bot's answer ---------+-> the case's lane -> tracker.py -> pings, tags, other listeners
operations.py: a button ----------------+
"""

from functools import partial
from typing import NoReturn

from kibitz import Notice
from kibitz_agent.app import App
from kibitz_agent.features.helpdesk.access import DeskAccess
from kibitz_agent.features.helpdesk.answering import CasePrompt, CaseTurns, is_in_case
from kibitz_agent.features.helpdesk.commands import HelpDeskCommands
from kibitz_agent.features.helpdesk.gaps import Gaps
from kibitz_agent.features.helpdesk.operations import NEEDS_DATABASE, HelpDesks
from kibitz_agent.features.helpdesk.pings import CheckPing, Pings, SendPing
from kibitz_agent.features.helpdesk.records import Cases
from kibitz_agent.features.helpdesk.reports import DeskReports
from kibitz_agent.features.helpdesk.solutions import APPROVALS, Solutions, SolutionStore, follow_audience
from kibitz_agent.features.helpdesk.tags import set_tags
from kibitz_agent.features.helpdesk.tracker import CaseTracker
from kibitz_agent.workflow.operations import serve_operation
from kibitz_contracts.base import Document
from kibitz_contracts.helpdesk import (
    AnswerGap,
    AudienceChanged,
    CaseEvent,
    ListCases,
    ListGaps,
    OpenCase,
    ReadStats,
)
from kibitz_contracts.operations import RedactedLetter
from kibitz_runtime.queue import Job, Worker
from kibitz_runtime.queue.worker import BACKGROUND_TRIES
from kibitz_storage import Transaction
from kibitz_storage.cases import CaseEvents
from kibitz_storage.sql import Database

_SLOTS = 20
_JOB_SECONDS = 60


def setup(app: App) -> None:
    config, events = app.config, CaseEvents(app.broker)
    cases = Cases(app.broker, app.database) if app.database else None
    turns = CaseTurns(
        cases,
        events,
        app.turns,
        app.chat,
        app.hooks,
        app.publisher,
        config.helpdesk,
        app.boundary.on_unanswered,
    )
    app.hooks.before_turn["case"] = turns.admit
    app.hooks.prompt_sources.append(CasePrompt(app.providers))
    app.hooks.on_edit.append(turns.on_edit)
    app.hooks.chat_steps["case_chat"] = (is_in_case, turns.answer)

    worker = Worker(events.queue, slots=_SLOTS, timeout=_JOB_SECONDS, tries=BACKGROUND_TRIES)
    worker.on(AudienceChanged, partial(follow_audience, app.servers))
    app.workers.append(worker)
    desks = HelpDesks(app.servers, app.gateway, events, bool(cases), config.discord.message_content)
    if app.database and cases:
        _track_cases(app, cases, worker, events)
        HelpDeskCommands(desks, app.render, *_serve_staff(app, app.database, events)).add_to(app.hub)
    else:
        for model in (OpenCase, CaseEvent, SendPing, CheckPing):
            worker.on(model, _ignore)
        for operation in (ListCases, ReadStats, ListGaps, AnswerGap):
            serve_operation(app.control, operation, _needs_database)
        HelpDeskCommands(desks, app.render).add_to(app.hub)


def _track_cases(app: App, cases: Cases, worker: Worker, events: CaseEvents) -> None:
    pings = Pings(app.broker, events.queue, app.servers, app.publisher, app.mod_log, app.config.helpdesk)
    app.hooks.on_case_change.extend([pings.on_case_change, partial(set_tags, app.gateway)])
    tracker = CaseTracker(cases, events.queue, app.hooks.on_case_change)
    worker.on(OpenCase, tracker.on_open, _without_text)
    worker.on(CaseEvent, tracker.on_event, _without_text)
    worker.on(SendPing, pings.send)
    worker.on(CheckPing, pings.check)


def _serve_staff(app: App, database: Database, events: CaseEvents) -> tuple[Gaps, DeskReports, Solutions]:
    config, access = app.config, DeskAccess(app.servers, app.gateway, database)
    gaps = Gaps(app.broker, database, app.servers, app.retriever, access, config.helpdesk.gap_similarity)
    reports = DeskReports(database, app.servers, access, config.defaults)
    solutions = Solutions(
        app.broker,
        database,
        app.servers,
        app.library,
        app.gateway,
        events,
        access,
        config.knowledge.server_pages,
    )
    assert app.sql_records
    app.sql_records.lifecycle.attach(APPROVALS, SolutionStore(database, app.library))
    serve = partial(serve_operation, app.control)
    serve(ListCases, lambda actor, _, op: reports.cases(actor, op.states, start=op.start, count=op.count))
    serve(ReadStats, lambda actor, _, op: reports.stats(actor, op.days))
    serve(ListGaps, lambda actor, _, op: gaps.open_gaps(actor))
    serve(AnswerGap, lambda actor, _, op: solutions.answer_gap(actor, op.case_ids, op.question, op.answer))
    return gaps, reports, solutions


async def _needs_database(*_: object) -> NoReturn:
    raise Notice(NEEDS_DATABASE)


async def _ignore(payload: Document, job: Job) -> None:
    """A help desk may be left on from a time when the deployment had a database."""


def _without_text(tx: Transaction, payload: Document) -> Document:
    return RedactedLetter(kind=payload.kind, textless=True)
