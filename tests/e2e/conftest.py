import pytest

from tests.support.club import Club
from tests.support.model_server import echo
from tests.support.openapi import violations
from tests.support.stack import open_stack

ROOMY = {
    "defaults": {"turns_per_minute": 1000, "memory": False},
    "discord": {"requests_per_second": 1000},
    "models": {"fast": ["test:quick"], "deep": ["test:strong"], "cross_tiers": False},
}


def check_requests(stack, request):
    if path := request.config.getoption("--discord-openapi"):
        assert violations(stack.discord.requests(), path) == []


@pytest.fixture(scope="session")
async def shared_stack(tmp_path_factory, request):
    extensions = [str(request.config.rootpath / "tests/e2e/extensions")]
    async with open_stack(
        tmp_path_factory.mktemp("stack"), config=ROOMY | {"extensions": extensions}
    ) as stack:
        await stack.start("gateway", "agent", "render")
        yield stack
        check_requests(stack, request)


@pytest.fixture
async def club(shared_stack):
    """A new server on a stack that keeps running. Tests that harm a service use `stack` instead."""
    shared_stack.model.script = echo
    shared_stack.model.requests.clear()
    yield Club(shared_stack)
    await shared_stack.idle()


@pytest.fixture
async def stack(tmp_path, request):
    """A stack of the test's own, whose services it starts."""
    async with open_stack(tmp_path, config=ROOMY) as stack:
        yield stack
        check_requests(stack, request)
