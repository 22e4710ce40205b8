import pytest

from tests.chaos.run import weather

TURNS = 150
KINDS_OF_FAULT = 18


@pytest.mark.timeout(400)
async def test_a_short_storm_leaves_the_audit_nothing_to_find(tmp_path):
    result = await weather(tmp_path, turns=TURNS, seed=1)

    assert result.findings == []
    assert len(result.struck) >= KINDS_OF_FAULT
    assert result.outcomes["answered"] >= 0.8 * TURNS
