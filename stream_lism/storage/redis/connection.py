"""Reaching a single Redis, a cluster or a Sentinel's master, and naming what goes wrong."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisCluster, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.keys import Keys


class Store:
    """One service's keys in Redis. It connects on first use."""

    def __init__(self, connect: Callable[[], Any], prefix: str) -> None:
        self._connect = connect
        self.keys = Keys(prefix)

    @cached_property
    def redis(self) -> Any:
        """A `Redis` or a `RedisCluster`. Replies are bytes."""
        return self._connect()

    def close(self) -> None:
        if "redis" in vars(self):
            self.redis.close()


def open_store(settings: RedisSettings) -> Store:
    return Store(lambda: _connect(settings), settings.prefix)


def memory_store(prefix: str = "lism") -> Store:
    """A store that lives in this process and ends with it."""
    from fakeredis import FakeRedis, FakeServer

    server = FakeServer()
    return Store(lambda: FakeRedis(server=server), prefix)


@contextmanager
def redis_errors() -> Iterator[None]:
    """Sort the client's errors into those that may pass and those that will not."""
    try:
        yield
    except (exceptions.RedisError, exceptions.RedisClusterException) as error:
        raise _explained(error) from None


def refuse_eviction(store: Store) -> None:
    """Counts have no expiry, so a Redis that evicts such keys would lose them without a word."""
    clustered = isinstance(store.redis, RedisCluster)
    nodes = map(store.redis.get_redis_connection, store.redis.get_primaries()) if clustered else ()
    for node in nodes or [store.redis]:
        try:
            policy = node.info("memory").get("maxmemory_policy", "")
        except exceptions.ResponseError:
            return  # This user, or this stand-in, has no INFO.
        if policy.startswith("allkeys"):
            raise SettingsError(
                f"Redis's maxmemory-policy is {policy}, which would delete counts when memory is "
                "short. Set it to noeviction."
            )


def _explained(error: BaseException) -> Exception:
    cause = error.__cause__ if isinstance(error, exceptions.RedisClusterException) else None
    text = str(error := cause or error).rstrip(".")
    if isinstance(error, MasterNotFoundError):
        if "AuthenticationError" in text:
            return SettingsError("a Sentinel refused redis.sentinel_password")
        # Between the summary and the last cause lies every option of every Sentinel's client.
        text = re.sub(r"<.*> - ", "", text)
    if isinstance(error, exceptions.AuthenticationError):
        return SettingsError("Redis refused the user or password in redis.url or redis.password")
    if isinstance(error, exceptions.NoPermissionError) or "ACL failure" in text:
        return SettingsError(f"the Redis user needs more rights: {text}")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return SettingsError(f"Redis's certificate is not trusted; check redis.ca_file: {text}")
    if "DB index" in text:
        return SettingsError(f"redis.url names a database that Redis does not have: {text}")
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM command" in text:
        return OutageError("Redis is full; raise its maxmemory")
    return OutageError(f"Redis (redis.url) is not available: {text}")


def _connect(settings: RedisSettings) -> Any:
    scheme, _, rest = settings.url.partition("://")
    try:
        parts = urlsplit(settings.url)
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
        if scheme.endswith("+sentinel"):
            return _sentinels_master(settings, scheme.removesuffix("+sentinel"), rest)
        single = Redis.from_url(settings.url, **_options(settings, scheme))
    except ValueError:
        # The parser's own message may quote a part of the password.
        raise SettingsError(
            "redis.url is not like redis://user:password@host:6379/0. Put a password that has "
            "/, ? or # in redis.password."
        ) from None
    with redis_errors():
        greeting = single.execute_command("HELLO")  # type: ignore[no-untyped-call]
        if b"cluster" not in (greeting.values() if isinstance(greeting, dict) else greeting):
            return single
        single.close()
        return RedisCluster.from_url(settings.url, **_options(settings, scheme))


def _sentinels_master(settings: RedisSettings, scheme: str, rest: str) -> Any:
    credentials, _, place = rest.rpartition("@")
    hosts, service, *database = place.split("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    shared: dict[str, Any] = _options(settings, scheme) | (
        {"ssl": True} if scheme == "rediss" else {}
    )
    in_url: dict[str, Any] = parse_url(f"redis://{credentials}@/{''.join(database)}")  # type: ignore[no-untyped-call]
    secret = settings.sentinel_password
    sentinels = Sentinel(
        [(address.hostname or "", address.port or 26379) for address in addresses],
        sentinel_kwargs=shared
        | {"username": None, "password": secret and secret.get_secret_value()},
        **(shared | in_url),
    )
    return sentinels.master_for(service)


def _options(settings: RedisSettings, scheme: str) -> dict[str, Any]:
    files = {
        "ssl_ca_certs": settings.ca_file,
        "ssl_certfile": settings.cert_file,
        "ssl_keyfile": settings.key_file,
    }
    tls = {option: str(path) for option, path in files.items() if path}
    if tls and scheme != "rediss":
        raise SettingsError("redis.ca_file and redis.cert_file need a rediss:// URL")
    return tls | {
        "username": settings.username,
        "password": settings.password and settings.password.get_secret_value(),
        "socket_timeout": settings.timeout_seconds,
        "socket_connect_timeout": settings.timeout_seconds,
        # One more try covers a dropped connection or a moved slot; every write is safe to repeat.
        "retry": Retry(NoBackoff(), 1),
    }
