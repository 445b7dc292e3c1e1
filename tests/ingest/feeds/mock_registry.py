"""The read side of a schema registry's HTTP API, on loopback."""

import json
import struct
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from urllib.parse import urlsplit

import fastavro


class MockRegistry(ThreadingHTTPServer):
    """`failure` is the (status, body) of every answer, or "hang up"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.resources, self.requests = {}, []
        self.failure = self.credentials = None

    def add_avro(self, schema_id, schema):
        """Returns a function from a value to its message."""
        self.resources[f"/schemas/ids/{schema_id}"] = {"schema": json.dumps(schema)}

        def encode(value):
            body = BytesIO()
            fastavro.schemaless_writer(body, schema, value)
            return framing(schema_id) + body.getvalue()

        return encode

    def add_protobuf(self, path, file, **fields):
        compiled = b64encode(file.SerializeToString()).decode()
        self.resources[path] = {"schemaType": "PROTOBUF", "schema": compiled, **fields}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, urlsplit(self.path).path
        registry.requests.append(path)
        given = self.headers.get("Authorization", "")
        if registry.failure == "hang up":
            return
        if registry.failure:
            status, body = registry.failure
        elif registry.credentials and given != f"Basic {b64encode(registry.credentials).decode()}":
            status, body = 401, {"error_code": 401, "message": f"Unauthorized: {given}"}
        elif path in registry.resources:
            status, body = 200, registry.resources[path]
        else:
            status, body = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


def framing(schema_id):
    return struct.pack(">bI", 0, schema_id)


@contextmanager
def running_registry():
    with MockRegistry() as registry:
        threading.Thread(target=registry.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()
