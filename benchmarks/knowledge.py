"""What a search of the knowledge finds, beside plain BM25, and first words and memory over 3,000 pages.

AWS_DOCS is a checkout of siagholami/aws-documentation, and MTRAG one of IBM/mt-rag-benchmark.
KNOWLEDGE_CACHE names a file that keeps vectors and scores between runs. HALF=tuning scores the other half.
"""

import asyncio
import math
import os
import re
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import psutil

from benchmarks import knowledge_data as data
from benchmarks.harness import LATENCY, WORDS, add_askers, answer_to
from benchmarks.report import percentile, report
from kibitz import Scope
from kibitz_agent.knowledge.index import KnowledgeIndex, as_memories
from kibitz_agent.knowledge.relevance import MOST_PASSAGES
from kibitz_agent.knowledge.retriever import Retriever
from kibitz_agent.providers.tokens import text_tokens
from kibitz_agent.search.embedded import EmbeddedCollections
from kibitz_agent.search.hybrid import HybridStore
from kibitz_agent.search.passages import passages_of
from kibitz_agent.search.queued import QueuedStore
from kibitz_contracts.memory import Source
from kibitz_contracts.servers import Change
from kibitz_runtime.config.memory import MemoryConfig
from kibitz_sandbox.settings import RateLimits
from kibitz_storage.servers import Servers
from tests.support.processes import eventually
from tests.support.stack import open_stack

PAGES, RUNS, ASKED = 3000, 5, 20
SOURCE = 1 << 60
DEFAULTS = MemoryConfig()


class PlainBm25:
    """The baseline: paragraphs, lower-case words, and the last message alone."""

    def __init__(self, pages):
        self._paths, self._lengths, self._postings = [], [], defaultdict(list)
        for page in pages:
            for passage in passages_of(page.markdown):
                words = re.findall(r"\w+", passage.lower())
                for word, count in Counter(words).items():
                    self._postings[word].append((len(self._paths), count))
                self._paths.append(page.path)
                self._lengths.append(len(words))
        self._average = statistics.fmean(self._lengths)

    def search(self, question):
        scores = Counter()
        for word in set(re.findall(r"\w+", question.lower())):
            postings = self._postings[word]
            rarity = math.log(1 + (len(self._paths) - len(postings) + 0.5) / (len(postings) + 0.5))
            for index, count in postings:
                norm = 1.2 * (0.25 + 0.75 * self._lengths[index] / self._average)
                scores[index] += rarity * count / (count + norm)
        return [self._paths[index] for index, _ in scores.most_common(MOST_PASSAGES)]


class Quality:
    def __init__(self, retriever, guild_ids, corpora):
        self._retriever, self._guild_ids = retriever, guild_ids
        self._baselines = {name: PlainBm25(pages) for name, pages in corpora.items()}
        self.tokens = []

    async def measure(self, what, cases, score, **target):
        """`score` is given a case, and the pages of the passages that it got."""
        ours, baseline = [], []
        for case in cases:
            results = await self._retriever.search(
                self._guild_ids[case.corpus], frozenset({SOURCE}), case.query
            )
            assert results.status != "down"
            passages = [hit.section for hit in results.passages]
            self.tokens += [sum(text_tokens(each.label + each.text) for each in passages)] if passages else []
            ours.append(score(case, [each.location.path for each in passages]))
            baseline.append(score(case, self._baselines[case.corpus].search(case.query.question)))
        beside = f"plain BM25 {100 * statistics.fmean(baseline):.0f}; {len(cases)} questions"
        report(what, 100 * statistics.fmean(ours), "%", beside=beside, **target)


def recall(case, paths):
    return len(case.paths & set(paths)) / len(case.paths)


def is_first(case, paths):
    return bool(case.paths & set(paths[:1]))


def has_passages(case, paths):
    return bool(paths)


async def measure_quality(quality, aws, mtrag, half):
    for kind, cases in aws.items():
        target = {"least": 90} if kind == "as published" else {}
        await quality.measure(f"aws, {kind}: page among six", cases, recall, **target)
        await quality.measure(f"aws, {kind}: page first", cases, is_first)
        await quality.measure(f"aws, {kind}: gets passages", cases, has_passages)
    if mtrag:
        await quality.measure("MTRAG-UN: recall@6", mtrag, recall)
        await quality.measure("MTRAG-UN: gets passages", mtrag, has_passages)
    for name, cases in {"aws": aws.get("as published"), "MTRAG-UN": mtrag}.items():
        for how, as_follow_up in {"": False, " after a question": True}.items() if cases else ():
            talk = data.chat(cases, half, as_follow_up=as_follow_up)
            await quality.measure(f"{name}: off-topic chat{how} gets passages", talk, has_passages, most=10)
    beside = f"median {statistics.median(quality.tokens):.0f}"
    report("Most tokens of passages in a prompt", max(quality.tokens), "", most=4000, beside=beside)


async def fill(store, guild_id, pages):
    for start in range(0, len(pages), 200):
        memories = [
            each for page in pages[start : start + 200] for each in as_memories(guild_id, SOURCE, page, 0)
        ]
        await store.add(Scope(space_id=guild_id), memories)


def copies(pages, count):
    return [page.model_copy(update={"path": f"copy/{page.path}"}) for page in pages[:count]]


async def first_words(stack, askers, questions):
    measured = []
    for asker, text in zip(askers, questions, strict=False):
        start, question = time.monotonic(), stack.discord.say(*asker, f"{stack.discord.bot.mention} {text}")
        answer = await eventually(lambda question=question: answer_to(question), timeout=60)
        measured.append((answer.revisions[0].time - start) * 1000)
    return measured


