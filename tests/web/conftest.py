from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.chromium import chromium
from stream_lism.settings.web import WebSettings
from stream_lism.web.server import running
from tests.web.grocer import open_grocer
from tests.web.shop import TOKEN, Shop

expect.set_options(timeout=20_000)


@contextmanager
def served(shop):
    with running(shop.client, WebSettings(port=0)) as shop.address:
        yield shop


@pytest.fixture(scope="package")
def shop():
    """Shared, so tests only read it."""
    with served(Shop().open()) as shop:
        yield shop


@pytest.fixture(scope="package")
def grocer(tmp_path_factory):
    """Shared, so tests only read it."""
    with served(open_grocer(tmp_path_factory.mktemp("grocer"))) as shop:
        yield shop


@pytest.fixture
def own_shop():
    with served(Shop().open()) as shop:
        yield shop


@pytest.fixture
def empty_shop():
    with served(Shop()) as shop:
        yield shop


@pytest.fixture
def locked_address(shop):
    with running(shop.client, WebSettings(port=0, token=TOKEN)) as address:
        yield address


@pytest.fixture(scope="module")
def api(shop):
    # The first request for rules may have to compile the search.
    with httpx.Client(base_url=shop.address, timeout=120) as api:
        yield api


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails its test on a script error, an alert, a policy violation or a request elsewhere."""
    faults = []
    with browser.new_page() as page:
        own = ("http://127.0.0.1:", "file:", "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert faults == []
