"""Who may ask, how much they may send, and what a browser may do with the answer."""

import hmac
import ipaddress
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream_lism.web.problems import problem
from stream_lism.web.replies import Reply

MAX_ADDRESS_BYTES = 16 * 1024
MAX_BODY_BYTES = 256 * 1024

# These hold no data. The page must load before it can ask for the token.
OPEN_PATHS = frozenset({"/", "/livez", "/readyz", "/openapi.json"})
OPEN_FOLDER = "/page/"

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Middleware that checks the Host header, the request's size and the token.

    With `local_names`, only they and loopback addresses pass as Host, which stops DNS rebinding.
    """

    def __init__(self, app: ASGIApp, token: str, local_names: Collection[str] | None) -> None:
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._token = token.encode()
        self._local_names = local_names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Reply | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not self._knows_host(headers.get("host", "")):
            return problem(400, "foreign_host", "this server answers only to a loopback address")
        if len(path) + len(scope["query_string"]) > MAX_ADDRESS_BYTES:
            return problem(414, "too_large", f"an address may have {MAX_ADDRESS_BYTES:,} bytes")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, "too_large", f"a body may have {MAX_BODY_BYTES:,} bytes")
        if self._token and path not in OPEN_PATHS and not path.startswith(OPEN_FOLDER):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), self._token):
                return problem(401, "unauthorized", "send the header Authorization: Bearer TOKEN")
        return None

    def _knows_host(self, header: str) -> bool:
        if self._local_names is None:
            return True
        name, _, port = header.lower().rpartition(":")
        if not (name and port.isdigit()):
            name = header.lower()
        return name in self._local_names or is_loopback(name.strip("[]"))


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False
