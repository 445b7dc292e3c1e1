"""What every kafka-python client here shares: how it connects, and what its errors mean."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from stream_lism.model.errors import LismError, OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import RECORDS_PER_POLL, NotAllowed
from stream_lism.storage.kafka.sign_in import sign_in_options

CLIENT_ID = "stream-lism"
TIMEOUT_MS = 10_000
# Azure Event Hubs takes a little under the megabyte that Kafka does, and drops idle connections.
MAX_REQUEST_BYTES, _IDLE_MS = 1_046_000, 180_000

# The client's own defaults skip offsets, commit them early and read aborted records.
READER_OPTIONS: dict[str, Any] = {
    "auto_offset_reset": "none",
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
    "max_poll_records": RECORDS_PER_POLL,
    "fetch_max_wait_ms": 200,
    # The client can lose a request for a topic's partitions, and then waits for this long.
    "metadata_max_age_ms": 5_000,
}
# Client options that exact counts rest on, or that have settings of their own.
_RESERVED_OPTIONS = re.compile(
    r"acks|allow_auto_create_topics|auto_offset_reset|bootstrap_servers|client_id|enable_auto_commit"
    r"|enable_idempotence|group_id|isolation_level|kafka_client|security_protocol|transactional_id"
    r"|session_timeout_ms|(key|value)_(de)?serializer|sasl_(mechanism|plain_.*|oauth_.*)|ssl_.*"
)


def connect(kind: Any, settings: KafkaSettings, **options: Any) -> Any:
    """A client of this kind. One that fails to connect would leave its thread and sockets open."""
    attempts: list[Any] = []
    given = users_options(settings).items()
    options = _options(settings) | options | {k: v for k, v in given if k in kind.DEFAULT_CONFIG}
    with kafka_errors(), ExitStack() as unless_connected:

        def network(**configs: Any) -> KafkaNetClient:
            selector = NetworkSelector(**configs)
            made = KafkaNetClient(selector, _Connections(selector, attempts, **configs))
            unless_connected.callback(made.close)
            return made

        try:
            client = kind(kafka_client=network, **options)
        except (errors.KafkaConfigurationError, TypeError, ValueError, AssertionError) as error:
            if not given:
                raise
            raise SettingsError(f"the Kafka client refuses kafka.options: {error}") from None
        except errors.KafkaTimeoutError as timeout:
            raise _unreachable(settings, _last_failure(attempts) or timeout) from None
        unless_connected.pop_all()
    return client


class _Connections(KafkaConnectionManager):
    """A connection manager that keeps why bootstrapping fails, which the client only logs."""

    def __init__(self, net: NetworkSelector, attempts: list[Any], **configs: Any) -> None:
        super().__init__(net, **configs)
        self._attempts = attempts

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if self.bootstrapped:
            return super().get_connection(*arguments, **options)
        failure = _last_failure(self._attempts)
        if failure and isinstance(_explained(failure), SettingsError):
            raise failure
        self._attempts.append(super().get_connection(*arguments, **options))
        return self._attempts[-1]


def _last_failure(attempts: list[Any]) -> Exception | None:
    failures = (connection.init_future.exception for connection in reversed(attempts))
    return next(filter(None, failures), None)


def _unreachable(settings: KafkaSettings, cause: Exception) -> Exception:
    if isinstance(refusal := _explained(cause), SettingsError):
        return refusal
    # The client loses a refusal that arrives together with the end of its connection.
    sign_in = ", kafka.username, kafka.password" if settings.password else ""
    sign_in += ", kafka.token_file" if settings.token_file else ""
    return OutageError(
        f"Kafka at {settings.bootstrap_servers} (kafka.bootstrap_servers, "
        f"kafka.security_protocol{sign_in}) is not available: {cause}"
    )


def _options(settings: KafkaSettings) -> dict[str, Any]:
    return sign_in_options(settings) | {
        "bootstrap_servers": [server.strip() for server in settings.bootstrap_servers.split(",")],
        "client_id": CLIENT_ID,
        "bootstrap_timeout_ms": TIMEOUT_MS // 2,
        "reconnect_backoff_max_ms": 1_000,
        "connections_max_idle_ms": _IDLE_MS,
        "metadata_max_age_ms": _IDLE_MS,
    }


def users_options(settings: KafkaSettings) -> dict[str, Any]:
    """`kafka.options`, checked. The environment gives every value as text."""
    known: dict[str, Any] = KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG
    known |= KafkaProducer.DEFAULT_CONFIG
    options: dict[str, Any] = dict(settings.options)
    for name, value in settings.options.items():
        if name not in known:
            raise SettingsError(f"kafka.options.{name}: kafka-python has no such option")
        if _RESERVED_OPTIONS.fullmatch(name):
            raise SettingsError(f"kafka.options.{name}: stream-lism sets this option itself")
        try:
            if name == "api_version":
                options[name] = tuple(map(int, str(value).split(".")))
            elif isinstance(known[name], int | float) or name.endswith("_bytes"):
                kind = bool if isinstance(known[name], bool) else int
                options[name] = msgspec.convert(value, kind, strict=False)
        except (ValueError, msgspec.ValidationError):
            raise SettingsError(f"kafka.options.{name}: the value is of the wrong kind") from None
    return options


@contextmanager
def kafka_errors() -> Iterator[None]:
    """Sort the client's errors into those that may pass and those that will not."""
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        raise _explained(error) from None


def _explained(error: Exception) -> Exception:
    if isinstance(error, LismError):
        return error
    text = str(error) or type(error).__name__
    if isinstance(error, errors.SaslAuthenticationFailedError):
        return SettingsError(
            "Kafka refused kafka.username or kafka.password, or the token or AWS role"
        )
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return SettingsError(f"Kafka does not offer this kafka.sasl_mechanism: {text}")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return SettingsError(f"Kafka's certificate is not trusted; check kafka.ca_file: {text}")
    if isinstance(error, errors.AuthorizationError | errors.PolicyViolationError):
        return NotAllowed(f"the Kafka user needs more rights: {text}")
    if isinstance(error, errors.InvalidSessionTimeoutError):
        return SettingsError("the broker does not allow this kafka.session_timeout_seconds")
    if isinstance(error, errors.InconsistentGroupProtocolError):
        return SettingsError("kafka.group_id names a group of some other program")
    if isinstance(error, errors.InvalidReplicationFactorError):
        return SettingsError(f"Kafka has too few brokers for kafka.replication_factor: {text}")
    if isinstance(error, errors.ProducerFencedError | errors.InvalidProducerEpochError):
        return OutageError("another worker has taken the output topic over")
    if isinstance(error, errors.OffsetOutOfRangeError):
        return OutageError("a position in the topic is outside its log")
    return OutageError(f"Kafka (kafka.bootstrap_servers) is not available: {text}")
