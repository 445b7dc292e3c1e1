"""The worker's catalogue, kept in Redis so that clients can ask for any level without the file."""

import msgspec
import zstandard
from xxhash import xxh3_64_hexdigest

from stream_lism.ingest.catalogue.catalogue import Catalogue
from stream_lism.model.errors import OutageError
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.snapshot.staging import BYTES_PER_COMMAND, replace_tables

TABLE = "catalogue"
_ATTEMPTS = 5


class PackedCatalogue:
    """A catalogue with its stored form: compressed MessagePack, and a digest of that."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._data = zstandard.compress(msgspec.msgpack.encode(catalogue))
        self.digest = xxh3_64_hexdigest(self._data)

    def publish(self, store: Store, token: str) -> None:
        """Make it the stored one, unless it is already."""
        if stored_digest(store) != self.digest:
            starts = range(0, len(self._data), BYTES_PER_COMMAND)
            parts = {str(at): self._data[at : at + BYTES_PER_COMMAND] for at in starts}
            replace_tables(store, token, TABLE, {"digest": self.digest.encode(), **parts})


def stored_digest(store: Store) -> str:
    with redis_errors():
        digest: bytes | None = store.redis.hget(store.keys.shared(TABLE), "digest")
    return (digest or b"").decode()


def read_catalogue(store: Store) -> tuple[str, Catalogue]:
    """The stored catalogue and its digest; an empty one if no worker has stored any."""
    for _ in range(_ATTEMPTS):
        with redis_errors():
            fields = dict(store.redis.hscan_iter(store.keys.shared(TABLE), count=4))
        if not fields:
            return "", Catalogue()
        data = b"".join(fields[at] for at in sorted(filter(bytes.isdigit, fields), key=int))
        if (digest := xxh3_64_hexdigest(data)).encode() == fields.get(b"digest"):
            return digest, msgspec.msgpack.decode(zstandard.decompress(data), type=Catalogue)
    raise OutageError("the catalogue in Redis kept changing while it was read")
