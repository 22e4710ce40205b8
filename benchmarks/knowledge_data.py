"""The knowledge benchmark's pages and questions, and a cache for what the models compute of them.

aws-documentation (siagholami) and MTRAG-UN (IBM) are read from checkouts. The files in knowledge_sets are
model-written: casual.txt rewords each aws-documentation question, line for line; languages.tsv translates
some; chat.txt is off-topic talk. Every other question, line or conversation is for tuning.
"""

import csv
import hashlib
import json
import random
import re
import sqlite3
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kibitz_agent.core.text.markup import plain
from kibitz_agent.knowledge.pages import SourcePage
from kibitz_agent.knowledge.query import CONTEXT_LENGTH, Query
from kibitz_agent.search.embedders import LocalEmbedder
from kibitz_agent.search.reranker import MOST_TOKENS, Reranker

SETS = Path(__file__).parent / "knowledge_sets"


@dataclass(frozen=True)
class Case:
    corpus: str
    query: Query
    paths: frozenset[str] = frozenset()
    """The pages that answer it."""


def lines(name):
    return (SETS / name).read_text("utf-8").splitlines()


def aws_rows(folder):
    """Each question, with the path of its page."""
    with (folder / "QA_true.csv").open(encoding="utf-8-sig") as file:
        return [(row["Question"].strip(), row["Document_True"].strip()) for row in csv.DictReader(file)]


def questions_to_time(folder):
    """All 200 differ, since the reranker remembers its scores."""
    questions = [question for question, _ in aws_rows(folder)] + lines("casual.txt")
    return random.Random(0).sample(questions, len(questions))


def read_aws(folder, half):
    """The guides that the questions are about, and the questions by their kind."""
    rows = aws_rows(folder)
    pages = [
        aws_page(guide, file)
        for guide in sorted({path.split("/")[0] for _, path in rows})
        for file in sorted((folder / "documents" / guide / "doc_source").glob("*.md"))
    ]
    wordings = {
        "as published": enumerate(question for question, _ in rows),
        "casual": enumerate(lines("casual.txt")),
        "misspelt": enumerate(misspelt(question) for question, _ in rows),
        "other languages": [
            (int(n), text) for n, text in (line.split("\t") for line in lines("languages.tsv"))
        ],
    }
    cases = {
        kind: [Case("aws", Query(text), frozenset({rows[n][1]})) for n, text in texts if n % 2 == half]
        for kind, texts in wordings.items()
    }
    return {"aws": pages}, cases


def aws_page(guide, file):
    markdown = file.read_text("utf-8", errors="replace")
    heading = re.match(r"\s*# (.*?)(?:<a name.*)?\n", markdown)
    title = plain(heading[1]).strip() if heading else file.name
    return SourcePage(path=f"{guide}/{file.name}", title=title, markdown=markdown)


def misspelt(question):
    """Two of its longer words lose a letter, double one or swap two."""
    chance, words = random.Random(question), question.split()
    long = [index for index, word in enumerate(words) if re.fullmatch(r"[A-Za-z]{5,}\W?", word)]
    for index in chance.sample(long, min(2, len(long))):
        word = words[index]
        at = chance.randrange(1, len(word.rstrip("?,.")) - 1)
        middle = chance.choice([word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]])
        words[index] = word[:at] + middle + word[at + 2 :]
    return " ".join(words).lower()


def read_mtrag(folder, half):
    """Each of the four collections holds the passages that any of its tasks refers to."""
    with (folder / "mtragun-human/generation_tasks/reference.jsonl").open(encoding="utf-8") as file:
        tasks = [*map(json.loads, file)]
    corpora, cases = {}, []
    for task in tasks:
        for each in task["contexts"]:
            page = SourcePage(path=each["document_id"], title=each.get("title") or "", markdown=each["text"])
            corpora.setdefault(task["Collection"], {})[page.path] = page
        is_answerable = task["answerability"][0] in ("ANSWERABLE", "PARTIAL")
        if is_answerable and zlib.crc32(task["conversation_id"].encode()) % 2 == half:
            *before, question = [turn["text"] for turn in task["input"] if turn["speaker"] == "user"]
            query = Query(question, before[-1][:CONTEXT_LENGTH] if before else "")
            cases.append(
                Case(task["Collection"], query, frozenset(c["document_id"] for c in task["contexts"]))
            )
    return {name: [*pages.values()] for name, pages in corpora.items()}, cases


def chat(cases, half, *, as_follow_up=False):
    """Off-topic talk in the corpora of the cases: by itself, or right after their questions."""
    chosen = random.Random(half).choices(cases, k=len(talk := lines("chat.txt")[half::2]))
    return [
        replace(case, query=Query(text, case.query.question if as_follow_up else ""), paths=frozenset())
        for text, case in zip(talk, chosen, strict=True)
    ]


class ResultCache:
    """Embedding aws-documentation takes a quarter of an hour, so a second run reads the vectors from here."""

    def __init__(self, file):
        self._db = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            "pragma journal_mode = wal; pragma synchronous = off;"
            "create table if not exists results (key primary key, value)"
        )

    async def get(self, model, text, compute):
        key = hashlib.sha256(f"{model}\n{text}".encode()).digest()
        if row := self._db.execute("select value from results where key = ?", (key,)).fetchone():
            return np.frombuffer(row[0], np.float32).tolist()
        value = await compute()
        self._db.execute("replace into results values (?, ?)", (key, np.array(value, np.float32).tobytes()))
        return value


class CachedEmbedder(LocalEmbedder):
    def __init__(self, name, cache):
        super().__init__(name)
        self._cache = cache

    async def documents(self, texts, payer=None):
        return [await self.query(text) for text in texts]

    async def query(self, text, payer=None):
        embed = super().query
        return await self._cache.get(self.name.removeprefix("local:"), text, lambda: embed(text))


class CachedReranker(Reranker):
    def __init__(self, config, cache):
        super().__init__(config.reranker, is_multilingual=config.multilingual, threads=1)
        self._cache = cache

    async def score(self, pairs):
        score, model = super().score, f"{self._name} {MOST_TOKENS}"
        return [
            (await self._cache.get(model, "\n".join(pair), lambda p=pair: score([p])))[0] for pair in pairs
        ]
