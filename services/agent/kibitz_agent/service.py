"""Builds the agent and runs it."""

import asyncio
from functools import partial

import httpx

from kibitz import Hub
from kibitz.loading import load_extensions, run_tasks
from kibitz.loop import LoopLimits
from kibitz_agent.builtin.choice import add_built_in
from kibitz_agent.commands.access import AccessCommands
from kibitz_agent.commands.chat import ChatCommands
from kibitz_agent.commands.config import ConfigCommands
from kibitz_agent.commands.dispatch import Dispatch
from kibitz_agent.commands.knowledge import KnowledgeCommands
from kibitz_agent.commands.memories import MemoryCommands
from kibitz_agent.commands.moderation import ModerationCommands
from kibitz_agent.commands.privacy import PrivacyCommands
from kibitz_agent.commands.providers import ProviderCommands
from kibitz_agent.commands.reading import ReadingCommands
from kibitz_agent.commands.tools import ToolCommands
from kibitz_agent.files import FileReader
from kibitz_agent.history.attachments import DOWNLOAD_SECONDS, Attachments
from kibitz_agent.history.conversation import Conversation
from kibitz_agent.history.log import TurnLog
from kibitz_agent.hub.confirmations import Confirmations
from kibitz_agent.hub.host import Hosts
from kibitz_agent.hub.posts import Posts
from kibitz_agent.memory.memories import Memories
from kibitz_agent.presence.worker import presence_worker
from kibitz_agent.providers import Providers
from kibitz_agent.rendering import Renderer
from kibitz_agent.speech import Listen, Speak
from kibitz_agent.voice.commands import VoiceCommands
from kibitz_agent.voice.talk import Talk
from kibitz_agent.watch.gauges import Gauges
from kibitz_agent.watch.lookout import Lookout
from kibitz_agent.workflow.chat import Chat
from kibitz_agent.workflow.edge import TURN_SECONDS, Edge
from kibitz_agent.workflow.fetch_history import FetchHistory
from kibitz_agent.workflow.interruptions import Interruptions
from kibitz_agent.workflow.render import Render
from kibitz_agent.workflow.run import Steps, run_turn
from kibitz_agent.workflow.send import Send
from kibitz_contracts.jobs import Autocomplete, Command, Deleted, Edited, Question, StopAll
from kibitz_contracts.memory import Gone
from kibitz_contracts.operations import AskStanding
from kibitz_runtime.alerts import keep_watch
from kibitz_runtime.attributions import Attributions
from kibitz_runtime.blobs import Blobs
from kibitz_runtime.broker import Broker
from kibitz_runtime.calls import Calls
from kibitz_runtime.config import Config, Environment
from kibitz_runtime.manifests import offer_manifest
from kibitz_runtime.outbox import Outbox
from kibitz_runtime.queue import Queue, Worker
from kibitz_runtime.servers import Servers
from kibitz_runtime.service import Lifecycle
from kibitz_runtime.tasks import in_background
from kibitz_runtime.turns import CONTROL, Turns

CONTROL_SLOTS = 50


async def run(config: Config, environment: Environment, lifecycle: Lifecycle) -> None:
    limits, hub = config.limits, Hub()
    async with (
        Broker.at(environment.broker_url) as broker,
        httpx.AsyncClient(timeout=DOWNLOAD_SECONDS, follow_redirects=True) as http,
        FileReader() as reader,
    ):
        servers, outbox, blobs = Servers(broker), Outbox(broker), Blobs(broker, limits)
        turns, log, renderer = Turns(broker, limits), TurnLog(broker, limits), Renderer(broker, blobs, limits)
        providers = Providers(config, broker, model=environment.model, extra=hub.providers)
        memory = Memories(config, environment, broker, hub, providers, servers, http)
        attachments = Attachments(http, reader, blobs, broker, limits)
        conversation = Conversation(log, attachments, limits)
        posts = Posts(outbox, blobs, limits)
        confirmations = Confirmations(broker, posts)
        loop_limits = LoopLimits(limits.tool_rounds, limits.tool_seconds, limits.tool_characters)
        hosts = Hosts(
            hub, providers, conversation, log, posts, confirmations, renderer, blobs, loop_limits, memory
        )

        chat, render = Chat(providers, hub, hosts, renderer, outbox), Render(renderer, providers)
        calls = Calls(broker)
        steps = Steps(
            fetch_history=FetchHistory(conversation, memory.prompting, hub, hosts),
            chat=chat,
            talk=Talk(chat, render, calls, outbox),
            listen=Listen(http, broker, outbox, limits),
            speak=Speak(broker, outbox),
            render=render,
            send=Send(outbox, log, memory.remembering, blobs),
        )
        edge, interruptions = Edge(servers, outbox, config), Interruptions(turns, outbox, log, memory)
        dispatch = Dispatch(hub, hosts, edge, steps.render, steps.send)

        ChatCommands(steps, turns, interruptions, log, memory.erasure).setup(hub)
        ConfigCommands(servers, config.defaults, providers).setup(hub)
        AccessCommands(servers).setup(hub)
        moderation = ModerationCommands(servers, turns, interruptions, Attributions(broker))
        moderation.setup(hub)
        ProviderCommands(providers, servers).setup(hub)
        ToolCommands(servers, confirmations).setup(hub)
        ReadingCommands(blobs, steps.send).setup(hub)
        PrivacyCommands(memory, interruptions, steps.send, turns, blobs, broker).setup(hub)
        KnowledgeCommands(memory.knowledge, servers, outbox, attachments, reader, config).setup(hub)
        MemoryCommands(memory, Attributions(broker), servers, steps.send).setup(hub)
        add_built_in(hub, config.tools, limits, reader)
        VoiceCommands(calls, broker).setup(hub)
        presence = presence_worker(config, broker, servers, hosts, edge)
        await load_extensions(hub, config.extensions)

        turn_worker = Worker(turns.queue, slots=config.workers.turns, timeout=2 * TURN_SECONDS)
        turn_worker.on(Question, edge.around(partial(run_turn, steps=steps)), edge.last_words)
        turn_worker.on(Command, edge.around(dispatch.run), edge.last_words)
        control_worker = Worker(Queue(broker, CONTROL), slots=CONTROL_SLOTS, timeout=2 * TURN_SECONDS)
        control_worker.on(Command, edge.around(dispatch.run), edge.last_words)
        control_worker.on(Autocomplete, dispatch.suggest)
        control_worker.on(StopAll, moderation.on_stop_all)
        lookout = Lookout(providers)
        control_worker.on(AskStanding, lookout.standing)
        control_worker.on(Edited, interruptions.on_edited)
        control_worker.on(Deleted, interruptions.on_deleted)
        control_worker.on(Gone, interruptions.on_gone)

        async with (
            providers,
            memory.running(),
            in_background(Gauges(broker, providers.ledger).keep_fresh()),
            in_background(keep_watch(broker, environment.webhook_url, lookout.trouble)),
            in_background(servers.follow(), run_tasks(hub), offer_manifest(broker, dispatch.manifest())),
        ):
            lifecycle.ready_when(redis=broker.is_up)
            await asyncio.gather(
                turn_worker.work(lifecycle.stopping, drain_seconds=config.workers.drain_seconds),
                control_worker.work(lifecycle.stopping, drain_seconds=config.workers.drain_seconds),
                presence.work(lifecycle.stopping, drain_seconds=config.workers.drain_seconds),
            )
