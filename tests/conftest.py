import gc
import time
from pathlib import Path

import pytest

from kibitz_cli.commands.serve import GC_THRESHOLD
from kibitz_runtime.broker import Broker
from kibitz_runtime.tasks import until_exit
from kibitz_storage.sql import Database
from tests.support.postgres_server import running_postgres
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack

DAY = 24 * 3600
BEFORE_MIDNIGHT_SECONDS = 45
"""Less than a shared stack's gateway waits for a silent sandbox."""


@pytest.fixture(scope="session")
async def redis_server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    await server.start()
    yield server
    server.kill()


@pytest.fixture
async def broker(redis_server):
    """A connection to an empty Redis."""
    async with Broker.at(redis_server.url) as broker:
        await broker.run("FLUSHALL")
        yield broker


@pytest.fixture(scope="session")
async def postgres_server():
    async with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
async def database_url(request, tmp_path, postgres_server):
    """An empty database. The test runs once with each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/kibitz.db"
    return await postgres_server.new_database()


@pytest.fixture
async def database(database_url, broker):
    """With its backlog's worker running."""
    async with (
        Database(database_url, broker) as database,
        until_exit(lambda stopping: database.backlog.worker.work(stopping, drain_seconds=0)),
    ):
        yield database


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol():
    """Budgets begin anew at midnight, UTC, so no test begins just before it."""
    if (left := DAY - time.time() % DAY) < BEFORE_MIDNIGHT_SECONDS:
        time.sleep(left)
    return (yield)


def pytest_configure():
    Stack.may_fork = True
    gc.set_threshold(GC_THRESHOLD)


def pytest_collection_finish():
    gc.freeze()  # the garbage collector can skip the modules, as it does in a service


def pytest_addoption(parser):
    parser.addoption(
        "--discord-openapi", type=Path, help="Check the end-to-end tests' requests against this OpenAPI file."
    )
    parser.addoption("--add-promises", action="store_true", help="Add what is new to tests/promises.")
