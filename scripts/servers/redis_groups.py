"""Several Redis servers that act as one: a cluster, or a pair under Sentinel."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from scripts.servers.process import HOST, free_port, wait_until
from scripts.servers.redis import Redis

_SLOTS = 16_384
_QUICK_FAILOVER = (
    "cluster-node-timeout 2000",
    "cluster-replica-validity-factor 0",
    "repl-diskless-sync-delay 0",
)


class _Group:
    """A context manager that starts its servers, joins them, and kills them on exit."""

    def __init__(self, servers: Sequence[Redis]) -> None:
        self._servers = servers

    def _join(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        with ExitStack() as started:
            for server in self._servers:
                started.enter_context(server)
            self._join()
            started.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers:
            server.kill()


class Cluster(_Group):
    """Masters that share the hash slots evenly. Each of `nodes` can be stopped and restarted.

    If `replicated`, each master has one of `replicas`, which takes over soon after it dies.
    """

    def __init__(
        self,
        folder: Path,
        masters: int = 3,
        *,
        replicated: bool = False,
        config: Sequence[str] = (),
    ) -> None:
        if replicated:
            config = [*_QUICK_FAILOVER, *config]
        self._bus_ports = [free_port() for _ in range(masters * (1 + replicated))]
        servers = [
            Redis(
                folder / f"node-{number}",
                config=["cluster-enabled yes", f"cluster-port {bus_port}", *config],
            )
            for number, bus_port in enumerate(self._bus_ports)
        ]
        self.nodes, self.replicas = servers[:masters], servers[masters:]
        super().__init__(servers)

    @property
    def url(self) -> str:
        return self.nodes[0].url

    def is_whole(self) -> bool:
        return all("cluster_state:ok" in node.command("CLUSTER", "INFO") for node in self._servers)

    def _join(self) -> None:
        size = len(self.nodes)
        for number, node in enumerate(self.nodes):
            first, end = number * _SLOTS // size, (number + 1) * _SLOTS // size
            node.command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            node.command("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
        for node in self._servers[1:]:
            node.command("CLUSTER", "MEET", HOST, self.nodes[0].port, self._bus_ports[0])
        wait_until(self.is_whole, "the cluster to form")
        for master, replica in zip(self.nodes, self.replicas, strict=False):
            self._replicate(master, replica)

    def _replicate(self, master: Redis, replica: Redis) -> None:
        name = master.command("CLUSTER", "MYID")
        wait_until(lambda: name in replica.command("CLUSTER", "NODES"), "the nodes to meet")
        replica.command("CLUSTER", "REPLICATE", name)
        wait_until(lambda: "master_link_status:up" in replica.command("INFO"), "replication")
        # A master votes only for a replica that it knows as one.
        for node in self.nodes:
            wait_until(partial(self._lists, node, f"slave {name}"), "every master to know it")

    @staticmethod
    def _lists(node: Redis, text: str) -> bool:
        return text in node.command("CLUSTER", "NODES")


class Sentinel(Redis):
    """A server in Sentinel mode; `config` says what it watches."""

    def prepare(self) -> list[str]:
        executable = self.executable()
        if not self.config_file.exists():  # Sentinel keeps what it has learnt in this file
            lines = [f"bind {HOST}", f"port {self.port}", "set-proc-title no", *self.config]
            self.config_file.write_text("\n".join(lines) + "\n")
        return [executable, str(self.config_file), "--sentinel"]


class WatchedPair(_Group):
    """A master and its replica (`nodes`), which one `sentinel` knows as `service`."""

    def __init__(self, folder: Path, service: str = "lism", *, config: Sequence[str] = ()) -> None:
        self.service = service
        config = ["repl-diskless-sync-delay 0", *config]
        master = Redis(folder / "node-0", config=config)
        replica = Redis(folder / "node-1", config=[*config, f"replicaof {HOST} {master.port}"])
        self.nodes = [master, replica]
        self.sentinel = Sentinel(
            folder / "sentinel",
            config=[
                f"sentinel monitor {service} {HOST} {master.port} 1",
                f"sentinel down-after-milliseconds {service} 1000",
                f"sentinel failover-timeout {service} 5000",
            ],
        )
        super().__init__([*self.nodes, self.sentinel])

    @property
    def master(self) -> Redis:
        """The node that Sentinel names now."""
        state = self.sentinel.command("INFO", "sentinel")
        return next(node for node in self.nodes if f"address={node.address}," in state)

    def fail_over(self) -> Redis:
        """Kill the master, and give the node that Sentinel promotes in its place."""
        old = self.master
        old.kill()
        wait_until(lambda: self.master is not old, "Sentinel to promote the replica")
        return self.master

    def _join(self) -> None:
        replica = self.nodes[1]
        wait_until(lambda: "master_link_status:up" in replica.command("INFO"), "replication")
        wait_until(lambda: "slaves=1" in self.sentinel.command("INFO"), "Sentinel to see both")
