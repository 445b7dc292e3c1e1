"""Avro and Protobuf messages as JSON, through Confluent's deserializers and a schema registry."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

from stream_lism.ingest.feeds.faults import size_fault
from stream_lism.ingest.feeds.protobuf import ProtobufReader
from stream_lism.model.errors import InputError, OutageError, SettingsError
from stream_lism.model.records import Record
from stream_lism.settings.feed import FeedSettings, RegistrySettings

# Short, and with no retries: the consumer pauses and tries again without leaving its group.
TIMEOUT_SECONDS = 5
SCHEMA_NOT_FOUND = 40403
DESERIALIZER_OPTIONS = {"subject.name.strategy.type": "TOPIC"}


class RegistryTranslator:
    """Translates to JSON, so that one mapping and one set of rules serve every format."""

    def __init__(self, feed: FeedSettings, topic: str) -> None:
        self._topic, self._format = topic, feed.format.title()
        self._client = _connect(feed.registry)
        weakref.finalize(self, self._client.close)
        self._deserialize: Callable[[bytes, SerializationContext], object] = (
            AvroDeserializer(self._client, conf=DESERIALIZER_OPTIONS)
            if feed.format == "avro"
            else ProtobufReader(self._client, DESERIALIZER_OPTIONS).read
        )

    def to_json(self, records: Sequence[Record]) -> tuple[list[bytes], dict[int, str]]:
        """Each record's JSON, or b"" and the reason by position. Raises OutageError."""
        self._client.unknown.clear()
        payloads, faults = [b""] * len(records), {}
        for at, record in enumerate(records):
            try:
                payloads[at] = self._translate(record)
            except InputError as error:
                faults[at] = str(error)
        return payloads, faults

    def _translate(self, record: Record) -> bytes:
        payload = record.value or b""
        if fault := size_fault(payload):
            raise InputError(fault)
        context = SerializationContext(self._topic, MessageField.VALUE, list(record.headers))
        try:
            return msgspec.json.encode(self._deserialize(payload, context))
        except (InputError, OutageError):
            raise
        except Exception as error:
            # Bad bytes raise all kinds of errors here, and their text may quote the payload.
            raise InputError(
                f"the message is not {self._format} that fits a registered schema"
                f" ({type(error).__name__})"
            ) from None


class _Client(SchemaRegistryClient):
    """Turns every failed look-up into an outage, except the answer that there is no such schema."""

    unknown: set[object]

    def get_schema(self, *args: Any, **options: Any) -> Any:
        return self._look_up(super().get_schema, *args, **options)

    def get_schema_by_guid(self, *args: Any, **options: Any) -> Any:
        return self._look_up(super().get_schema_by_guid, *args, **options)

    def get_version(self, *args: Any, **options: Any) -> Any:
        return self._look_up(super().get_version, *args, **options)

    def _look_up(self, get: Callable[..., Any], schema: object, *args: Any, **options: Any) -> Any:
        if schema not in self.unknown:
            try:
                return get(schema, *args, **options)
            except SchemaRegistryError as error:
                if error.error_code != SCHEMA_NOT_FOUND:
                    raise OutageError(_refusal(error.http_status_code)) from None
                self.unknown.add(schema)
            except Exception as error:
                raise OutageError(
                    f"the schema registry at feed.registry.url is away ({type(error).__name__})"
                ) from None
        raise InputError(f"the schema registry has no schema {schema}")


def _refusal(status: int) -> str:
    if status in (401, 403):
        return f"the schema registry refused feed.registry.username and password (HTTP {status})"
    return f"the schema registry at feed.registry.url answered with HTTP {status}"


def _connect(registry: RegistrySettings) -> _Client:
    options: dict[str, object] = {"timeout": TIMEOUT_SECONDS, "max.retries": 0}
    if registry.url:
        options["url"] = registry.url.get_secret_value()
    if registry.username and registry.password:
        secrets = registry.username.get_secret_value(), registry.password.get_secret_value()
        options["basic.auth.user.info"] = ":".join(secrets)
    if registry.ca_file:
        options["ssl.ca.location"] = str(registry.ca_file)
    try:
        client = _Client(options)
    except OSError as error:
        raise SettingsError(f"feed.registry.ca_file cannot be used: {error.strerror}") from None
    except ValueError:
        raise SettingsError("feed.registry.url is not a list of HTTP addresses") from None
    client.unknown = set()
    return client
