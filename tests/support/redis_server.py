"""A real Redis on a loopback port, with its append-only file on, as in production."""

from kibitz_runtime.broker import Broker
from kibitz_runtime.embedded_redis import redis_command
from tests.support.processes import Process, eventually, free_port


class RedisServer(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        super().__init__(
            [*redis_command(folder), "--bind", "127.0.0.1", "--port", str(port)], folder / "redis.log"
        )

    async def start(self):
        self.spawn()
        async with Broker.at(self.url) as broker:
            await eventually(broker.is_up)
