"""Reaching a single Redis, a cluster or a Sentinel's master, and naming what goes wrong."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

import msgspec
from redis import Redis, RedisCluster, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.keys import Keys

# Redis lets a script go on writing when it is full, if the first write is one that frees memory.
_SET_FIELDS = """
redis.call('HDEL', KEYS[1], '')
for at = 2, #ARGV, 2 do redis.call(ARGV[1], KEYS[1], ARGV[at], ARGV[at + 1]) end
"""
# A primary that has been replaced may stay up as a replica, and refuse writes.
_WORTH_RECONNECTING = exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError


class RedisFull(OutageError):
    """Redis has refused a write for lack of memory."""


class Store:
    """One service's keys in Redis. It connects on first use."""

    def __init__(self, connect: Callable[[], Any], prefix: str, in_process: bool = False) -> None:
        self._connect = connect
        self.keys, self.in_process = Keys(prefix), in_process

    @cached_property
    def redis(self) -> Any:
        """A `Redis` or a `RedisCluster`. Replies are bytes."""
        return self._connect()

    def reconnect(self) -> None:
        """Look the address up again: after a failover, it may lead to another server."""
        if isinstance(single := vars(self).get("redis"), Redis):
            single.connection_pool.disconnect(inuse_connections=False)

    def view(self, name: str) -> "Store":
        """The same connection, with the keys of a view's snapshot; "" gives the main one's."""
        store = Store(lambda: self.redis, self.keys.prefix, self.in_process)
        store.keys = Keys(self.keys.prefix, name)
        return store

    def close(self) -> None:
        if "redis" in vars(self):
            self.redis.close()


def open_store(settings: RedisSettings) -> Store:
    return Store(lambda: _connect(settings), settings.prefix)


def memory_store(prefix: str = "lism") -> Store:
    """A store that lives in this process and ends with it."""
    from fakeredis import FakeRedis, FakeServer

    server = FakeServer()
    return Store(lambda: FakeRedis(server=server), prefix, in_process=True)


@contextmanager
def redis_errors() -> Iterator[None]:
    """Sort the client's errors into those that may pass and those that will not."""
    try:
        yield
    except (exceptions.RedisError, exceptions.RedisClusterException) as error:
        raise _explained(error) from None


def set_fields(
    store: Store, key: str, fields: Mapping[str, str | bytes], *, overwrite: bool = True
) -> None:
    """Set a few small fields of a hash, even if Redis is full: that too must be reported."""
    command = "HSET" if overwrite else "HSETNX"
    store.redis.eval(_SET_FIELDS, 1, key, command, *chain.from_iterable(fields.items()))


class RedisMemory(msgspec.Struct, frozen=True):
    """The bytes that Redis uses and may use, where 0 is no limit, and its eviction policy."""

    used: int
    limit: int
    policy: str

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 0.0


def read_memory(store: Store) -> RedisMemory | None:
    """A cluster gives its fullest node, or one that evicts. None if this user has no INFO."""
    if store.in_process:
        return RedisMemory(0, 0, "noeviction")
    try:
        nodes = [
            RedisMemory(own["used_memory"], own.get("maxmemory", 0), own["maxmemory_policy"])
            for own in (node.info("memory") for node in primaries(store))
        ]
    except (exceptions.ResponseError, KeyError):
        return None
    return max(nodes, key=lambda own: (own.policy.startswith("allkeys"), own.share, own.used))


def eviction_problem(memory: RedisMemory | None) -> str:
    """Counts have no expiry, so a Redis that evicts such keys would lose them without a word."""
    if memory is None:
        return (
            "could not check that Redis's maxmemory-policy is noeviction, since this user may not "
            "run INFO. An allkeys policy would delete counts."
        )
    if memory.policy.startswith("allkeys"):
        return (
            f"Redis's maxmemory-policy is {memory.policy}, which would delete counts when memory "
            "is short. Set it to noeviction."
        )
    return ""


def refuse_eviction(store: Store) -> None:
    if (memory := read_memory(store)) and (problem := eviction_problem(memory)):
        raise SettingsError(problem)


def primaries(store: Store) -> list[Any]:
    nodes = store.redis.get_primaries() if hasattr(store.redis, "get_primaries") else ()
    return [store.redis.get_redis_connection(node) for node in nodes] or [store.redis]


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
        return RedisFull("Redis is full; raise its maxmemory")
    if "unknown command" in text and "HELLO" in text:
        return SettingsError(
            "the server at redis.url is older than Redis 6.0, the least that works"
        )
    return OutageError(f"Redis (redis.url) is not available: {text}")


def _connect(settings: RedisSettings) -> Any:
    scheme, _, rest = settings.url.partition("://")
    try:
        # `urlsplit` would refuse a list of IPv6 addresses.
        place, *after = re.split(r"([/?#])", rest, maxsplit=1)
        if "@" in "".join(after):
            raise ValueError
        if scheme.endswith("+sentinel"):
            return _sentinels_master(settings, scheme.removesuffix("+sentinel"), rest)
        credentials, at, hosts = place.rpartition("@")
        urls = [
            f"{scheme}://{credentials}{at}{host.strip()}{''.join(after)}"
            for host in hosts.split(",")
        ]
        seeds = {url: Redis.from_url(url, **_options(settings, scheme)) for url in urls}
    except ValueError:
        # The parser's own message may quote a part of the password.
        raise SettingsError(
            "redis.url is not like redis://user:password@host:6379/0. Put a password that has "
            "/, ? or # in redis.password."
        ) from None
    with redis_errors():
        url, clustered = _first_to_answer(seeds)
        if not clustered:
            if len(seeds) > 1:
                raise SettingsError("redis.url names several servers, but they are no Cluster")
            return seeds[url]
        seeds.pop(url).close()
        others = [
            ClusterNode(own.hostname, own.port or 6379)  # type: ignore[no-untyped-call]
            for own in map(urlsplit, seeds)
        ]
        return RedisCluster.from_url(url, startup_nodes=others, **_options(settings, scheme))


def _first_to_answer(seeds: Mapping[str, Redis]) -> tuple[str, bool]:
    """Its URL, and whether it is a node of a cluster."""
    failures = []
    for url, client in seeds.items():
        # Redis 6.0 needs the protocol's version here.
        version = client.get_connection_kwargs().get("protocol") or 3
        try:
            hello = client.execute_command("HELLO", version)  # type: ignore[no-untyped-call]
            return url, b"cluster" in (hello.values() if isinstance(hello, dict) else hello)
        except exceptions.AuthenticationError:
            raise
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            failures.append(error)
    raise failures[0]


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
        "retry": Retry(NoBackoff(), 1, _WORTH_RECONNECTING),
    }
