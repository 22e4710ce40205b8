import pytest

from tests.cli.running import Operator


@pytest.fixture
def operator(tmp_path):
    with Operator(tmp_path) as operator:
        yield operator
