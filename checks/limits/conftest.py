"""Tries each stated limit from just under to far over, on real services.

Limits have their defaults, but for those in a module's `LOWERED` or `settings`, and in `lowered.py`.
Run it with `make check-limits`, on Linux. A trial fails if its outcome is wrong or if it costs too much.
"""

import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from checks.limits.meter import Meter
from tests.agent.features.tools.conftest import serve
from tests.support.club import Club
from tests.support.processes import free_port
from tests.support.stack import open_stack

__all__ = ["serve"]

MEMORY_CAP = 3_000_000_000
"""For each process, so that a limit that does not hold cannot take the machine with it."""
CONFIG = {
    "defaults": {"turns_per_minute": 1000, "memory": False},
    "discord": {"requests_per_second": 1000},
    "render": {"engine": "merman"},
    "tools": {"read_url": {"allowed_networks": ["127.0.0.1"]}},
    "extensions": [str(Path(__file__).with_name("tools.py"))],
}
COSTS = []


@pytest.fixture(scope="module")
def settings(request):
    """A module whose settings name a server of its own overrides this."""
    return getattr(request.module, "LOWERED", {})


@pytest.fixture(scope="module")
async def stack(tmp_path_factory, request, settings):
    """A module names in `SERVICES` those that it needs beside the gateway and the agent."""
    port, services = free_port(), getattr(request.module, "SERVICES", ())
    config = CONFIG | settings | {"console": {"port": port} | settings.get("console", {})}
    async with open_stack(tmp_path_factory.mktemp("stack"), config=config) as stack:
        if "console" in services:
            stack.console_url = stack.variables["KIBITZ_CONSOLE_URL"] = f"http://127.0.0.1:{port}"
        for service in await stack.start("gateway", "agent", *services):
            resource.prlimit(service.popen.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        await Club(stack).ask("Warm up.")
        yield stack


@pytest.fixture
async def club(stack):
    stack.model.script = lambda body: "Done."
    stack.model.requests.clear()
    yield Club(stack)
    await stack.idle()


@pytest.fixture
def within(stack, request):
    """Caps what a block may cost all services, and the agent's own process, whose time every turn shares."""

    @contextmanager
    def measure(*, cpu=3, agent_cpu=1.5, megabytes=250):
        with Meter([service.popen.pid for service in stack.services], stack.agent.popen.pid) as meter:
            yield
        COSTS.append((request.node.name.removeprefix("test_").replace("_", " "), cost := meter.cost))
        assert cost.cpu <= cpu and cost.agent_cpu <= agent_cpu and cost.megabytes <= megabytes, cost

    return measure


def pytest_terminal_summary(terminalreporter):
    width = max((len(name) for name, _ in COSTS), default=0)
    terminalreporter.line(f"\n{'Limit [input]':{width}}  seconds  CPU, all  CPU, agent  peak, added MB")
    for name, (seconds, cpu, agent_cpu, megabytes) in COSTS:
        terminalreporter.line(f"{name:{width}} {seconds:8.1f} {cpu:9.2f} {agent_cpu:11.2f} {megabytes:15.0f}")
