"""A real Redis on a loopback port, with its append-only file on, as in production."""

import socket

from kibitz_runtime.broker import Broker
from kibitz_runtime.embedded_redis import redis_command
from tests.support.processes import Process, eventually, free_port


class RedisServer(Process):
    def __init__(self, folder):
        self._port = port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        super().__init__(
            [*redis_command(folder), "--bind", "127.0.0.1", "--port", str(port)],
            folder / "redis.log",
        )

    async def start(self):
        self.spawn()
        await eventually(self._is_listening)
        async with Broker.at(self.url) as broker:
            await eventually(broker.is_up)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
