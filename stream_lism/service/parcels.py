"""Decoded baskets as the messages in which one partition's consumer forwards them to another's."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.texts import Texts
from stream_lism.ingest.feeds.decoder import Decoded
from stream_lism.model.errors import DamageError

_ARRAYS = {
    "starts": np.int64,
    "members": np.int32,
    "times": np.float64,
    "amounts": np.float64,
    "versions": np.float64,
    "cancelled": np.bool_,
}


class Parcel(msgspec.Struct):
    """Baskets in columns, which the partition `sender` has forwarded after `first` others.

    Shoppers are keyed digests, and nothing of a message is kept that the ledger would not keep.
    `offsets` say where the baskets stood in the sender's log.
    """

    sender: int
    first: int
    offsets: list[int]
    arrivals: list[float]
    ids: list[str]
    items: list[str]
    arrays: dict[str, bytes]
    shoppers: list[int | None] | None
    attributes: dict[str, list[str | None]]
    line_states: list[bytes | None] | None
    names: dict[str, str]
    categories: dict[str, dict[str, str]]
    properties: dict[str, dict[str, str]]

    def __len__(self) -> int:
        return len(self.ids)

    def __bytes__(self) -> bytes:
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        return compressor.compress(msgspec.msgpack.encode(self))

    @classmethod
    def of(cls, decoded: Decoded, sender: int, first: int) -> "Parcel":
        baskets, items = decoded.baskets, list(decoded.baskets.items)

        def of_items(known: Mapping[str, str]) -> dict[str, str]:
            return {item: known[item] for item in items if item in known} if known else {}

        columns = {name: getattr(baskets, name) for name in _ARRAYS}
        return cls(
            sender,
            first,
            decoded.offsets.tolist(),
            decoded.arrivals.tolist(),
            baskets.ids.tolist(),
            items,
            {
                name: own.astype(_ARRAYS[name]).tobytes()
                for name, own in columns.items()
                if own is not None
            },
            None if baskets.shoppers is None else baskets.shoppers.tolist(),
            {name: labels.tolist() for name, labels in baskets.attributes.items()},
            None if baskets.line_states is None else baskets.line_states.tolist(),
            of_items(baskets.names),
            {name: of_items(own) for name, own in baskets.categories.items()},
            {name: of_items(own) for name, own in baskets.properties.items()},
        )

    @classmethod
    def read(cls, value: bytes, place: str) -> "Parcel":
        try:
            return msgspec.msgpack.decode(zstandard.decompress(value), type=cls)
        except (zstandard.ZstdError, msgspec.DecodeError):
            raise DamageError(f"{place} cannot be read. Run `stream-lism rebuild`.") from None

    def decoded(self) -> Decoded:
        columns: dict[str, Any] = {
            name: np.frombuffer(own, _ARRAYS[name]) for name, own in self.arrays.items()
        }
        baskets = Baskets(
            items=Texts.of(self.items),
            ids=_objects(self.ids),
            names=self.names,
            categories=self.categories,
            properties=self.properties,
            shoppers=None if self.shoppers is None else _digests(self.shoppers),
            attributes={name: Labels.of(own) for name, own in self.attributes.items()},
            line_states=None if self.line_states is None else _objects(self.line_states),
            **columns,
        )
        return Decoded(baskets, np.array(self.offsets, np.int64), np.array(self.arrivals))


def _objects(values: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def _digests(shoppers: list[Any]) -> Labels:
    labels = Labels.of(shoppers)
    return Labels(labels.values.astype(np.uint64), labels.codes)
