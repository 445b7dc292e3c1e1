import json
import logging
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest

from stream_lism.model.errors import SettingsError
from stream_lism.settings.web import WebSettings
from stream_lism.web.guard import MAX_ADDRESS_BYTES, MAX_BODY_BYTES
from stream_lism.web.server import running
from tests.web.shop import TOKEN


@pytest.mark.slow
@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:1", "[::1]:1", "[::1]"])
def test_loopback_names_pass(api, host):
    assert api.get("/api/status", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["shop.example", "localhost.example:80", "127.0.0.1.example", ""])
@pytest.mark.parametrize("path", ["/", "/api/status"])
def test_foreign_host_headers_are_refused(api, host, path):
    reply = api.get(path, headers={"Host": host})
    assert (reply.status_code, reply.json()["error"]) == (400, "foreign_host")


@pytest.mark.parametrize("token", [None, ""])
def test_an_outside_address_needs_a_token(shop, token):
    settings = WebSettings(host="0.0.0.0", port=0, token=token)
    with pytest.raises(SettingsError, match="needs a token"), running(shop.client, settings):
        pass


def test_a_token_that_no_header_could_carry_is_refused_unprinted():
    with pytest.raises(SettingsError, match="ASCII") as caught:
        WebSettings().updated(token="sésame ouvre-toi")
    assert "ouvre" not in str(caught.value)


@pytest.mark.slow
def test_the_token_guards_all_data_and_stays_out_of_logs(locked_address, caplog):
    caplog.set_level(logging.DEBUG)
    with httpx.Client(base_url=locked_address) as api:
        paths = [path for path in api.get("/openapi.json").json()["paths"] if "/api/" in path]
        assert len(paths) > 10
        for path in [*paths, "/metrics"]:
            for header in ("", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN}x"):
                assert api.get(path, headers={"Authorization": header}).status_code == 401
        right = {"Authorization": f"Bearer {TOKEN}"}
        for path in ("/api/itemsets", "/metrics"):
            assert api.get(path, headers=right).status_code == 200
        for path in ("/", "/page/live.js", "/livez", "/readyz"):
            assert api.get(path).status_code == 200
    assert TOKEN not in caplog.text


def test_request_sizes_are_limited(api):
    headers = {"Content-Type": "application/json"}
    body = b" " * MAX_BODY_BYTES + b'{"cart": []}'
    assert api.post("/api/suggest", content=body[-MAX_BODY_BYTES:], headers=headers).is_success
    assert api.post("/api/suggest", content=body, headers=headers).status_code == 413
    assert api.post("/api/suggest", content=iter([body]), headers=headers).status_code == 413
    assert api.get("/api/itemset", params={"id": "x" * MAX_ADDRESS_BYTES}).status_code == 414


HALF_SENT = (
    b"",
    b"GET /livez HTTP/1.1\r\nHost: loc",
    b"POST /api/suggest HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
)


def half_sent(stack, address, text):
    connection = socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=30)
    connection.sendall(text)
    return stack.enter_context(connection)


def test_a_half_sent_request_times_out_but_a_long_answer_does_not(shop, monkeypatch):
    monkeypatch.setattr("stream_lism.web.server.REQUEST_SECONDS", 0.5)
    with ExitStack() as stack:
        whole = b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n"
        stream = half_sent(stack, shop.address, whole)
        for connection in [half_sent(stack, shop.address, text) for text in HALF_SENT]:
            assert connection.recv(100) == b""
        stream.settimeout(0.3)
        with pytest.raises(TimeoutError):
            while stream.recv(10_000):
                pass


def test_too_many_half_sent_requests_lose_the_oldest(shop, api, monkeypatch):
    monkeypatch.setattr("stream_lism.web.server.REQUEST_SECONDS", 600)
    monkeypatch.setattr("stream_lism.web.server.MOST_UNFINISHED", 5)
    with ExitStack() as stack:
        connections = [half_sent(stack, shop.address, HALF_SENT[0]) for _ in range(20)]
        assert [connection.recv(100) for connection in connections[:15]] == [b""] * 15
        assert api.get("/livez").status_code == 200


def test_every_answer_carries_the_policy(api):
    for path in ("/", "/api/status", "/nowhere"):
        policy = api.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_a_taken_port_is_a_clear_error(shop):
    settings = WebSettings(port=urlsplit(shop.address).port)
    with pytest.raises(SettingsError, match=r"is taken.*--port"), running(shop.client, settings):
        pass


def test_an_open_stream_ends_cleanly_with_the_server(shop):
    with httpx.Client() as api:
        with running(shop.client, WebSettings(port=0)) as address:
            stream = api.send(api.build_request("GET", f"{address}api/events"), stream=True)
            lines = stream.iter_lines()
            assert next(lines) == "event: snapshot"
        # A stream that was cancelled after the grace period would raise here.
        assert list(lines)[-1] == ""


@pytest.mark.slow
def test_serve_outlasts_an_absent_store_and_exits_0_on_sigterm():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        environment = {"LISM_REDIS__URL": f"redis://127.0.0.1:{silent.getsockname()[1]}/0"}
        command = [sys.executable, "-m", "stream_lism", "serve", "--port", "0"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as serve:
            try:
                address = serve.stderr.readline().split()[-1]
                assert httpx.get(f"{address}livez").status_code == 200
                assert httpx.get(f"{address}readyz", timeout=30).json()["error"] == "outage"
            finally:
                serve.send_signal(signal.SIGTERM)
        assert serve.returncode == 0


@pytest.mark.slow
def test_serve_logs_json_and_has_only_its_own_metrics():
    command = [sys.executable, "-m", "stream_lism", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as serve:
        try:
            address = serve.stderr.readline().split()[-1]
            assert "lism_worker_active" not in httpx.get(f"{address}metrics").text
            with socket.create_connection(("127.0.0.1", urlsplit(address).port)) as connection:
                connection.sendall(b"not HTTP\r\n\r\n")
                assert json.loads(serve.stderr.readline())["level"] == "warning"
        finally:
            serve.send_signal(signal.SIGTERM)
