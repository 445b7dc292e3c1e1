"""The process itself: signals, memory and encodings, as containers and Windows have them."""

import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.request

import pytest

from scripts.servers.process import free_port
from stream_lism.service.monitoring import monitoring
from stream_lism.service.runner import as_a_service
from stream_lism.settings.roles import MonitoringSettings

POLISH = "Ćwikła"


def stream_lism(*arguments, first="", **variables):
    """Run the command, after some code of the test's."""
    code = f"import runpy\n{first}\nrunpy.run_module('stream_lism', run_name='__main__')"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | variables, timeout=180)


def on_importing(module, statement):
    return (
        "import os, sys\n"
        "def hook(event, given):\n"
        f"    if event == 'import' and given[0] == {module!r}: {statement}\n"
        "sys.addaudithook(hook)"
    )


@pytest.fixture
def baskets(tmp_path):
    lines = [f"{POLISH},tea\n"] * 30 + [f"a{at % 9},b{at % 9}\n" for at in range(200)]
    (file := tmp_path / "baskets.csv").write_text("".join(lines), "utf-8")
    return file


@pytest.mark.parametrize("command", ["consume", "worker", "serve", "run"])
def test_sigterm_while_a_service_is_still_loading_exits_0(command):
    done = stream_lism(command, first=on_importing("typer", "os.kill(os.getpid(), 15)"))
    assert (done.returncode, done.stderr) == (0, b"")


def test_sigterm_does_not_make_an_unfinished_analysis_look_done(baskets):
    done = stream_lism("mine", baskets, first=on_importing("typer", "os.kill(os.getpid(), 15)"))
    assert done.returncode == -signal.SIGTERM


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
@pytest.mark.parametrize("module", ["numpy", "stream_lism.mining.pipeline"])
def test_too_little_memory_is_one_clear_line(baskets, module):
    cap = "resource.setrlimit(resource.RLIMIT_AS, (1, 1))"
    first = "import resource\n" + on_importing(module, cap)
    done = stream_lism("mine", baskets, first=first, OPENBLAS_NUM_THREADS="1")
    assert done.returncode == 1
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.stderr.splitlines()[-1].startswith(b"Error: out of memory.")


@pytest.mark.slow
def test_a_redirected_table_holds_any_letter(baskets):
    code_page = "import sys; sys.stdout.reconfigure(encoding='cp1252')"
    assert POLISH in stream_lism("mine", baskets, first=code_page).stdout.decode()
    chosen = stream_lism("mine", baskets, PYTHONIOENCODING="cp1252")
    assert (chosen.returncode, b"wik" in chosen.stdout) == (0, True), chosen.stderr


@pytest.mark.slow
def test_the_whole_service_runs_where_nothing_can_be_written(baskets):
    """Permissions do not bind root, so every attempt to write is made to fail instead."""
    read_only = (
        "import errno, os, sys\n"
        "def hook(event, given):\n"
        "    file = event == 'open' and not isinstance(given[0], int) and given[0] != os.devnull\n"
        "    if event == 'os.mkdir' or file and given[2] & (os.O_WRONLY | os.O_RDWR):\n"
        "        raise OSError(errno.EROFS, 'Read-only file system')\n"
        "sys.addaudithook(hook)"
    )
    done = stream_lism("run", baskets, "--no-serve", first=read_only)
    assert (done.returncode, POLISH in done.stdout.decode()) == (0, True), done.stderr.decode()


def test_a_service_never_waits_without_a_timeout(monkeypatch):
    """On Windows, Ctrl-C cannot interrupt such a wait."""
    timeouts = []

    def wait(event, timeout=None):
        timeouts.append(timeout)
        return len(timeouts) > 2

    with as_a_service() as stopping, monkeypatch.context() as patched:
        patched.setattr(threading.Event, "wait", wait)
        assert stopping.wait()
    assert None not in timeouts


def test_monitoring_listens_on_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.xfail("this machine has no IPv6 loopback")
    settings = MonitoringSettings(host="::1", port=free_port())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with monitoring([], settings), direct.open(f"http://[::1]:{settings.port}/livez") as reply:
        assert reply.status == 200
