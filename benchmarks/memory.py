"""First words over 20,000 memories, the agent's memory with embeddings, and how much recall finds.

The last needs CONVERSATIONS, a file in the form of LoCoMo's locomo10.json, or REALTALK, a checkout of
danny911kr/REALTALK. Of LoCoMo it scores the held-out half, or with HALF=tuning the other.
"""

import functools
import json
import os
import random
import re
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks.harness import LATENCY, WORDS, add_askers, answer_to
from benchmarks.report import percentile, report
from kibitz import Memory, Scope
from kibitz_agent.features.memory.prompt import EARLIER
from kibitz_agent.search.collections import VectorQuery, Vectors
from kibitz_agent.search.embedded import EmbeddedCollections
from kibitz_agent.search.embedders import LocalEmbedder
from kibitz_agent.search.filters import filter_of
from kibitz_agent.search.hybrid import HybridStore
from kibitz_agent.search.queued import QueuedStore
from kibitz_agent.search.words import query_terms
from kibitz_contracts.servers import Change
from kibitz_runtime.config.memory import MemoryConfig
from kibitz_sandbox.settings import RateLimits
from kibitz_storage.servers import Servers
from tests.support.processes import eventually
from tests.support.stack import open_stack

MEMORIES, RUNS = 20_000, 5
DEFAULTS = MemoryConfig()
WHO = ("I", "My sister", "Our coach", "A friend of mine", "My neighbour")
DID = ("bought", "lost", "painted", "repaired", "borrowed", "sold", "found", "photographed")
WHAT = ("a bicycle", "an old clock", "a chess set", "a tent", "a violin", "a kayak", "a telescope")
WHERE = ("in Lisbon", "at the market", "last winter", "near the station", "on holiday")
ADVERSARIAL = 5
"""LoCoMo's category of questions that the conversation does not answer."""


class CachedEmbedder(LocalEmbedder):
    """Filling the store is not what is measured, so a sentence that comes again is embedded once."""

    async def load(self):
        await super().load()
        self._encode = functools.cache(self._encode)


@asynccontextmanager
async def store_in(folder):
    embedder = CachedEmbedder(DEFAULTS.embedding)
    await embedder.load()
    async with EmbeddedCollections(folder) as collections:
        yield HybridStore(collections, embedder, floor=DEFAULTS.floor), collections


async def fill(stack, askers):
    """All in one server's public channels, so that every search goes through all of them."""
    chance, guild_id = random.Random(1), askers[0][1].guild.id
    memories = [
        Memory(
            id=str(number),
            text=" ".join(map(chance.choice, (WHO, DID, WHAT, WHERE))) + ".",
            at=time.time() - number * 60,
            space_id=guild_id,
            channel_id=channel.id,
            audience_id=channel.id,
            member_ids=(member.id,),
            source_ids=(channel.id + number + 1,),
            position=number // len(askers) + 1,
        )
        for number, (member, channel) in zip(range(MEMORIES), askers * MEMORIES, strict=False)
    ]
    async with store_in(stack.folder / "data/store") as (store, _):
        for start in range(0, MEMORIES, 2000):
            await store.add(Scope(space_id=guild_id), memories[start : start + 2000])
    await QueuedStore(stack.broker, remembers=True).add(Scope(space_id=guild_id), memories[:1])


def cpu_ms(stack):
    agent = psutil.Process(stack.agent.popen.pid)
    return 1000 * sum(sum(process.cpu_times()[:2]) for process in (agent, *agent.children()))


async def ask_each(stack, askers):
    """The p50 of milliseconds to first words, and the agent's and the store's CPU for one turn."""
    chance, measured, cpu_before = random.Random(2), [], cpu_ms(stack)
    for asker in askers:
        text = f"Who {chance.choice(DID)} {chance.choice(WHAT)}, and where was that?"
        start, question = time.monotonic(), stack.discord.say(*asker, f"{stack.discord.bot.mention} {text}")
        answer = await eventually(lambda question=question: answer_to(question))
        measured.append((answer.revisions[0].time - start) * 1000)
    return percentile(measured, 50), (cpu_ms(stack) - cpu_before) / len(askers)


async def first_words(stack, askers):
    """The baseline is a server that has its memory switched off."""
    stack.model.script = lambda body: [WORDS[0], 0.1, "".join(WORDS[1:])]
    plain = add_askers(stack, 20, channels=20)
    guild_id = plain[0][1].guild.id
    async with stack.broker.transaction() as tx:
        off, entry = {("settings", guild_id, "memory"): False}, Change(member_id=0, at=0, summary="")
        Servers(stack.broker).change(tx, guild_id, off, entry)
    await ask_each(stack, askers + plain)  # the channels become known
    stack.model.requests.clear()
    runs = [(await ask_each(stack, askers), await ask_each(stack, plain)) for _ in range(RUNS)]
    recalling = sum(EARLIER in body["messages"][-1]["content"] for body in stack.model.requests)
    assert recalling == RUNS * len(askers), "a turn went on without memories"
    (measured, cpu), (without, cpu_without) = statistics.median_low(runs)
    beside = f"{min(runs)[0][0]:.0f} to {max(runs)[0][0]:.0f}; memory off {without:.0f}"
    report(f"First words over {MEMORIES:,} memories, p50", measured, "ms", most=55, beside=beside)
    report(
        "CPU of the agent and the store for such a turn", cpu, "ms", beside=f"memory off {cpu_without:.0f}"
    )


