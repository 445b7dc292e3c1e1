"""What every kafka-python client here shares: its options, and what its errors mean."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import errors

from stream_lism.errors import OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings

TIMEOUT_MS = 10_000


def client_options(settings: KafkaSettings) -> dict[str, Any]:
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


def reader_options(settings: KafkaSettings) -> dict[str, Any]:
    """The client's own defaults skip offsets, commit them early and read aborted records."""
    return client_options(settings) | {
        "auto_offset_reset": "none",
        "enable_auto_commit": False,
        "isolation_level": "read_committed",
        "allow_auto_create_topics": False,
        "metrics_enabled": False,
        "max_poll_records": 5_000,
        "fetch_max_wait_ms": 200,
    }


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
    if isinstance(error, errors.OffsetOutOfRangeError):
        return OutageError("a position in the topic is outside its log")
    return OutageError(
        f"Kafka (kafka.bootstrap_servers, kafka.security_protocol) is not available: {text}"
    )
