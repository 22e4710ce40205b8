import pytest

from tests.chaos.run import weather

TURNS = 150


@pytest.mark.timeout(400)
async def test_a_short_storm_leaves_the_audit_nothing_to_find(tmp_path):
    result = await weather(tmp_path, turns=TURNS, seed=1)

    assert result.findings == []
    assert result.struck.total() >= 10
    assert result.outcomes["answered"] >= 0.8 * TURNS
