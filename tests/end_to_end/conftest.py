from contextlib import ExitStack

import pytest

from scripts.servers.redis import Redis
from tests.end_to_end.deployment import Deployment
from tests.end_to_end.shop import Shop


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def deployment(tmp_path, stack, kafka_address, redis_url):
    return stack.enter_context(Deployment(tmp_path, kafka_address, redis_url))


@pytest.fixture
def own_redis(tmp_path, stack):
    """A Redis that the test may stop or misconfigure."""
    return stack.enter_context(Redis(tmp_path / "redis"))


@pytest.fixture
def deploy(tmp_path, stack, kafka_address):
    """Makes a deployment on the Redis at a URL."""

    def deploy(url, settings=None):
        return stack.enter_context(Deployment(tmp_path, kafka_address, url, settings))

    return deploy
