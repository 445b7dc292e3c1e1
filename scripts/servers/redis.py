"""One Redis or Valkey server."""

import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from scripts.servers.certificates import Certificates
from scripts.servers.process import HOST, STATE, Server, ServerError, program

_VALKEY = STATE / "valkey" / "bin" / "valkey-server"


class Redis(Server):
    """A server with an append-only file that never evicts.

    `tls` makes its port speak TLS only. `users` (name to password) become ACL users with every
    right, and turn the default user off. `config` holds more lines of redis.conf, which win.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        *,
        tls: Certificates | None = None,
        users: Mapping[str, str] | None = None,
        config: Sequence[str] = (),
    ) -> None:
        super().__init__(type(self).__name__, folder, port)
        self.tls = tls
        self.users = dict(users or {})
        self.config = list(config)

    @property
    def url(self) -> str:
        """With the first user's password and the authority to trust, where there are any."""
        login = ":".join(quote(part, safe="") for part in self._login)
        place = f"{login}@{self.address}" if login else self.address
        if self.tls:
            return f"rediss://{place}/0?ssl_ca_certs={quote(str(self.tls.authority))}"
        return f"redis://{place}/0"

    def command(self, *words: object) -> str:
        """Send one command whose reply is a status, a number or a text."""
        connection = socket.create_connection((HOST, self.port), timeout=30)
        if self.tls:
            connection = self.tls.client_context().wrap_socket(connection, server_hostname=HOST)
        with connection:
            if self.users:
                _exchange(connection, ("AUTH", *self._login))
            return _exchange(connection, words)

    def executable(self) -> str:
        return program("redis-server", "install Redis 7 or later")

    def prepare(self) -> list[str]:
        executable = self.executable()
        lines = [f"bind {HOST}", "set-proc-title no", *self._port_lines(), *self._user_lines()]
        lines += ["appendonly yes", 'save ""', "maxmemory-policy noeviction"]
        lines += ["rdbcompression no", *self.config]
        self.config_file.write_text("\n".join(lines) + "\n")
        return [executable, str(self.config_file)]

    def is_ready(self) -> bool:
        try:
            return self.command("PING") == "PONG"
        except OSError:
            return False
        except ServerError as refusal:
            return "NOAUTH" in str(refusal)  # `config` set a password; LOADING means not yet

    @property
    def _login(self) -> tuple[str, ...]:
        return next(iter(self.users.items()), ())

    def _port_lines(self) -> list[str]:
        if not self.tls:
            return [f"port {self.port}"]
        return [
            "port 0",
            f"tls-port {self.port}",
            f'tls-cert-file "{self.tls.certificate}"',
            f'tls-key-file "{self.tls.key}"',
            f'tls-ca-cert-file "{self.tls.authority}"',
            "tls-auth-clients optional",
        ]

    def _user_lines(self) -> list[str]:
        lines = [f"user {name} on >{secret} ~* &* +@all" for name, secret in self.users.items()]
        return lines + ["user default off"] * bool(lines and "default" not in self.users)


class Valkey(Redis):
    """The same, on Valkey: from PATH, or from where `make valkey` installs it."""

    def executable(self) -> str:
        return str(_VALKEY) if _VALKEY.exists() else program("valkey-server", "run make valkey")


def _exchange(connection: socket.socket, words: Sequence[object]) -> str:
    parts = [str(word).encode() for word in words]
    request = b"".join(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts)
    connection.sendall(b"*%d\r\n%s" % (len(parts), request))
    with connection.makefile("rb") as reply:
        line = reply.readline().decode().rstrip()
        kind, text = line[:1], line[1:]
        if kind == "$":
            return reply.read(max(int(text), 0)).decode()
    if kind not in ("+", ":"):
        raise ServerError(f"Redis answered {words[0]} with {line!r}")
    return text