async def compare_first_words(stack, askers, others, questions):
    """One run's p50, that of a server without knowledge, and how many prompts had passages."""
    without = percentile(await first_words(stack, others, questions), 50)
    stack.model.requests.clear()
    measured = percentile(await first_words(stack, askers, questions), 50)
    return measured, without, sum("<documents>" in str(body["messages"]) for body in stack.model.requests)


async def measure_first_words(stack, askers, questions):
    """Each run has its own questions and channels. A channel's first question waits for its history."""
    others, runs = add_askers(stack, RUNS * ASKED, channels=RUNS * ASKED), defaultdict(list)
    await first_words(stack, askers[-3:], data.lines("chat.txt"))  # the models load
    unasked = iter(questions)
    for run in range(RUNS):
        for what in ("a first question", "a follow-up"):
            asked = [*islice(unasked, ASKED)]
            runs[what].append(await compare_first_words(stack, askers[run::RUNS], others[run::RUNS], asked))
    for what, each in runs.items():
        measured, without, served = statistics.median_low(each)
        beside = f"{min(each)[0]:.0f} to {max(each)[0]:.0f}; no knowledge {without:.0f}; "
        beside += f"{served} of {ASKED} with passages"
        report(f"First words over {PAGES:,} pages, {what}, p50", measured, "ms", most=250, beside=beside)
    return others


async def measure_speed(stack, askers, pages, questions):
    async with stack.broker.transaction() as tx:
        source = {("knowledge", SOURCE): Source(name="docs", passages=1).model_dump(mode="json")}
        Servers(stack.broker).change(tx, askers[0][1].guild.id, source, Change(member_id=0, at=0, summary=""))
    index = KnowledgeIndex(QueuedStore(stack.broker, remembers=False), stack.broker, lambda: asyncio.sleep(0))
    await index.replace_pages(1, SOURCE + 1, pages[:1])  # so that the agent opens the store
    await stack.start("gateway", "agent")
    stack.model.script = lambda body: [WORDS[0], 0.1, "".join(WORDS[1:])]
    others = await measure_first_words(stack, askers, questions)
    agent = psutil.Process(stack.agent.popen.pid)
    own, store = agent.memory_info().rss / 1e6, sum(each.memory_info().rss for each in agent.children()) / 1e6
    mapped = sum(getattr(each.memory_info(), "shared", 0) for each in agent.children()) / 1e6
    beside = f"of which the store's process {store:.0f}, with {mapped:.0f} of mapped files"
    report("Memory of the agent with search and reranking", own + store, "MB", most=550, beside=beside)

    adding = asyncio.create_task(seconds_to_index(index, pages))
    meanwhile = await first_words(stack, others[:ASKED], questions)
    report(f"Time until {PAGES:,} pages can be searched by words", await adding, "s", most=120)
    report("First words in another server meanwhile, p50", percentile(meanwhile, 50), "ms")


async def seconds_to_index(index, pages):
    began = time.monotonic()
    for start in range(0, len(pages), 32):
        await index.replace_pages(2, SOURCE + 2, pages[start : start + 32])

    async def is_done():
        return not await index.waiting(SOURCE + 2)

    await eventually(is_done, timeout=900)
    return time.monotonic() - began


async def run():
    aws_folder, mtrag_folder = (os.environ.get(name) for name in ("AWS_DOCS", "MTRAG"))
    if not (aws_folder or mtrag_folder):
        print("Set AWS_DOCS or MTRAG to a checkout of the data. docs/performance.md says how.")
        return
    half = int(os.environ.get("HALF") != "tuning")
    corpora, aws = data.read_aws(Path(aws_folder), half) if aws_folder else ({}, {})
    more, mtrag = data.read_mtrag(Path(mtrag_folder), half) if mtrag_folder else ({}, [])
    corpora |= more
    config = {
        "defaults": {"turns_per_minute": 10_000, "memory": False},
        "budgets": {"bot": {"daily_tokens": 10**10}},
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:  # the store may still be writing
        cache = data.ResultCache(os.environ.get("KNOWLEDGE_CACHE") or Path(name) / "cache")
        await (embedder := data.CachedEmbedder(DEFAULTS.embedding, cache)).load()
        async with open_stack(Path(name), config=config, latency=LATENCY, rate_limits=RateLimits()) as stack:
            askers = add_askers(stack, RUNS * ASKED + 3, channels=RUNS * ASKED + 3)
            guild_ids = {name: number for number, name in enumerate(corpora, 10)} | {
                "aws": askers[0][1].guild.id
            }
            async with EmbeddedCollections(stack.folder / "data/store") as collections:
                queued = QueuedStore(stack.broker, remembers=False)
                queued.local = store = HybridStore(collections, embedder, floor=DEFAULTS.floor)
                for corpus, pages in corpora.items():
                    await fill(store, guild_ids[corpus], pages)
                reranker = data.CachedReranker(DEFAULTS, cache)
                assert await reranker.load()
                retriever = Retriever(queued, reranker, lambda: embedder, seconds=60)
                await measure_quality(Quality(retriever, guild_ids, corpora), aws, mtrag, half)
                if not aws:
                    return
                await fill(
                    store, guild_ids["aws"], extra := copies(corpora["aws"], PAGES - len(corpora["aws"]))
                )
            questions = data.questions_to_time(Path(aws_folder))
            await measure_speed(stack, askers, corpora["aws"] + extra, questions)
