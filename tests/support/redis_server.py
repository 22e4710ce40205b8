"""A real Redis on a loopback port, with its append-only file on, as in production."""

import socket
from contextlib import asynccontextmanager

from kibitz_runtime.broker import Broker
from kibitz_runtime.embedded_redis import find_redis, redis_command
from tests.support.processes import Process, eventually, free_port


class RedisServer(Process):
    def __init__(self, folder, *options):
        self.port = port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        super().__init__(
            [*redis_command(folder), "--bind", "127.0.0.1", "--port", str(port), *options],
            folder / "redis.log",
        )

    async def start(self, *options):
        """The options hold for this start only."""
        self.spawn(*options)
        await eventually(lambda: is_listening(self.port))
        async with Broker.at(self.url) as broker:
            await broker.run("PING")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@asynccontextmanager
async def running_redis(folder, *options):
    folder.mkdir(exist_ok=True)
    server = RedisServer(folder, *options)
    try:
        await server.start()
        yield server
    finally:
        server.kill()


@asynccontextmanager
async def replica_of(primary, folder):
    """A replica that has caught up."""
    async with running_redis(folder) as replica:
        async with Broker.at(replica.url) as broker:
            await broker.run("REPLICAOF", "127.0.0.1", primary.port)
        async with Broker.at(primary.url) as broker:
            await broker.config_set("repl-diskless-sync-delay", 0)

            async def has_caught_up():
                await broker.run("PUBLISH", "replica", "")
                return await broker.run("WAIT", 1, 100)

            await eventually(has_caught_up)
        yield replica


@asynccontextmanager
async def sentinel_of(primary, folder):
    """Gives the port of a Sentinel that can promote the primary's replica. Its password is `watch`."""
    port, settings = free_port(), folder / "sentinel.conf"
    settings.write_text(
        f"bind 127.0.0.1\nport {port}\ndir {folder}\nrequirepass watch\n"
        f"sentinel monitor kibitz 127.0.0.1 {primary.port} 1\nsentinel down-after-milliseconds kibitz 1500\n"
    )
    sentinel = Process([find_redis(), str(settings), "--sentinel"], folder / "sentinel.log")
    sentinel.spawn()
    try:
        await eventually(lambda: "+slave" in sentinel.log)
        async with Broker.at(f"redis://:watch@127.0.0.1:{port}") as broker:

            async def has_inspected_the_replica():
                (replica,) = await broker.sentinel_slaves("kibitz")
                return replica["master-link-status"] == "ok"

            await eventually(has_inspected_the_replica)
        yield port
    finally:
        sentinel.kill()
