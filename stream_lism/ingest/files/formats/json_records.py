"""JSON objects as a table, with a column for each key."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from stream_lism.ingest.feeds.faults import map_past_errors
from stream_lism.ingest.feeds.reader import PARSE_ERRORS
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.table import BlockBuilder, Body, Row, RowBatch, Table
from stream_lism.model.errors import InputError

Batches = Callable[[], Iterator[Sequence[bytes]]]


class Records(Table):
    """A table with the keys that the sampled objects have."""

    def __init__(self, batches: Batches, sample: list[dict[str, Any]], report: Report) -> None:
        super().__init__(report)
        self._batches = batches
        self._keys = self.header = list(dict.fromkeys(key for record in sample for key in record))

    def rows(self) -> Iterator[Row]:
        for numbers, records in self._decoded(range(len(self._keys))):
            yield from zip(numbers, map(msgspec.structs.astuple, records), strict=True)

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        builder = BlockBuilder(wanted)
        for numbers, records in self._decoded(wanted):
            builder.add(numbers, [map(attrgetter(f"c{at}"), records) for at in wanted])
        yield builder.block()

    def _decoded(self, wanted: Sequence[int]) -> Iterator[tuple[Sequence[int], list[Any]]]:
        keys = {f"c{at}": self._keys[at] for at in wanted}
        try:
            fields: list[Any] = [(field, Any, None) for field in keys]
            record = msgspec.defstruct("Record", fields, rename=keys, gc=False)
        except ValueError:
            raise InputError("a key holds a quote, a backslash or a control character") from None
        decode, first = msgspec.json.Decoder(record).decode, 1
        for payloads in self._batches():
            records, failures = map_past_errors(decode, payloads, PARSE_ERRORS, None)
            numbers: Sequence[int] = range(first, first + len(payloads))
            for at, error in failures.items():
                if payloads[at].strip():
                    self.report.reject(first + at, f"it is not a JSON object ({error})")
            if failures:
                numbers = [number for number in numbers if number - first not in failures]
                records = [record for record in records if record is not None]
            yield numbers, records
            first += len(payloads)
