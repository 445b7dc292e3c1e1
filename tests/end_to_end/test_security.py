"""TLS and passwords on both servers: what works, what fails at start, and what is never shown."""

import json
import os
import re
import socket
import ssl
import struct
import sys
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import pytest

from scripts.servers.certificates import make_certificates
from scripts.servers.kafka import Kafka
from scripts.servers.process import HOST, free_port
from scripts.servers.redis import Redis
from stream_lism.model.errors import LismError, SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.cluster import KafkaBroker
from tests.end_to_end.deployment import Deployment
from tests.end_to_end.scenario import run_scenario

# Every password here, right or wrong, holds this.
SECRET = "s3cr3t"
_SASL_HANDSHAKE, _SASL_AUTHENTICATE = 17, 36


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    tls = make_certificates(folder / "tls")
    with (
        Kafka(folder / "kafka", tls=tls, users={"lism": f"kafka-{SECRET}"}) as kafka,
        Redis(folder / "redis", tls=tls, users={"lism": f"redis-{SECRET}"}) as redis,
    ):
        yield SimpleNamespace(
            kafka=kafka, redis=redis, tls=tls, stranger=make_certificates(folder / "stranger")
        )


@pytest.fixture
def deployment(tmp_path, secured):
    settings = {
        "kafka.bootstrap_servers": secured.kafka.address,
        "kafka.security_protocol": "SASL_SSL",
        "kafka.sasl_mechanism": "SCRAM-SHA-512",
        "kafka.username": "lism",
        "kafka.password": f"kafka-{SECRET}",
        "kafka.ca_file": secured.tls.authority,
        "redis.url": f"rediss://lism:redis-{SECRET}@{secured.redis.address}/0",
        "redis.ca_file": secured.tls.authority,
        "monitoring.log_level": "debug",
    }
    with Deployment(tmp_path, secured.kafka.internal_address, secured.redis.url, settings) as made:
        yield made
    for process in made.processes:
        assert SECRET not in process.log + process.output


def test_tls_and_authentication_on_both_servers(deployment, shop, tmp_path):
    run_scenario(deployment, shop.write(tmp_path / "shop.jsonl", 4_000), shop.tally)


def test_a_wrong_setting_fails_at_start_and_is_named(deployment, secured):
    nowhere, redis = f"{HOST}:{free_port()}", secured.redis.address
    wrong = f"wrong-{SECRET}"
    no_tls = {"kafka.security_protocol": "SASL_PLAINTEXT", "kafka.ca_file": ""}
    # Those that wait for a server come first, and all run at once.
    mistakes = [
        ("kafka.bootstrap_servers", {"kafka.bootstrap_servers": nowhere}),
        ("kafka.security_protocol", no_tls),
        ("redis.url", {"redis.url": f"rediss://lism:{wrong}@{nowhere}/0"}),
        ("redis.url", {"redis.url": f"redis://lism:{wrong}@{redis}/0", "redis.ca_file": ""}),
        ("kafka.password", {"kafka.password": wrong}),
        ("kafka.password", {"kafka.password": wrong, "kafka.sasl_mechanism": "PLAIN"}),
        ("kafka.ca_file", {"kafka.ca_file": secured.stranger.authority}),
        ("password in redis.url", {"redis.url": f"rediss://lism:{wrong}@{redis}/0"}),
        ("password in redis.url", {"redis.url": f"rediss://{redis}/0"}),
        ("redis.password", {"redis.url": f"rediss://lism:{wrong}/more@{redis}/0"}),
        ("redis.ca_file", {"redis.ca_file": secured.stranger.authority}),
    ]
    attempts = [
        (named, deployment.launch(("consume", "worker")[at % 2], settings=settings))
        for at, (named, settings) in enumerate(mistakes)
    ]
    status = deployment.launch("status", settings={"kafka.password": wrong})
    for named, process in attempts:
        assert process.wait() == 1, process.log
        assert "Traceback" not in process.log, process.log
        assert named in process.log.partition("Error: ")[2], process.log
    assert status.wait() == 0
    assert "kafka.password" in status.log


def unsigned_token(seconds):
    """What Kafka's default validator takes."""
    parts = [{"alg": "none"}, {"sub": "lism", "exp": int(time.time()) + seconds}]
    return "".join(
        urlsafe_b64encode(json.dumps(own).encode()).decode().rstrip("=") + "." for own in parts
    )


