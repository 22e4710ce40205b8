"""A model server as a child of the checks."""

from contextlib import asynccontextmanager, suppress

import httpx

from tests.support.processes import eventually


@asynccontextmanager
async def serving(server, health_url):
    async def is_ready():
        assert server.popen.poll() is None, server.log
        with suppress(httpx.TransportError):
            return (await client.get(health_url)).is_success

    server.spawn()
    try:
        async with httpx.AsyncClient(trust_env=False) as client:
            await eventually(is_ready, timeout=120)
        yield
    finally:
        await server.terminate()
