"""The page as it is deployed: behind a proxy, and on real servers whose roles stop."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from scripts.servers.process import free_port
from tests.end_to_end.deployment import Deployment
from tests.web.shop import INTENTS, TOKEN

pytestmark = pytest.mark.slow
PREFIX = "/shops/north/"


@contextmanager
def proxied(address, strays):
    """Serves `address` under `PREFIX`. Requests outside the prefix are added to `strays`."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(PREFIX):
                strays.append(self.path)
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path, headers = self.path.removeprefix(PREFIX), self.headers.items()
            reply = upstream.request(self.command, path, headers=headers, content=body)
            self.send_response(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.content)

        do_POST = do_GET

    with (
        httpx.Client(base_url=address, timeout=120) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        finally:
            proxy.shutdown()


def test_the_page_works_behind_a_proxy_with_a_path_prefix(page, locked_address):
    strays = []
    with proxied(locked_address, strays) as address:
        page.goto(f"{address}#token={TOKEN}")
        page.locator(".row").first.click()
        with page.expect_download():
            page.get_by_role("button", name="Export CSV").click()
        page.get_by_role("link", name="Start a cart from it").click()
        expect(page.locator(".suggestions li").first).to_be_visible()
        assert page.url.startswith(f"{address}#")
    assert strays == []


def test_stopped_roles_show_as_results_going_stale(page, tmp_path, kafka_address, redis_url):
    port = free_port()
    light, banner = page.locator(".light summary"), page.locator(".banner")
    orders = [(None, json.dumps({"items": items}).encode()) for items in INTENTS * 10]
    with Deployment(tmp_path, kafka_address, redis_url) as service:
        service.create_input(1)
        service.send(orders)
        consumer, server = service.start("consume"), service.start("serve", "--port", port)
        service.until(lambda: "The page is at" in server.log, "the server")
        service.until_counted(len(orders))
        page.goto(f"http://127.0.0.1:{port}/")
        expect(banner).to_contain_text(f"{len(orders)} baskets have been counted")
        expect(banner).to_contain_text("New baskets are not being analysed")

        worker = service.start("worker")
        service.until_mined(len(orders))
        expect(page.locator(".row")).to_have_count(50)
        expect(page.locator(".light")).to_have_attribute("data-state", "well")

        service.stop(worker)
        expect(light).to_have_text("Going stale")
        expect(banner).to_contain_text("New baskets are not being analysed (since")
        expect(banner.locator("p").first).not_to_contain_text("not being counted")
        service.stop(consumer)
        expect(banner).to_contain_text("New baskets are not being counted (since")
        expect(page.locator(".row")).to_have_count(50)
