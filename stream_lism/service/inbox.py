"""Reading the parcels that other partitions have forwarded to those of one consumer."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from stream_lism.service.forwarding import Route
from stream_lism.service.parcels import Parcel
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.ledger.manifests import Progress


class Delivery(NamedTuple):
    """A partition's parcels up to `offset` in the forwarding topic, whose id is `topic_id`."""

    parcels: list[Parcel]
    topic_id: str
    offset: int


class Inbox:
    """Reads on from where the progress of each partition of the ledger says.

    After any error, make a new one.
    """

    def __init__(self, broker: Broker, route: Route, progress: Mapping[int, Progress]) -> None:
        self._broker, self._route, self._name = broker, route, route.forwarding_topic
        self._topic = broker.ensure(self._name, route.homes)
        self._positions: dict[int, int] = {}
        for home, span in broker.spans(self._name).items():
            if own := progress.get(route.number(home)):
                known = own.inbox_id == self._topic.id and own.inbox_offset <= span.end
                self._positions[home] = max(span.start, own.inbox_offset if known else 0)
        self._reader = broker.reader(self._name, self._positions)

    def poll(self, timeout_seconds: float) -> dict[int, Delivery]:
        parcels: defaultdict[int, list[Parcel]] = defaultdict(list)
        for record in self._reader.poll(timeout_seconds):
            address = (record.key or b"").rpartition(b":")[2]
            if address.isdigit() and (home := int(address)) in self._positions:
                own, self._positions[home] = parcels[home], record.offset + 1
                if record.key == self._route.key(home):
                    place = f"offset {record.offset} of {self._name}, partition {home},"
                    own.append(Parcel.read(record.value or b"", place))
        return {
            self._route.number(home): Delivery(own, self._topic.id, self._positions[home])
            for home, own in parcels.items()
        }

    def is_current(self) -> bool:
        """False if the topic has been deleted or made again."""
        return self._broker.describe(self._name) == self._topic

    def drained(self) -> set[int]:
        """The partitions for which all that the topic holds has been polled."""
        spans = self._broker.spans(self._name)
        homes = (at for at, span in spans.items() if self._positions.get(at, -1) >= span.end)
        return set(map(self._route.number, homes))

    def close(self) -> None:
        self._reader.close()
