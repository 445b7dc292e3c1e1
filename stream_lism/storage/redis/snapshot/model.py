"""The recommendation model's tables, which are swapped together, apart from the snapshot's."""

from typing import TYPE_CHECKING

from msgspec.json import decode, encode

from stream_lism.mining.suggestions.weights import Assortment, Popular
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.snapshot.staging import BYTES_PER_COMMAND, Hash, replace_tables
from stream_lism.storage.redis.snapshot.tables import from_one_revision, read_names

if TYPE_CHECKING:
    from stream_lism.mining.suggestions.fit import Model


def write_model(store: Store, token: str, model: "Model", version: int) -> None:
    """Replace the model with one that was fitted to the baskets of the snapshot `version`."""
    packed = model.assortment.packed()
    starts = range(0, len(packed), BYTES_PER_COMMAND)
    # Everything is fitted before anything is staged, since staged tables expire.
    substitutes = [(item, encode(own)) for item, own in model.substitutes]
    replace_tables(
        store,
        token,
        "model",
        {"popular": encode(model.assortment.popular), "version": encode(version)},
        Hash("weights", ((item, encode(row)) for item, row in model.rows())),
        Hash("substitutes", substitutes),
        Hash(
            "assortment",
            ((str(n), packed[at : at + BYTES_PER_COMMAND]) for n, at in enumerate(starts)),
        ),
    )


def read_assortment(store: Store) -> Assortment:
    """The current model's assortment, read a part at a time."""
    redis, key = store.redis, store.keys.snapshot

    def read() -> tuple[bytes | None, bytes]:
        parts = (
            redis.hget(key("assortment"), str(n)) for n in range(redis.hlen(key("assortment")))
        )
        return redis.hget(key("model"), "popular"), b"".join(filter(None, parts))

    popular, packed = from_one_revision(store, read)
    if packed:
        return Assortment.unpacked(packed)
    return Assortment.of_popular(decode(popular or b"{}", type=Popular), read_names(store))
