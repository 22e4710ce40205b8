"""Kibitz as real processes, between the sandbox and a scripted model, for end-to-end tests and benchmarks."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from kibitz_runtime.broker import Broker
from kibitz_sandbox.sandbox import Sandbox
from tests.support import release_1
from tests.support.forking import Fork
from tests.support.model_server import ModelServer
from tests.support.processes import Process, eventually, free_port
from tests.support.redis_server import RedisServer

OWN_SETTINGS = ("KIBITZ_", "DISCORD_", "REDIS_", "QDRANT_", "DATABASE_")
KIBITZ = ["-m", "kibitz_cli"]
FORKED = ("gateway", "agent", "console")
"""The other services start quickly, and have pools of processes and threads of their own."""


class Service(Process):
    def __init__(self, name, program, folder, environment, http):
        self.name, self.port = name, free_port()
        self._http = http
        command = [sys.executable, *program, "serve", name, "--port", str(self.port)]
        super().__init__(command, folder / f"{name}-{self.port}.log", env=environment, cwd=folder)

    async def start(self):
        self.spawn()
        await self.ready()

    async def ready(self):
        async def is_ready():
            assert self.popen.poll() is None, self.log
            return await self.status("/readyz") == 200

        await eventually(is_ready, timeout=120)

    async def status(self, path):
        with suppress(httpx.TransportError):
            return (await self._http.get(f"http://127.0.0.1:{self.port}{path}")).status_code
        return None

    async def metrics(self):
        return (await self._http.get(f"http://127.0.0.1:{self.port}/metrics")).text

    async def metric(self, name, **labels):
        families = text_string_to_metric_families(await self.metrics())
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def events(self, **fields):
        """The log's lines that hold these fields."""
        lines = (
            json.loads(line) for line in self.log.splitlines() if line.startswith("{") and line.endswith("}")
        )
        return [line for line in lines if fields.items() <= line.items()]


class ForkedService(Service):
    def spawn(self):
        self.popen = Fork(self._command[1 + len(KIBITZ) :], self.log_path, **self._options)


class Stack:
    may_fork = False
    """Only the tests set it. A fork's memory and start are not those that a benchmark should measure."""

    def __init__(self, folder, discord, model, redis, broker, http):
        self.folder, self.discord, self.model, self.redis, self.broker = folder, discord, model, redis, broker
        self.services = []
        self.database_url = f"sqlite:///{folder}/kibitz.db"
        """Make it empty for a deployment with no database."""
        self.program, self.variables = KIBITZ, {}
        self._http = http

    def configure(self, **sections):
        config = {
            "providers": {
                "test": {"kind": "openai", "endpoints": [{"base_url": self.model.url, "api_key": "none"}]}
            },
            "models": {"fast": ["test:quick"], "deep": ["test:strong"]},
        }
        (self.folder / "kibitz.yaml").write_text(json.dumps(config | sections))

    def environment(self):
        others = {key: value for key, value in os.environ.items() if not key.startswith(OWN_SETTINGS)}
        stores = {"REDIS_URL": self.redis.url, "DATABASE_URL": self.database_url}
        return others | stores | {"KIBITZ_DATA_DIR": str(self.folder / "data")}

    def service(self, name, **variables):
        """A service that is not started yet."""
        environment = self.environment()
        if name == "gateway":
            environment |= {"DISCORD_TOKEN": self.discord.token, "DISCORD_API_URL": self.discord.api_url}
        variables = self.variables | variables
        # A library may read its variables, such as SSL_CERT_FILE, only when it is imported.
        is_usual = self.program == KIBITZ and all(key.startswith(OWN_SETTINGS) for key in variables)
        kind = ForkedService if self.may_fork and is_usual and name in FORKED else Service
        self.services.append(kind(name, self.program, self.folder, environment | variables, self._http))
        return self.services[-1]

    async def start(self, *names):
        """Start services side by side. The first of each name becomes `stack.<name>`."""
        services = [self.service(name) for name in names]
        for name, service in reversed(list(zip(names, services, strict=True))):
            setattr(self, name, service)
        await asyncio.gather(*(service.start() for service in services))
        if {"gateway", "agent"} <= set(names):
            await self.discord.until(lambda: self.discord.commands, timeout=30)
        return services

    async def idle(self, timeout=30):
        """Wait until no job is left and every reply is delivered."""

        async def is_idle():
            held = await self.gateway.metric("kibitz_gateway_events_held")
            queues = (f"kibitz:queue:{name}" for name in ("turns", "control", "slow-commands", "gateway"))
            keys = (*queues, "kibitz:outbox:0", "kibitz:outbox:1")
            return not held and not await self.broker.run("EXISTS", *keys)

        await eventually(is_idle, timeout)


async def land(discord, request):
    """A post that a proxy gave up on reaches Discord all the same."""
    headers = {"Authorization": f"Bot {discord.token}", "User-Agent": "DiscordBot (https://example.org, 1)"}
    async with httpx.AsyncClient(trust_env=False, headers=headers) as http:
        await http.post(discord.api_url + request.path, json=request.body)


@asynccontextmanager
async def open_stack(folder, *, config=None, old_source=None, **sandbox):
    """Redis, the sandbox and the model run; the caller starts Kibitz's services.

    With `old_source` from `release_1.extract`, they are release 1's. Its User-Agent has no address, which
    Discord may refuse and the sandbox would.
    """
    sandbox = {"rate_limits": None, "checks_user_agent": not old_source} | sandbox
    async with AsyncExitStack() as exits:
        redis = RedisServer(folder)
        await redis.start()
        exits.callback(redis.kill)
        stack = Stack(
            folder,
            await exits.enter_async_context(Sandbox(**sandbox)),
            await exits.enter_async_context(ModelServer()),
            redis,
            await exits.enter_async_context(Broker.at(redis.url)),
            await exits.enter_async_context(
                httpx.AsyncClient(trust_env=False, timeout=30, headers={"Connection": "close"})
            ),
        )
        stack.configure(**config or {})
        if old_source:
            stack.database_url, stack.variables = "", release_1.variables_to_run(old_source)
        try:
            yield stack
        finally:
            for service in stack.services:
                if service.popen:
                    service.kill()
