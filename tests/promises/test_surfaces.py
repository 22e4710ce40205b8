import pytest

from tests.promises import surfaces
from tests.promises.snapshots import assert_kept


@pytest.mark.parametrize("name", ["python_api", "configuration", "command_line", "metrics", "contracts"])
def test_what_was_released_is_still_there(name, request):
    assert_kept(name, getattr(surfaces, name)(), request)
