"""A throwaway certificate authority and the certificates that it signs."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from scripts.servers.process import HOST, program, run


@dataclass(frozen=True)
class Certificates:
    """PEM files. The one leaf is good for a loopback server and for a client of it."""

    authority: Path
    certificate: Path
    key: Path

    def client_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.authority)
        context.load_cert_chain(self.certificate, self.key)
        return context


def make_certificates(folder: Path) -> Certificates:
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificates(folder / "authority.pem", folder / "leaf.pem", folder / "leaf.key")
    authority_key = folder / "authority.key"
    request = [program("openssl", "install openssl"), "req", "-x509", "-nodes", "-days", "2"]
    request += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    run(
        [
            *request,
            *("-subj", "/CN=stream-lism test authority"),
            *("-addext", "keyUsage=critical,keyCertSign"),
            *("-keyout", authority_key, "-out", made.authority),
        ]
    )
    run(
        [
            *request,
            *("-subj", "/CN=localhost", "-CA", made.authority, "-CAkey", authority_key),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
            *("-addext", f"subjectAltName=DNS:localhost,IP:{HOST}"),
            *("-keyout", made.key, "-out", made.certificate),
        ]
    )
    return made
