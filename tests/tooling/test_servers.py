import os
import socket

import pytest
import redis

from scripts.servers.__main__ import up
from scripts.servers.process import HOST, ServerError, free_port
from scripts.servers.redis import Redis


def test_redis_keeps_its_data_through_a_crash(tmp_path):
    with Redis(tmp_path) as server:
        redis.from_url(server.url).set("tea", "jam")
        first_pid = server.pid
        server.restart(crash=True)
        assert server.pid != first_pid
        assert redis.from_url(server.url).get("tea") == b"jam"
    assert server.pid is None


def test_a_taken_port_is_named_and_nothing_is_left_running(tmp_path):
    first, second = Redis(tmp_path / "first"), Redis(tmp_path / "second")
    with (
        socket.create_server((HOST, second.port)),
        pytest.raises(ServerError, match=f"another program holds port {second.port}"),
    ):
        up([first, second])
    assert first.pid is None


def test_a_later_run_stops_the_server_by_its_recorded_pid(tmp_path):
    with Redis(tmp_path) as server:
        Redis(tmp_path, server.port).stop()
        assert server.pid is None


def test_a_recorded_pid_that_another_process_now_has_is_not_the_server(tmp_path):
    (tmp_path / "server.pid").write_text(str(os.getpid()))
    assert Redis(tmp_path, free_port()).pid is None


def test_a_server_that_cannot_start_shows_its_log(tmp_path):
    with pytest.raises(ServerError, match="no-such-directive"):
        Redis(tmp_path, config=["no-such-directive 1"]).start()
