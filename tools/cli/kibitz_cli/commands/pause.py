"""`kibitz pause` and `kibitz resume`: the operator's switch for every server at once."""

import asyncio

from kibitz_runtime.errors import StartupError


def pause() -> None:
    """Stop answering everywhere, and cancel what runs or waits. It holds across restarts."""
    asyncio.run(_switch(paused=True))
    print("Paused in every server and DM. Undo it with `kibitz resume`.")


def resume() -> None:
    """Undo `kibitz pause`."""
    asyncio.run(_switch(paused=False))
    print("Resumed. Pauses that a server's mods or admins set stay as they are.")


async def _switch(*, paused: bool) -> None:
    from kibitz_cli.stack.state import redis_url
    from kibitz_contracts.jobs import StopAll
    from kibitz_runtime.broker import Broker
    from kibitz_runtime.config import load_environment
    from kibitz_runtime.queue import Queue
    from kibitz_runtime.servers import Servers
    from kibitz_runtime.turns import CONTROL

    async with Broker.at(redis_url(load_environment())) as broker:
        if not await broker.is_up():
            raise StartupError("Redis does not answer. Check REDIS_URL.")
        await Servers(broker).pause_all(paused)
        if paused:
            await Queue(broker, CONTROL).submit(StopAll())
