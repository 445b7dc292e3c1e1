"""Apache Kafka in KRaft mode, as one node or three, run from the jars that Maven resolves."""

import base64
import hashlib
import tempfile
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from scripts.servers.certificates import Certificates
from scripts.servers.process import HOST, STATE, Server, free_port, program, run

_POM = Path(__file__).with_name("pom.xml")
_LOGIN_MODULE = "org.apache.kafka.common.security.{}LoginModule required"

_ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "log.cleaner.backoff.ms": "200",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
    "log.segment.delete.delay.ms": "1000",
    # After a crash the node may not register again until its old session has run out.
    "broker.session.timeout.ms": "4000",
    "broker.heartbeat.interval.ms": "500",
}


def jars_of(pom: Path) -> Path:
    """The folder of a pom's dependencies, fetched on first use and again when it changes."""
    jars = STATE / f"jars-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not jars.exists():
        maven = program("mvn", "install Maven, which fetches Kafka")
        STATE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=STATE) as scratch:
            fetched = Path(scratch, "jars")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={fetched}"]
            run([maven, "--batch-mode", "--quiet", "--file", pom, *goal])
            if not jars.exists():  # Another test process may have been quicker.
                fetched.rename(jars)
    return jars


def java(main_class: str, *arguments: str | Path, heap: str = "256m") -> list[str]:
    """The command that runs one of Kafka's classes, tuned for a quick start."""
    return [
        program("java", "install Java 17 or later"),
        *(f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
        *("-cp", f"{jars_of(_POM)}/*", main_class, *map(str, arguments)),
    ]


class Kafka(Server):
    """A broker whose clients connect to `address`.

    `tls` encrypts that listener. `users` (name to password) makes it ask for SASL, by PLAIN,
    SCRAM-SHA-256 or SCRAM-SHA-512, or by OAUTHBEARER with any unsigned token that has not expired.
    `config` overrides any broker property. `internal_address`
    always takes plain connections, for setting a test up.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        *,
        tls: Certificates | None = None,
        users: Mapping[str, str] | None = None,
        config: Mapping[str, object] | None = None,
        heap: str = "512m",
    ) -> None:
        super().__init__("Kafka", folder, port)
        self.tls = tls
        self.users = dict(users or {})
        self.config = dict(config or {})
        self._heap = heap
        self._internal_port = free_port()
        self._controller_port = free_port()
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")

    @property
    def ports(self) -> list[int]:
        return [self.port, self._internal_port, self._controller_port]

    @property
    def internal_address(self) -> str:
        return f"{HOST}:{self._internal_port}"

    @property
    def controller_address(self) -> str:
        return f"{HOST}:{self._controller_port}"

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.users else "") + ("SSL" if self.tls else "PLAINTEXT")

    def prepare(self) -> list[str]:
        properties = _ONE_SMALL_NODE | self._listeners() | self._security() | self.config
        self.config_file.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            self._format_storage()
        return java("kafka.Kafka", self.config_file, heap=self._heap)

    def is_ready(self) -> bool:
        return b"Kafka Server started" in self.log_file.read_bytes()

    def _listeners(self) -> dict[str, object]:
        controller = self.controller_address
        advertised = f"CLIENT://{self.address},INTERNAL://{self.internal_address}"
        return {
            "log.dirs": self.folder / "data",
            # A static quorum is not stored with the data, so its port may change between runs.
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"{advertised},CONTROLLER://{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": (
                f"CLIENT:{self.security_protocol},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
        }

    def _security(self) -> dict[str, object]:
        properties: dict[str, object] = {}
        if self.tls:
            keystore = self.folder / "keystore.pem"
            keystore.write_text(self.tls.key.read_text() + self.tls.certificate.read_text())
            properties |= {
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": keystore,
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": self.tls.authority,
            }
        if self.users:
            accounts = " ".join(f'user_{name}="{secret}"' for name, secret in self.users.items())
            scram = _LOGIN_MODULE.format("scram.Scram") + ";"
            properties |= {
                "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
                "listener.name.client.oauthbearer.sasl.jaas.config": (
                    _LOGIN_MODULE.format("oauthbearer.OAuthBearer")
                    + ' unsecuredLoginStringClaim_sub="broker";'
                ),
                "listener.name.client.plain.sasl.jaas.config": (
                    f"{_LOGIN_MODULE.format('plain.Plain')} {accounts};"
                ),
                "listener.name.client.scram-sha-256.sasl.jaas.config": scram,
                "listener.name.client.scram-sha-512.sasl.jaas.config": scram,
            }
        return properties

    def _format_storage(self) -> None:
        accounts = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={name},password={secret}]"
            for name, secret in self.users.items()
            for bits in (256, 512)
        ]
        options = [f"--cluster-id={self.cluster_id}", f"--config={self.config_file}", *accounts]
        run(java("kafka.tools.StorageTool", "format", *options))


class ThreeBrokers:
    """A cluster that outlives any one of its `nodes`. As a context manager it starts them all."""

    def __init__(self, folder: Path) -> None:
        self.nodes = [Kafka(folder / f"node-{number}", heap="192m") for number in range(3)]
        voters = ",".join(f"{at}@{own.controller_address}" for at, own in enumerate(self.nodes))
        for number, node in enumerate(self.nodes):
            node.cluster_id = self.nodes[0].cluster_id
            node.config = {
                "node.id": number,
                "controller.quorum.voters": voters,
                "min.insync.replicas": 2,
                "offsets.topic.replication.factor": 3,
                "transaction.state.log.replication.factor": 3,
                "transaction.state.log.min.isr": 2,
            }

    @property
    def address(self) -> str:
        return ",".join(node.address for node in self.nodes)

    def __enter__(self) -> Self:
        """Together, since none is ready until they have elected a controller."""
        try:
            with ThreadPoolExecutor(len(self.nodes)) as starting:
                list(starting.map(Kafka.start, self.nodes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()
