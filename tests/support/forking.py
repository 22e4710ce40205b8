"""Starts `kibitz` as a fork of a process that has already imported the largest libraries.

Importing them is most of a service's start, and the tests start some hundreds of services. Kibitz's own
modules are still imported afresh, in a process with its own variables, folder and log.
"""

import multiprocessing
import os
import runpy
import signal
import sys

LIBRARIES = """aiohttp aiosqlite arq asyncpg discord fastapi httpx jinja2 langchain_openai markdown_it
    openai.resources.chat prometheus_client pydantic_settings rich.console sqlalchemy.dialects.postgresql
    sqlalchemy.dialects.sqlite sqlalchemy.ext.asyncio structlog typer uvicorn""".split()  # noqa: SIM905
"""None of them may start a thread when it is imported."""

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(LIBRARIES)


class Fork:
    """Has the parts of `subprocess.Popen` that the tests use."""

    def __init__(self, arguments, log_path, *, env, cwd):
        log_path.touch()
        self._process = _CONTEXT.Process(target=_run_kibitz, args=(arguments, log_path, env, cwd))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self):
        self._process.join()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run_kibitz(arguments, log_path, env, cwd):
    with log_path.open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv[1:] = arguments
    runpy.run_module("kibitz_cli", run_name="__main__")
