"""Builds the engines and the workflow, from the bottom layer up. It knows no feature."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, partial

import httpx

from kibitz import Hub
from kibitz.loading import Loader
from kibitz.loop import LoopLimits
from kibitz_agent.app import App
from kibitz_agent.budgets.notices import BudgetNotices
from kibitz_agent.database import SqlRecords
from kibitz_agent.files.reader import FileReader
from kibitz_agent.history import keys
from kibitz_agent.history.attachments import Attachments
from kibitz_agent.history.conversation import Conversation
from kibitz_agent.history.eraser import AnswerReplaced, Eraser
from kibitz_agent.history.log import TurnLog
from kibitz_agent.history.queries import TurnQueries
from kibitz_agent.knowledge.index import DOCUMENTS, KnowledgeIndex
from kibitz_agent.knowledge.library import Library
from kibitz_agent.knowledge.retriever import Retriever
from kibitz_agent.mod_log import ModLog
from kibitz_agent.providers import Providers
from kibitz_agent.publisher import Publisher
from kibitz_agent.rendering import Renderer
from kibitz_agent.search.embedders import Embedder, embedder_of
from kibitz_agent.search.memory_queue import MemoryQueue
from kibitz_agent.search.opening import opening_of
from kibitz_agent.search.owner import StoreOwner
from kibitz_agent.search.queued import QueuedStore
from kibitz_agent.search.reranker import reranker_of
from kibitz_agent.search.scopes import RecallScopes
from kibitz_agent.workflow.boundary import JobBoundary
from kibitz_agent.workflow.chat import Chat
from kibitz_agent.workflow.dispatch import Dispatch
from kibitz_agent.workflow.extensions.confirmations import Confirmations
from kibitz_agent.workflow.extensions.context import TurnContexts
from kibitz_agent.workflow.extensions.posts import Posts
from kibitz_agent.workflow.fetch_history import FetchHistory
from kibitz_agent.workflow.hooks import Hooks
from kibitz_agent.workflow.interruptions import Interruptions
from kibitz_agent.workflow.render import Render
from kibitz_agent.workflow.run import Workflow
from kibitz_agent.workflow.send import Send
from kibitz_contracts.jobs import Autocomplete, CommandRequest, Question
from kibitz_runtime.broker import Broker
from kibitz_runtime.config import Config, Environment
from kibitz_runtime.queue import Queue, Worker
from kibitz_runtime.scheduler import Scheduler
from kibitz_storage.archive import ValueArchive
from kibitz_storage.attributions import Attributions
from kibitz_storage.blobs import FILES, Blobs
from kibitz_storage.gateway_client import GatewayClient, MessageEdits
from kibitz_storage.lifecycle import DataLifecycle
from kibitz_storage.manifests import offer_manifest
from kibitz_storage.memory_queues import MEMORY
from kibitz_storage.outbox import Outbox
from kibitz_storage.runtime_keys import JOBS
from kibitz_storage.servers import SERVER_RECORDS, Servers
from kibitz_storage.sql import Database
from kibitz_storage.turns import CONTROL, SLOW_COMMANDS, Turns

COMMAND_SLOTS = 50
SCHEDULE = "schedule"
SCHEDULE_SLOTS = 10
SCHEDULED_SECONDS = 3600
"""How long one run of scheduled work may take."""


def build_app(
    config: Config,
    environment: Environment,
    broker: Broker,
    database: Database | None,
    http: httpx.AsyncClient,
    reader: FileReader,
) -> App:
    limits, hub, hooks = config.limits, Hub(), Hooks()
    servers, turns, outbox, blobs = (
        Servers(broker),
        Turns(broker, limits),
        Outbox(broker),
        Blobs(broker, limits),
    )

    providers = Providers(config, broker, model=environment.model, extra=hub.providers)
    renderer = Renderer(broker, blobs, limits)
    sql_records = SqlRecords(database, broker, limits) if database else None
    archive, old_turns = (
        (sql_records.archive, sql_records.old_turns) if sql_records else (ValueArchive(broker), None)
    )
    attributions = Attributions(broker, archive)
    log, queries = TurnLog(broker, limits, attributions, old_turns), TurnQueries(broker, blobs, old_turns)
    attachments = Attachments(http, reader, blobs, broker, limits)
    conversation = Conversation(log, attachments, limits)
    store = QueuedStore(broker, remembers=config.defaults.memory)
    embedder = cache(partial(embedder_of, config, http, broker))
    retriever = Retriever(store, reranker_of(config), embedder, seconds=config.memory.search_seconds)
    knowledge_index = KnowledgeIndex(store, broker, on_added=retriever.warm_up)
    lifecycle = DataLifecycle(broker)
    lifecycle.attach(keys.LOG, queries)
    lifecycle.attach(DOCUMENTS, knowledge_index)
    lifecycle.attach(FILES, blobs)
    lifecycle.attach(JOBS, turns)
    lifecycle.attach(SERVER_RECORDS, servers)

    mod_log = ModLog(broker)
    publisher = Publisher(outbox, MessageEdits(broker), servers, blobs, mod_log, config.defaults)
    posts = Posts(outbox, publisher, blobs, limits)
    confirmations = Confirmations(broker, posts)
    loop = LoopLimits(limits.tool_rounds, limits.tool_seconds, limits.tool_characters, limits.answer_seconds)
    contexts = TurnContexts(
        hub, hooks, providers, conversation, log, posts, confirmations, renderer, blobs, loop
    )
    chat = Chat(providers, hub, hooks, contexts, renderer, outbox, publisher)
    control_queue = Queue(broker, CONTROL)
    eraser = Eraser(broker, lifecycle, log, queries, control_queue)
    render, send = Render(renderer, providers, blobs), Send(publisher, log, eraser)
    workflow = Workflow(
        hooks, FetchHistory(conversation, log.quotes, hooks, hub, contexts), chat, render, send
    )
    boundary = JobBoundary(servers, outbox, publisher, config, BudgetNotices(broker, outbox))
    gateway = GatewayClient(broker)
    dispatch = Dispatch(hub, contexts, boundary, workflow, render, send, publisher)

    turn_worker = _command_worker(turns.queue, config.workers.turns, boundary, dispatch)
    turn_worker.on(Question, boundary.around(workflow.answer), boundary.on_give_up)
    control = _command_worker(control_queue, COMMAND_SLOTS, boundary, dispatch)
    control.on(Autocomplete, dispatch.suggest)
    control.on(AnswerReplaced, eraser.on_answer_replaced)
    slow_commands = _command_worker(Queue(broker, SLOW_COMMANDS), COMMAND_SLOTS, boundary, dispatch)
    schedule = Queue(broker, SCHEDULE)
    scheduled = Worker(schedule, slots=SCHEDULE_SLOTS, timeout=SCHEDULED_SECONDS)

    app = App(
        config=config,
        environment=environment,
        broker=broker,
        database=database,
        http=http,
        servers=servers,
        turns=turns,
        publisher=publisher,
        mod_log=mod_log,
        gateway=gateway,
        blobs=blobs,
        archive=archive,
        attributions=attributions,
        sql_records=sql_records,
        providers=providers,
        reader=reader,
        renderer=renderer,
        log=log,
        conversation=conversation,
        attachments=attachments,
        eraser=eraser,
        store=store,
        knowledge_index=knowledge_index,
        library=Library(knowledge_index, database),
        retriever=retriever,
        memory_queue=MemoryQueue(Queue(broker, MEMORY)),
        scopes=RecallScopes(broker, days=limits.history_days),
        boundary=boundary,
        contexts=contexts,
        chat=chat,
        render=render,
        interruptions=Interruptions(broker, turns, outbox, publisher, log, renderer),
        confirmations=confirmations,
        hub=hub,
        extensions=Loader(hub, config.extensions, config.extension_settings),
        hooks=hooks,
        lifecycle=lifecycle,
        scheduler=Scheduler(schedule, scheduled),
        control=control,
        workers=[turn_worker, control, slow_commands, scheduled],
        tasks=[
            servers.follow,
            retriever.warm_up,
            lambda: offer_manifest(broker, dispatch.manifest, hub.changes()),
        ],
    )
    app.resources.extend([lambda: providers, lambda: open_store(app, embedder)])
    if database and sql_records:
        sql_records.attach(lifecycle, queries, app.scheduler)
        app.workers.append(database.backlog.worker)
        app.tasks.extend([sql_records.keep_saving, sql_records.keep_gauges_fresh])
    return app


@asynccontextmanager
async def open_store(app: App, embedder: Callable[[], Embedder]) -> AsyncIterator[None]:
    """After the extensions have loaded, since the operator may have chosen the store of one."""
    opening = opening_of(app.config, app.environment, app.broker, app.hub.stores, embedder)
    async with StoreOwner(app.store, opening).running():
        yield


def _command_worker(queue: Queue, slots: int, boundary: JobBoundary, dispatch: Dispatch) -> Worker:
    worker = Worker(queue, slots=slots, timeout=2 * boundary.turn_seconds)
    worker.on(CommandRequest, boundary.around(dispatch.run), boundary.on_give_up)
    return worker
