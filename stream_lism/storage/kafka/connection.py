"""What every kafka-python client here shares: how it connects, and what its errors mean."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from kafka import errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import RECORDS_PER_POLL

TIMEOUT_MS = 10_000

# The client's own defaults skip offsets, commit them early and read aborted records.
READER_OPTIONS: dict[str, Any] = {
    "auto_offset_reset": "none",
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
    "max_poll_records": RECORDS_PER_POLL,
    "fetch_max_wait_ms": 200,
}


def connect(kind: Callable[..., Any], settings: KafkaSettings, **options: Any) -> Any:
    """A client of this kind. One that fails to connect would leave its thread and sockets open."""
    attempts: list[Any] = []
    with kafka_errors(), ExitStack() as unless_connected:

        def network(**configs: Any) -> KafkaNetClient:
            selector = NetworkSelector(**configs)
            made = KafkaNetClient(selector, _Connections(selector, attempts, **configs))
            unless_connected.callback(made.close)
            return made

        try:
            client = kind(kafka_client=network, **_options(settings), **options)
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
    return OutageError(
        f"Kafka at {settings.bootstrap_servers} (kafka.bootstrap_servers, "
        f"kafka.security_protocol{sign_in}) is not available: {cause}"
    )


def _options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.bootstrap_servers.split(",")],
        "client_id": "stream-lism",
        "security_protocol": settings.security_protocol,
        "bootstrap_timeout_ms": TIMEOUT_MS // 2,
        "reconnect_backoff_max_ms": 1_000,
    }
    if settings.password:
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password.get_secret_value()
    if "SSL" in settings.security_protocol:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.cert_file:
                context.load_cert_chain(settings.cert_file, settings.key_file)
        except OSError as error:
            raise SettingsError(
                f"kafka.ca_file, cert_file or key_file is unusable: {error}"
            ) from None
        options["ssl_context"] = context
    return options


@contextmanager
def kafka_errors() -> Iterator[None]:
    """Sort the client's errors into those that may pass and those that will not."""
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        raise _explained(error) from None


def _explained(error: Exception) -> Exception:
    text = str(error) or type(error).__name__
    if isinstance(error, errors.SaslAuthenticationFailedError):
        return SettingsError("Kafka refused kafka.username or kafka.password")
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return SettingsError(f"Kafka does not offer this kafka.sasl_mechanism: {text}")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return SettingsError(f"Kafka's certificate is not trusted; check kafka.ca_file: {text}")
    if isinstance(error, errors.AuthorizationError | errors.PolicyViolationError):
        return SettingsError(f"the Kafka user needs more rights: {text}")
    if isinstance(error, errors.InvalidSessionTimeoutError):
        return SettingsError("the broker does not allow this kafka.session_timeout_seconds")
    if isinstance(error, errors.InconsistentGroupProtocolError):
        return SettingsError("kafka.group_id names a group of some other program")
    if isinstance(error, errors.MessageSizeTooLargeError):
        return SettingsError("a message is larger than its topic's max.message.bytes allows")
    if isinstance(error, errors.ProducerFencedError | errors.InvalidProducerEpochError):
        return OutageError("another worker has taken the output topic over")
    if isinstance(error, errors.OffsetOutOfRangeError):
        return OutageError("a position in the topic is outside its log")
    return OutageError(f"Kafka (kafka.bootstrap_servers) is not available: {text}")
