"""The connection to Redis: its URL, lost answers, a failover and a full memory."""

import asyncio

import pytest
from redis.asyncio import Redis
from redis.exceptions import OutOfMemoryError

from kibitz_cli.stack.redis import check_redis, sandbox_database
from kibitz_runtime.alerts import memory_trouble
from kibitz_runtime.broker import Broker
from kibitz_runtime.errors import StartupError
from kibitz_runtime.queue import ACCEPTED, Cap, Queue
from kibitz_runtime.redis_trouble import FULL, READ_ONLY, UNREACHABLE
from kibitz_runtime.redis_url import RedisUrl
from kibitz_runtime.tasks import in_background
from tests.runtime.test_queue import Task, pushing
from tests.support.processes import eventually, free_port
from tests.support.redis_server import replica_of, running_redis, sentinel_of
from tests.support.relay import Relay
from tests.support.voice.certificate import loopback_tls


async def write(broker, *commands):
    async with broker.transaction() as tx:
        for command in commands:
            tx.add(*command)


def test_a_sentinel_url_gives_the_sentinels_the_primarys_name_and_both_passwords():
    url = "rediss+sentinel://kib:p%40ss@one:1,two,[::1]:3/main/2?sentinel_password=other"
    parsed = RedisUrl.parse(url)
    assert (parsed.sentinels, parsed.service) == ([("one", 1), ("two", 26379), ("::1", 3)], "main")
    pool = parsed.pool()
    primary, sentinel = (
        pool.make_connection(),
        pool.sentinel_manager.sentinels[0].connection_pool.make_connection(),
    )
    assert (primary.username, primary.password, primary.db, primary.check_hostname) == (
        "kib",
        "p@ss",
        2,
        True,
    )
    assert (sentinel.username, sentinel.password, sentinel.check_hostname) == (None, "other", True)
    assert RedisUrl.parse(sandbox_database(url)).options["db"] == 15


@pytest.mark.parametrize(
    "url",
    [
        "localhost:6379",
        "redis://:hush@host?pasword=hush",
        "redis+sentinel://:hush@host:26379",
        "redis+sentinel://:hush@host:26379/0",
        "redis+sentinel://:hush@host:port/main",
        "redis+sentinel:///main",
    ],
)
def test_a_url_of_the_wrong_form_is_refused_without_showing_its_password(url):
    with pytest.raises(StartupError, match="REDIS_URL should look like") as refusal:
        Broker.at(url)
    assert "hush" not in str(refusal.value)


async def test_a_burst_of_commands_shares_a_few_connections(tmp_path):
    async with running_redis(tmp_path) as redis, Broker.at(redis.url) as broker:
        await asyncio.gather(*(broker.run("GET", "key") for _ in range(500)))
        assert (await broker.info("clients"))["connected_clients"] < 250


async def test_a_certificate_for_another_host_is_refused_unless_the_url_allows_it(tmp_path):
    loopback_tls(certificate := tmp_path / "redis.pem")
    port = free_port()
    files = ("--tls-cert-file", certificate, "--tls-key-file", certificate.with_suffix(".key"))
    socket = ("--unixsocket", tmp_path / "s")
    async with running_redis(tmp_path, "--tls-port", str(port), "--tls-auth-clients", "no", *files, *socket):
        right, wrong = (
            f"rediss://{host}:{port}?ssl_ca_certs={certificate}" for host in ("127.0.0.1", "localhost")
        )
        unchecked = (f"{wrong}&ssl_check_hostname=false", f"{wrong}&ssl_cert_reqs=none")
        for url in (right, *unchecked, f"unix://{tmp_path}/s"):
            check_redis(url, "")
            async with Broker.at(url) as broker:
                assert await broker.run("PING")
        with pytest.raises(StartupError, match="Hostname mismatch"):
            check_redis(wrong, "")
        async with Broker.at(wrong) as broker:
            assert await broker.trouble() is UNREACHABLE


async def test_a_command_whose_answer_is_lost_applies_once_and_gives_its_first_result(broker, redis_server):
    async with Relay(redis_server.port) as relay, Broker.at(relay.url) as shaky:

        async def losing_the_answer(command):
            relay.lose_answer_to = b"marked"
            result = await command
            assert relay.lose_answer_to is None
            return result

        def entry():
            return pushing(shaky.transaction(), "entry", "marked")

        queue = Queue(shaky, "test")
        await losing_the_answer(entry().flush())
        assert await losing_the_answer(shaky.run("INCR", "marked count")) == 1
        assert await losing_the_answer(shaky.run("SET", "marked claim", 1, "NX"))
        assert not await losing_the_answer(shaky.run("SET", "marked claim", 1, "NX"))
        assert await losing_the_answer(queue.submit(Task(name="marked"), job_id="1")) == ACCEPTED
        await queue.script("claim", 1, 60_000, "me")
        for ends in (0, 1):
            assert (
                await losing_the_answer(queue.script("write", "1", "me", ends, *entry().take_arguments()))
                == 1
            )
        await queue.submit(Task(name=""), job_id="2")
        assert await losing_the_answer(queue.cancel("2", entry()))
        assert await broker.run("LLEN", "marked") == 4
        await broker.run("RPUSH", "marked result", "item")
        assert await losing_the_answer(shaky.take("marked result", 10)) == b"item"
    assert not await broker.run("EXISTS", "marked result")
    assert len(await broker.run("KEYS", "kibitz:sent:*")) == 1  # each command reused the record


