"""Protobuf with no generated code: each message class is built from the registry's schema."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from confluent_kafka.schema_registry import (
    Schema,
    SchemaRegistryClient,
    dual_schema_id_deserializer,
)
from confluent_kafka.schema_registry.common.serde import SchemaId
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

# The registry's name for a schema as a compiled descriptor, rather than as .proto text.
COMPILED = "serialized"


class ProtobufReader:
    """Keeps one of Confluent's deserializers for each message type that it meets."""

    def __init__(self, client: SchemaRegistryClient, options: Mapping[str, object]) -> None:
        self._client, self._options = client, dict(options)
        self._deserializers: dict[tuple[object, ...], Any] = {}

    def read(self, payload: bytes, context: SerializationContext) -> dict[str, Any]:
        written = SchemaId("PROTOBUF")
        dual_schema_id_deserializer(payload, context, written)
        key = written.id, written.guid, *(written.message_indexes or ())
        if key not in self._deserializers:
            message_class = self._message_class(written, f"{context.topic}-value")
            self._deserializers[key] = ProtobufDeserializer(
                message_class, self._options, self._client
            )
        # Defaults are written out, or a quantity of zero would pass for none given.
        return MessageToDict(
            self._deserializers[key](payload, context),
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
        )

    def _message_class(self, written: SchemaId, subject: str) -> Any:
        if written.id is None:
            schema = self._client.get_schema_by_guid(str(written.guid), COMPILED)
        else:
            schema = self._client.get_schema(written.id, subject, COMPILED)
        pool = descriptor_pool.DescriptorPool()
        file = self._load("feed.proto", schema, pool, set())
        first, *nested = written.message_indexes or [0]
        message = file.message_type[first]
        path = [file.package, message.name]
        for index in nested:
            message = message.nested_type[index]
            path.append(message.name)
        return GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, path))))

    def _load(
        self, name: str, schema: Schema | None, pool: Any, loaded: set[str]
    ) -> FileDescriptorProto:
        """Add a file to the pool after its imports. One with no schema ships with the libraries."""
        if schema is None:
            compiled = descriptor_pool.Default().FindFileByName(name).serialized_pb
        else:
            compiled = b64decode(schema.schema_str or "")
        file = FileDescriptorProto.FromString(compiled)
        file.name = name
        references: dict[Any, Any] = {
            each.name: each for each in (schema and schema.references) or ()
        }
        for imported in file.dependency:
            if imported not in loaded:
                loaded.add(imported)
                self._load(imported, self._referenced(references.get(imported)), pool, loaded)
        pool.Add(file)
        return file

    def _referenced(self, reference: Any) -> Schema | None:
        if reference is None:
            return None
        return self._client.get_version(reference.subject, reference.version, True, COMPILED).schema