def resident(stack):
    agent = psutil.Process(stack.agent.popen.pid)
    own, store = (
        agent.memory_info().rss / 1e6,
        sum(child.memory_info().rss for child in agent.children()) / 1e6,
    )
    beside = f"of which the store's process {store:.0f}"
    report("Memory of the agent with embeddings, resident", own + store, "MB", most=450, beside=beside)


def memories_of(conversation, space_id):
    """Each turn by its id, with its speaker and its session's date. Pictures' captions are left out."""
    sessions = sorted(
        (key for key in conversation if re.fullmatch(r"session_\d+", key)), key=lambda key: int(key[8:])
    )
    turns = [(turn, conversation[f"{key}_date_time"]) for key in sessions for turn in conversation[key]]
    return [
        Memory(
            id=turn["dia_id"],
            text=turn["text"] if "text" in turn else turn["clean_text"],
            speaker=turn["speaker"],
            at=time_of(date),
            space_id=space_id,
            channel_id=space_id,
            audience_id=space_id,
            position=position,
        )
        for position, (turn, date) in enumerate(turns, 1)
    ]


def time_of(date):
    """In LoCoMo's form or in REALTALK's."""
    form = "%I:%M %p on %d %B, %Y" if " on " in date else "%d.%m.%Y, %H:%M:%S"
    return datetime.strptime(date, form).replace(tzinfo=UTC).timestamp()


def read_locomo(path):
    """The ranking's weights were chosen on the first, third, fifth ... conversation."""
    samples = json.loads(path.read_bytes())[int(os.environ.get("HALF") != "tuning") :: 2]
    return [(memories_of(sample["conversation"], n), sample["qa"]) for n, sample in enumerate(samples, 1)]


def read_realtalk(folder):
    chats = [json.loads(file.read_bytes()) for file in sorted(folder.glob("data/Chat_*.json"))]
    return [(memories_of(chat, n), chat["qa"]) for n, chat in enumerate(chats, 1)]


def read_samples(variable, read, what):
    if not (path := os.environ.get(variable)):
        print(f"For recall@10, set {variable} to {what}.")
        return []
    try:
        return read(Path(path).expanduser()) or sys.exit(f"{variable} should be {what}.")
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{variable} should be {what}: {error!r}")


async def by_words_alone(collections, scope, question):
    """The baseline: the store's own BM25, which also knows each message's speaker and month."""
    (name,), where = await collections.names(), filter_of(scope)
    query = VectorQuery(Vectors([], *query_terms(question, with_names=False)), where, where, 10)
    return [Memory.model_validate_json(row) for row, _ in await collections.nearest(name, query)]


async def recall(what, samples, folder, **target):
    """The share of a question's evidence among the first ten memories, averaged over the questions."""
    ours, baseline = [], []
    async with store_in(folder) as (store, collections):
        for memories, questions in samples:
            scope = Scope(space_id=memories[0].space_id)
            await store.add(scope, memories)
            for question in questions:
                evidence = set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
                if evidence and question.get("category") != ADVERSARIAL:
                    text = question["question"]
                    ours.append(share_of(evidence, await store.search(scope, text, 10)))
                    baseline.append(share_of(evidence, await by_words_alone(collections, scope, text)))
    error = statistics.stdev(ours) / len(ours) ** 0.5
    beside = (
        f"BM25 alone {100 * statistics.fmean(baseline):.1f}; "
        f"{len(ours):,} questions; standard error {100 * error:.1f}"
    )
    report(f"Evidence recall@10, {what}", 100 * statistics.fmean(ours), "%", beside=beside, **target)


def share_of(evidence, found):
    return len(evidence & {memory.id for memory in found}) / len(evidence)


async def run():
    locomo = read_samples("CONVERSATIONS", read_locomo, "a file in the form of LoCoMo's locomo10.json")
    realtalk = read_samples("REALTALK", read_realtalk, "a checkout of danny911kr/REALTALK")
    config = {"defaults": {"turns_per_minute": 10_000}, "budgets": {"bot": {"daily_tokens": 10**10}}}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:  # the store may still be writing
        folder = Path(name)
        async with open_stack(folder, config=config, latency=LATENCY, rate_limits=RateLimits()) as stack:
            askers = add_askers(stack, 20, channels=20)
            await fill(stack, askers)
            await stack.start("gateway", "agent")
            await first_words(stack, askers)
            resident(stack)
        if locomo:
            await recall("half of LoCoMo", locomo, folder / "locomo", least=72)
        if realtalk:
            await recall("REALTALK", realtalk, folder / "realtalk")
