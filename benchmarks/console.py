"""The console's pages, and its memory, with a million turns in one server."""

import tempfile
import time
from pathlib import Path

import psutil
from sqlalchemy import BigInteger, case, func, insert, literal, select

from benchmarks.database import DAY, EXCHANGE, ROWS
from benchmarks.report import percentile, report
from kibitz_agent.features.console.tables import COUNTS, OUTCOMES
from kibitz_agent.features.helpdesk.records import CASES
from kibitz_agent.features.safety.history import MODERATION_EVENTS
from kibitz_agent.history.old_turns import TURNS
from kibitz_agent.knowledge.library import PAGES
from kibitz_contracts.knowledge import ListSources
from kibitz_contracts.snowflakes import snowflake_at
from kibitz_sandbox.permissions import Permission
from kibitz_storage.budgets.usage import SERVER_USAGE
from kibitz_storage.sql import Database
from kibitz_storage.sql.votes import VOTES
from tests.support.console import ConsoleClub, console_stack
from tests.support.helpdesk import HANDBOOK
from tests.support.postgres_server import running_postgres

DAYS, CHANNELS, MEMBERS, KNOWLEDGE_PAGES, LOADS = 80, 100, 5000, 3000, 5
AT_ONCE = 50_000
QUESTIONS_PER_VOTE, QUESTIONS_PER_CASE, QUESTIONS_PER_EVENT = 20, 100, 100
OWNERS = {name: OUTCOMES.c[name] for name in ("message_id", "member_id", "channel_id", "guild_id", "at")}


def copy(table, values, *, where=True, group_by=()):
    """Fills a table from another, inside the database."""
    columns = (
        each if hasattr(each, "label") else literal(each, table.c[name].type) for name, each in values.items()
    )
    return insert(table).from_select([*values], select(*columns).where(where).group_by(*group_by))


def questions(club, channel_ids, start, first):
    """One in 25 questions gets no answer. The last channel has one question in 100,000."""
    numbers = select(literal(first, BigInteger).label("n")).cte(recursive=True)
    numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < first + AT_ONCE - 1))
    n, step = numbers.c.n, DAYS * DAY / ROWS
    busy = case(
        dict(enumerate(literal(each, BigInteger) for each in channel_ids[:-1])), value=n % (CHANNELS - 1)
    )
    channel_id = case((n % 100_000 == 0, literal(channel_ids[-1], BigInteger)), else_=busy)
    id_step = (snowflake_at(start + DAYS * DAY) - snowflake_at(start)) // ROWS
    yield copy(
        OUTCOMES,
        {
            "message_id": snowflake_at(start) + n * id_step,
            "member_id": n % MEMBERS + 1,
            "channel_id": channel_id.label(None),
            "audience_id": channel_id.label(None),
            "guild_id": club.guild.id,
            "at": literal(start) + n * literal(step),
            "outcome": case((n % 25 == 1, "rate_limit"), else_="answered"),
            "first_words_ms": 400 + n % 30 * 100,
            "tokens": 2000,
            "microdollars": 3000,
            "details": {"steps": [{"name": "fetch_history", "start_ms": 10, "ms": 100}] * 7},
        },
    )
    is_new = OUTCOMES.c.message_id >= snowflake_at(start) + first * id_step
    yield copy(TURNS, OWNERS | {"exchange": EXCHANGE.model_dump_json(), "notes": {}}, where=is_new)


def statements(club, channel_ids, source_id):
    saved, start = OUTCOMES.c, time.time() - (DAYS + 1) * DAY
    for first in range(0, ROWS, AT_ONCE):
        yield from questions(club, channel_ids, start, first)
    vote = {"answer_id": 1, "value": case((saved.member_id % 100 == 0, -1), else_=1)}
    yield copy(VOTES, OWNERS | vote, where=saved.member_id % QUESTIONS_PER_VOTE == 0)
    state = case((saved.member_id % 1000 == 0, "waiting"), else_="solved")
    post = {"parent_id": club.forum.id, "title": "Help", "state": state, "answers": 1, "had_staff": False}
    yield copy(CASES, OWNERS | post, where=saved.member_id % QUESTIONS_PER_CASE == 0)
    event = {
        "id": saved.message_id.cast(MODERATION_EVENTS.c.id.type),
        "type": "report",
        "summary": "A report.",
        "audience_id": saved.audience_id,
    }
    yield copy(MODERATION_EVENTS, OWNERS | event, where=saved.member_id % QUESTIONS_PER_EVENT == 0)
    page = {"source_id": source_id, "path": event["id"], "guild_id": club.guild.id, "changed_at": saved.at}
    content = {"digest": "", "passages": 8, "title": "A page", "markdown": "Some words. " * 500}
    yield copy(PAGES, page | content, where=saved.at < start + KNOWLEDGE_PAGES * DAYS * DAY / ROWS)

    day = (func.floor(saved.at / DAY) * DAY).label("day")
    keys = {"guild_id": saved.guild_id, "at": day, "is_answered": (saved.outcome == "answered").label("good")}
    counts = keys | {"first_words_ms": saved.first_words_ms, "questions": func.count()}
    yield copy(COUNTS, counts, group_by=(saved.guild_id, "day", "good", saved.first_words_ms))
    sums = {name: func.sum(saved[name]) for name in ("tokens", "microdollars")}
    yield copy(SERVER_USAGE, {"guild_id": saved.guild_id, "at": day} | sums, group_by=(saved.guild_id, "day"))


