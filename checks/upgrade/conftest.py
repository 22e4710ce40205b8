import pytest

from checks.upgrade.deployment import Deployment
from tests.support.postgres_server import running_postgres
from tests.support.release_1 import extract
from tests.support.stack import open_stack


@pytest.fixture(scope="session")
def release_1(tmp_path_factory):
    return extract(tmp_path_factory.mktemp("release-1"))


@pytest.fixture(scope="session")
async def postgres():
    async with running_postgres() as server:
        yield server


@pytest.fixture
async def deployment(tmp_path, release_1, postgres):
    """Release 1, running. Its User-Agent has no address, which Discord may refuse and the sandbox would."""
    async with open_stack(tmp_path, checks_user_agent=False) as stack:
        deployment = Deployment(stack, release_1, await postgres.new_database())
        await deployment.start_release_1()
        yield deployment
