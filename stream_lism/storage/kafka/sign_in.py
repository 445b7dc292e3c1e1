"""The client options that sign in to Kafka: TLS, passwords, OAuth tokens and AWS IAM."""

import ssl
import time
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import SecretStr

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings

_TOKEN_TIMEOUT_SECONDS = 10


def sign_in_options(settings: KafkaSettings) -> dict[str, Any]:
    """Credentials are tried here first, since the client would only log that it has none."""
    options: dict[str, Any] = {"security_protocol": settings.security_protocol}
    if "SSL" in settings.security_protocol:
        options["ssl_context"] = _tls(settings)
    if "SASL" not in settings.security_protocol:
        return options
    options["sasl_mechanism"] = settings.sasl_mechanism
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        _check_aws()
    elif settings.sasl_mechanism == "OAUTHBEARER":
        tokens = (
            _TokenFile(settings.token_file)
            if settings.token_file
            else _token_endpoint(
                settings.token_url, settings.username, settings.password, settings.token_scope
            )
        )
        tokens.token()
        options["sasl_oauth_token_provider"] = tokens
    elif settings.password:
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password.get_secret_value()
    return options


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise SettingsError(f"kafka.ca_file, cert_file or key_file is unusable: {error}") from None
    return context


def _check_aws() -> None:
    try:
        from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
        from botocore.session import Session  # type: ignore[import-untyped]
    except ImportError:
        raise SettingsError(
            "kafka.sasl_mechanism AWS_MSK_IAM needs botocore: pip install botocore"
        ) from None
    try:
        session = Session()
        if not session.get_config_variable("region"):
            raise SettingsError("AWS_MSK_IAM needs the cluster's region in AWS_DEFAULT_REGION")
        if not (credentials := session.get_credentials()):
            raise OutageError("kafka.sasl_mechanism is AWS_MSK_IAM, but AWS gives no credentials")
        credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise OutageError(f"AWS gives no credentials for AWS_MSK_IAM: {error}") from None


class _TokenFile(AbstractTokenProvider):
    """A token in a file that something else keeps fresh."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def token(self) -> str:
        try:
            return self._path.read_text("utf-8", "replace").strip()
        except OSError as error:
            raise OutageError(f"cannot read kafka.token_file: {error.strerror}") from None


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class _TokenEndpoint(AbstractTokenProvider):
    """Tokens by OAuth's client credentials grant, each used for half its lifetime."""

    def __init__(self, url: str, client: str, secret: SecretStr, scope: str | None) -> None:
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        login = f"{quote_plus(client)}:{quote_plus(secret.get_secret_value())}"
        self._request = Request(url, urlencode(form).encode())
        # So that a redirect does not take the secret elsewhere.
        self._request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(login.encode()).decode()}"
        )
        self._token, self._renew_at = "", 0.0

    def token(self) -> str:
        if time.monotonic() >= self._renew_at:
            grant = self._fetch()
            self._token = grant.access_token
            self._renew_at = time.monotonic() + grant.expires_in / 2
        return self._token

    def _fetch(self) -> _Grant:
        try:
            with urlopen(self._request, timeout=_TOKEN_TIMEOUT_SECONDS) as reply:
                return msgspec.json.decode(reply.read(), type=_Grant, strict=False)
        except msgspec.DecodeError:
            raise OutageError("kafka.token_url answers, but not with an access_token") from None
        except OSError as error:
            if isinstance(error, HTTPError) and error.code in (400, 401, 403):
                raise SettingsError(
                    "kafka.token_url refused kafka.username, kafka.password or kafka.token_scope"
                ) from None
            raise OutageError(f"kafka.token_url is not available: {error}") from None


# One for all the clients of a process.
_token_endpoint = cache(_TokenEndpoint)
