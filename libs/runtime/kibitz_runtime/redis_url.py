"""Reads REDIS_URL, and connects to the Redis that it names, directly or through Sentinel."""

from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import redis
import redis.asyncio
from redis.asyncio.connection import parse_url
from redis.asyncio.sentinel import Sentinel

from kibitz_runtime.errors import StartupError
from kibitz_runtime.redis_pools import Pool, SentinelPool

_SENTINEL_PORT = 26379
_SENTINEL_SECONDS = 1
_FORMS = (
    "REDIS_URL should look like redis://:password@host:6379/0 or, for Sentinel, "
    "redis+sentinel://:password@host1:26379,host2:26379/mymaster/0. "
    "After a ?, it takes the connection options of redis-py."
)


@dataclass(frozen=True, repr=False)
class RedisUrl:
    url: str
    """With Sentinel, a plain URL that holds the password, the database and the options."""
    options: dict[str, Any]
    sentinels: list[tuple[str, int]] = field(default_factory=list)
    service: str = ""

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises `StartupError` for a URL of the wrong form."""
        try:
            parsed = cls._with_sentinels(url) if "+sentinel://" in url else cls(url, _options(url))
            parsed.pool().make_connection()  # refuses an unknown option, and does not connect
        except (ValueError, TypeError, redis.RedisError):
            raise StartupError(_FORMS) from None
        return parsed

    @classmethod
    def _with_sentinels(cls, url: str) -> Self:
        scheme, _, rest = url.partition("+sentinel://")
        rest, _, query = rest.partition("?")
        login, at, rest = rest.rpartition("@")
        hosts, _, path = rest.partition("/")
        service, _, database = path.partition("/")
        addresses = [urlsplit(f"//{host.strip()}") for host in hosts.split(",")]
        if not service or service.isdigit() or not all(address.hostname for address in addresses):
            raise ValueError("no Sentinel, or no name of a primary")
        plain = f"{scheme}://{login}{at}/{database}?{query}"
        sentinels = [(str(address.hostname), address.port or _SENTINEL_PORT) for address in addresses]
        return cls(plain, _options(plain), sentinels, unquote(service))

    def pool(self) -> redis.asyncio.ConnectionPool:
        if not self.sentinels:
            return Pool.from_url(self.url, **self.options)
        for_sentinels, for_primary = self._split_options()
        sentinel = Sentinel(self.sentinels, 0, for_sentinels)
        return SentinelPool(self.service, sentinel, **for_primary)  # type: ignore[no-untyped-call]

    def blocking_client(self, timeout: float) -> redis.Redis:
        """For code with no event loop. It tries each command once."""
        if not self.sentinels:
            return redis.Redis.from_url(self.url, **self.options | {"socket_timeout": timeout})
        for_sentinels, for_primary = self._split_options()
        sentinel = redis.Sentinel(self.sentinels, 0, for_sentinels)
        client: redis.Redis = sentinel.master_for(self.service, **for_primary | {"socket_timeout": timeout})
        return client

    def _split_options(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Sentinels share the TLS options, and have a `sentinel_username` and `sentinel_password`."""
        for_primary = self.options | ({"ssl": True} if self.url.startswith("rediss:") else {})
        for_sentinels = {name: value for name, value in for_primary.items() if name.startswith("ssl")}
        for name in ("username", "password"):
            for_sentinels[name] = for_primary.pop(f"sentinel_{name}", None)
        return for_sentinels | {"socket_timeout": _SENTINEL_SECONDS}, for_primary


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = {"socket_connect_timeout": 2, "socket_keepalive": True, **parse_url(url)}
    options.pop("connection_class", None)
    if url.startswith("rediss:"):  # redis-py 5 would take a certificate that is for any other host
        options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
    elif url.startswith("unix:"):
        del options["socket_keepalive"]
    return options
