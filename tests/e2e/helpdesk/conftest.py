import pytest

from tests.support.helpdesk import DeskClub
from tests.support.memory import remembering_stack


@pytest.fixture(scope="module")
async def stack(tmp_path_factory):
    folder, helpdesk = tmp_path_factory.mktemp("helpdesk"), {"gather_seconds": 2}
    async with remembering_stack(folder, memory={"search_seconds": 30}, helpdesk=helpdesk) as stack:
        yield stack


@pytest.fixture
async def club(stack):
    club = await DeskClub(stack).open()
    yield club
    await club.quiet()