async def fill(club, channel_ids, source_id, postgres):
    """Returns the id of an old question. The agent is stopped meanwhile, since SQLite has one writer."""
    await club.stack.agent.terminate()
    async with Database(club.stack.database_url, club.stack.broker) as database, database.begin() as sql:
        for statement in statements(club, channel_ids, source_id):
            await sql.execute(statement)
        assert await sql.scalar(select(func.count()).select_from(TURNS)) == ROWS
        turn_id = await sql.scalar(select(func.min(VOTES.c.message_id)))
    if postgres:
        await postgres.execute("VACUUM ANALYZE")  # as autovacuum would have by now
    await club.stack.agent.start()
    return turn_id


def cpu_ms(processes):
    return 1000 * sum(sum(process.cpu_times()[:2]) for process in processes)


async def measure(kind, folder, postgres=None):
    database_url = postgres and postgres.url()
    async with console_stack(folder, database_url=database_url, recheck_seconds=30) as stack:
        club = ConsoleClub(stack)
        channels = [club.guild.add_channel(f"room-{number}") for number in range(CHANNELS)]
        channels[-1].overwrite(club.ben, allow=Permission.MANAGE_MESSAGES)
        await club.learn(HANDBOOK)
        owner, quiet_mod = (
            await club.sign_in(club.discord.owner),
            await club.sign_in(club.ben, where=channels[-1]),
        )
        (source,) = (await club.operator.call(ListSources())).sources
        turn_id = await fill(club, [channel.id for channel in channels], source.id, postgres)
        pages = {
            "Overview": (owner, "/"),
            "Overview, 90 days": (owner, "/?days=90"),
            "Answers": (owner, "/answers"),
            "Answers, a quiet channel": (owner, f"/answers?channel={channels[-1].id}"),
            "Answers, for its mod": (quiet_mod, "/answers"),
            "Answers, voted down": (owner, "/answers?vote=down"),
            "Answers, unanswered": (owner, "/answers?outcome=unanswered"),
            "Answers, no match": (owner, f"/answers?outcome=unanswered&vote=up&channel={channels[-1].id}"),
            "Answers, no match in any channel": (owner, "/answers?outcome=unanswered&vote=up"),
            "Answers, answered in a quiet channel": (
                owner,
                f"/answers?outcome=answered&channel={channels[-1].id}",
            ),
            "One answer": (owner, f"/answers/{turn_id}"),
            "A source": (owner, f"/knowledge/{source.id}"),
            "One page": (owner, f"/knowledge/{source.id}/page?path={HANDBOOK.name}"),
        }
        others = "knowledge helpdesk settings access moderation moderation/audit operator operator/servers"
        pages |= {path: (owner, f"/{path}") for path in others.split()}
        console, agent = (psutil.Process(service.popen.pid) for service in (stack.console, stack.agent))
        for name, (visitor, path) in pages.items():
            await visitor.read(path)
            before = cpu_ms((console, agent))
            times = [(await visitor.get(path)).elapsed.total_seconds() * 1000 for _ in range(LOADS)]
            cpu = (cpu_ms((console, agent)) - before) / LOADS
            report(
                f"{kind}: {name}, p50", percentile(times, 50), "ms", most=200, beside=f"{cpu:.0f} ms of CPU"
            )
        report(f"{kind}: the console's memory", console.memory_info().rss / 1e6, "MB", most=100)


async def run():
    """The CPU is the console's and the agent's. It includes SQLite, but not Redis or PostgreSQL."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # the store may still be writing
        await measure("SQLite", Path(folder))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        async with running_postgres() as server:
            await measure("PostgreSQL", Path(folder), server)
