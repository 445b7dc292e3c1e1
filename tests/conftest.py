"""Fixtures for every test, and the rules on skipping."""

import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from scripts.servers.process import HOST, MissingProgram, is_listening

pytest_plugins = ["tests.fixtures.service", "tests.fixtures.snapshot"]

SHARED = Path(__file__).resolve().parents[2] / "shared"
NO_SHARED = "needs the data sets in ../shared"

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# Before any fixture or import reads them: a developer's own settings must not reach a test.
for name in [name for name in os.environ if name.upper().startswith("LISM_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def kafka_address():
    if not is_listening(9092):
        pytest.skip("needs Kafka: run make services-up")
    return f"{HOST}:9092"


@pytest.fixture(scope="session")
def redis_url():
    if not is_listening(6379):
        pytest.skip("needs Redis: run make services-up")
    return f"redis://{HOST}:6379/0"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    return SHARED


@pytest.fixture
def unique_name():
    """A fresh name for a topic, a group or a key prefix."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs a server is slow. The longest files go first, so that no worker ends alone."""

    def runs_processes(item):
        return item.path.parent.name in ("chaos", "end_to_end")

    for item in items:
        on_real = "real" in getattr(getattr(item, "callspec", None), "id", "").split("-")
        if (
            runs_processes(item)
            or on_real
            or {"kafka_address", "redis_url"} & {*getattr(item, "fixturenames", ())}
        ):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: not runs_processes(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo is not None and call.excinfo.errisinstance(MissingProgram):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, str(call.excinfo.value))
    return refuse_skip(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


def refuse_skip(report):
    """With FORBID_SKIPS=1 a skip is a failure, unless it is for data that no clone comes with."""
    if report.skipped and os.environ.get("FORBID_SKIPS") == "1" and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if NO_SHARED not in reason:
            report.outcome = "failed"
            report.longrepr = f"FORBID_SKIPS=1, but this was skipped. {reason}"
    return report
