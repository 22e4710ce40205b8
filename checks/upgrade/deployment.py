"""A deployment whose services each run release 1's code or today's. All use today's libraries."""

import asyncio
import sys

import asyncpg

from tests.support.processes import eventually
from tests.support.release_1 import variables_to_run

SERVICES = ("gateway", "agent", "render")
RECENT_SECONDS = 4


class Deployment:
    def __init__(self, stack, release_1, database_url):
        self.stack, self.database_url = stack, database_url
        self.old, self.new = {}, {}
        self.old_variables = variables_to_run(release_1)
        # Release 1 refuses a key that it does not know, so this one cannot be in the file.
        self.new_variables = {
            "DATABASE_URL": database_url,
            "KIBITZ_LIMITS__RECENT_HOURS": str(RECENT_SECONDS / 3600),
        }
        stack.database_url = ""
        stack.configure(
            defaults={"turns_per_minute": 1000, "history_limit": 100},
            discord={"requests_per_second": 1000},
            memory={"recall_seconds": 30},
            extensions=[str(release_1 / "examples"), str(release_1 / "tests/e2e/extensions")],
        )

    async def start_release_1(self):
        assert "knowledge" not in await self.kibitz("--help", old=True), "release 1 has no such command"
        await asyncio.gather(*(self._start(name, self.old, self.old_variables) for name in SERVICES))
        await self.stack.discord.until(lambda: self.stack.discord.commands, timeout=60)

    async def start_new(self, *names):
        await asyncio.gather(*(self._start(name, self.new, self.new_variables) for name in names))

    async def stop_old(self, *names):
        codes = await asyncio.gather(*(self.old.pop(name).terminate() for name in names))
        assert not any(codes)

    async def restart_redis(self):
        await self.stack.redis.terminate()
        await self.stack.redis.start()

    async def kibitz(self, *arguments, old=False):
        """Run the command line, and return what it printed."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "kibitz_cli", *arguments),
            cwd=self.stack.folder,
            env=self.stack.environment() | (self.old_variables if old else self.new_variables),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        printed = (await process.communicate())[0].decode()
        assert process.returncode == 0, printed
        return printed

    async def tables(self):
        """Every row in the database, by its table."""
        connection = await asyncpg.connect(self.database_url)
        try:
            names = await connection.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            return {name: await connection.fetch(f'SELECT * FROM "{name}"') for (name,) in names}
        finally:
            await connection.close()

    async def wait_until_turns_have_moved(self):
        async def have_moved():
            return not await self.stack.broker.run("KEYS", "kibitz:turn:*")

        await eventually(have_moved, timeout=120)

    async def _start(self, name, running, variables):
        running[name] = service = self.stack.service(name, **variables)
        setattr(self.stack, name, service)
        await service.start()
