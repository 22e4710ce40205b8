import time
from pathlib import Path

import pytest

from kibitz_runtime.broker import Broker
from tests.support.redis_server import RedisServer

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


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol():
    """Budgets begin anew at midnight, UTC, so no test begins just before it."""
    if (left := DAY - time.time() % DAY) < BEFORE_MIDNIGHT_SECONDS:
        time.sleep(left)
    return (yield)


def pytest_addoption(parser):
    parser.addoption(
        "--discord-openapi", type=Path, help="Check the end-to-end tests' requests against this OpenAPI file."
    )
    parser.addoption("--add-promises", action="store_true", help="Add what is new to tests/promises.")