async def test_a_connection_that_redis_has_closed_is_replaced_before_a_command_is_sent(broker, redis_server):
    pool = RedisUrl.parse(redis_server.url).pool()
    async with Redis.from_pool(pool) as client:  # unlike a broker, it sends no command twice
        first_id = await client.client_id()
        (connection,) = pool._available_connections
        await broker.run("CLIENT", "KILL", "ID", first_id)
        await eventually(connection._reader.at_eof)
        assert await client.client_id() != first_id


async def test_writes_waits_and_subscriptions_follow_an_address_to_the_new_primary(tmp_path):
    async with (
        running_redis(tmp_path / "old") as old,
        replica_of(old, tmp_path / "new") as new,
        Relay(old.port) as relay,
        Broker.at(relay.url) as broker,
        Broker.at(old.url) as at_old,
        Broker.at(new.url) as at_new,
    ):
        heard = []

        async def subscribed():
            heard.append("subscribed")

        async def is_blocked():
            return (await at_old.info("clients"))["blocked_clients"]

        async with in_background(broker.listen(["news"], heard.append, subscribed)):
            await write(broker, ("SET", "before", 1))
            taking = asyncio.create_task(broker.take("result", 30))
            await eventually(is_blocked)
            await eventually(lambda: heard)
            await at_new.run("REPLICAOF", "NO", "ONE")
            await at_old.run("REPLICAOF", "127.0.0.1", new.port)
            assert await broker.trouble() is READ_ONLY
            writing = asyncio.create_task(write(broker, ("RPUSH", "result", "after")))
            relay.target = new.port
            await writing
            assert await taking == b"after"
            await eventually(lambda: at_new.run("PUBLISH", "news", "hello"))
            await eventually(lambda: b"hello" in heard)
            assert heard.count("subscribed") > 1


@pytest.mark.parametrize(
    ("permissions", "poll_seconds"),
    [pytest.param("+@all", 3600, id="by its announcement"), pytest.param("-subscribe", 0.5, id="by asking")],
)
async def test_writes_leave_a_former_primary_that_still_takes_them(
    tmp_path, monkeypatch, permissions, poll_seconds
):
    monkeypatch.setattr("kibitz_runtime.redis_pools.POLL_SECONDS", poll_seconds)
    async with (
        running_redis(tmp_path) as primary,
        replica_of(primary, tmp_path / "replica") as replica,
        sentinel_of(primary, tmp_path) as port,
        Broker.at(f"redis://:watch@127.0.0.1:{port}") as sentinel,
        Broker.at(primary.url) as at_primary,
    ):

        async def reaches(server):
            return (await broker.info("server"))["tcp_port"] == server.port

        await sentinel.run("ACL", "SETUSER", "default", permissions)
        await at_primary.run("ACL", "SETUSER", "default", "-slaveof", "-replicaof")  # so it stays a primary
        async with Broker.at(f"redis+sentinel://127.0.0.1:{port}/kibitz?sentinel_password=watch") as broker:
            assert await reaches(primary)
            await sentinel.run("SENTINEL", "FAILOVER", "kibitz")
            await eventually(lambda: reaches(replica))
        assert await at_primary.trouble() is None


async def test_a_full_redis_makes_a_script_wait_whole_and_lets_a_deletion_through_whole(tmp_path):
    async with (
        running_redis(tmp_path) as redis,
        Broker.at(redis.url) as broker,
        Broker.at(redis.url, waits_if_refused=False) as impatient,
    ):

        async def was_refused_twice():
            return (await broker.info("errorstats"))["errorstat_OOM"]["count"] > 3

        await broker.run("SET", "old", 1)
        assert [alert async for alert in memory_trouble(broker)] == []
        await broker.config_set("maxmemory", 1)
        assert await broker.trouble() is FULL
        assert [alert.name async for alert in memory_trouble(broker)] == ["redis-memory"]
        with pytest.raises(OutOfMemoryError):
            await Queue(impatient, "test").submit(
                Task(name=""), caps=[Cap("rate", "ann", 9, per_minute=True)]
            )
        writing = asyncio.create_task(write(broker, ("RPUSH", "list", 1), ("RPUSH", "list", 2)))
        await eventually(was_refused_twice)
        await write(broker, ("DEL", "old"), ("SET", "deleted", 1))
        assert await broker.run("MGET", "old", "deleted", "list") == [None, b"1", None]
        await broker.config_set("maxmemory", 0)
        await writing
        assert await broker.run("LRANGE", "list", 0, -1) == [b"1", b"2"]
