"""Makes Redis's records older, so that no trial waits for minutes or hours."""


async def age_keys(broker, pattern, seconds):
    """Those that would have expired in that time are gone."""
    keys = await broker.run("KEYS", pattern)
    assert keys, pattern
    for key in keys:
        left = await broker.run("PTTL", key)
        assert left != -1, f"{key} never expires"
        await broker.run("PEXPIRE", key, left - 1000 * seconds)