def reach(secured, **settings):
    """The cluster's id, as a client with these settings reads it."""
    usual = {"bootstrap_servers": secured.kafka.address, "ca_file": secured.tls.authority}
    settings = KafkaSettings(**usual | settings, security_protocol="SASL_SSL")
    with closing(KafkaBroker(settings)) as broker:
        return broker.cluster_id()


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"{HOST}:{server.server_address[1]}"
        server.shutdown()


def test_oauth_with_a_token_in_a_file(secured, tmp_path):
    (file := tmp_path / "token").write_text(unsigned_token(600) + "\n")
    assert reach(secured, sasl_mechanism="OAUTHBEARER", token_file=file) == secured.kafka.cluster_id
    file.write_text(unsigned_token(-600))
    with pytest.raises(LismError, match="token"):
        reach(secured, sasl_mechanism="OAUTHBEARER", token_file=file)


def test_oauth_with_client_credentials(secured):
    forms = []

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            forms.append(self.rfile.read(int(self.headers["Content-Length"])))
            known = self.headers["Authorization"] == f"Basic {b64encode(b'lism:a%2Fb').decode()}"
            self.send_response(200 if known else 401)
            self.end_headers()
            grant = {"access_token": unsigned_token(600), "expires_in": "600"}
            self.wfile.write(json.dumps(grant if known else {}).encode())

    with serving(HTTPServer((HOST, 0), Issuer)) as address:
        oauth = {"sasl_mechanism": "OAUTHBEARER", "token_url": f"http://{address}/token"}
        oauth |= {"username": "lism", "token_scope": "kafka"}
        for _ in range(2):
            assert reach(secured, **oauth, password="a/b") == secured.kafka.cluster_id
        assert forms == [b"grant_type=client_credentials&scope=kafka"], "one token serves both"
        with pytest.raises(SettingsError, match=r"kafka\.token_url refused"):
            reach(secured, **oauth, password="wrong")


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """Dummy credentials, and no other source of any: no file, container or instance metadata."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")


def test_msk_iam_signs_in_with_the_aws_credentials(secured, aws):
    """Kafka itself has no such mechanism. This stand-in does the sign-in and passes the rest on."""
    pytest.importorskip("botocore")
    signed = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(secured.tls.certificate, secured.tls.key)

    def frame(stream):
        return stream.read(int.from_bytes(stream.read(4)))

    class Msk(BaseRequestHandler):
        def handle(self):
            host, port = secured.kafka.internal_address.split(":")
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as client,
                socket.create_connection((host, port)) as kafka,
            ):
                requests, replies = client.makefile("rb"), kafka.makefile("rb")
                while request := frame(requests):
                    kind, version = struct.unpack(">hh", request[:4])
                    if kind == _SASL_HANDSHAKE:
                        reply = request[4:8] + struct.pack(">hih", 0, 1, 11) + b"AWS_MSK_IAM"
                    elif kind == _SASL_AUTHENTICATE:
                        signed.append(json.loads(re.search(rb'\{"version.*\}', request)[0]))
                        # No error, the bytes {} and no end to the session, in that version's form.
                        body = b"\0\0\0\0\3{}" + bytes(9), b"\0\0\xff\xff\0\0\0\2{}" + bytes(8)
                        reply = request[4:8] + body[version < 2]
                    else:
                        kafka.sendall(len(request).to_bytes(4) + request)
                        reply = frame(replies).replace(int(port).to_bytes(4), own_port)
                    client.sendall(len(reply).to_bytes(4) + reply)

    server = ThreadingTCPServer((HOST, 0), Msk)
    server.daemon_threads, own_port = True, server.server_address[1].to_bytes(4)
    with serving(server) as address:
        found = reach(secured, bootstrap_servers=address, sasl_mechanism="AWS_MSK_IAM")
    assert found == secured.kafka.cluster_id
    assert re.fullmatch(
        r"DUMMY/\d+/eu-west-1/kafka-cluster/aws4_request", signed[0]["x-amz-credential"]
    )


def test_msk_iam_names_what_it_lacks(secured, aws, monkeypatch):
    pytest.importorskip("botocore")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    with pytest.raises(SettingsError, match="AWS_DEFAULT_REGION"):
        reach(secured, sasl_mechanism="AWS_MSK_IAM")
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(SettingsError, match="pip install botocore"):
        reach(secured, sasl_mechanism="AWS_MSK_IAM")
