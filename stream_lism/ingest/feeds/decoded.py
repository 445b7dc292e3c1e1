"""What the decoder makes of a batch of records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.model.records import Record


class Reject(NamedTuple):
    """A record that cannot be counted. The reason holds none of its content."""

    record: Record
    reason: str


@dataclass(frozen=True)
class Decoded:
    """Non-empty baskets, each with the offset and time in seconds of the record that completed it.

    `ignored` counts the messages that were filtered out or held no purchase. `warnings` point to
    a likely mistake in the feed or its settings; a decoder gives each one once.
    """

    baskets: Baskets
    offsets: Integers
    arrivals: Floats
    rejects: Sequence[Reject] = ()
    tombstones: int = 0
    ignored: int = 0
    warnings: Sequence[str] = ()
