"""JSON objects as a table, with a column for each key."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from stream_lism.ingest.feeds.faults import map_past_errors
from stream_lism.ingest.feeds.reader import PARSE_ERRORS
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.table import BlockBuilder, Body, Row, RowBatch, Table
from stream_lism.model.errors import InputError

Batches = Callable[[], Iterator[Sequence[bytes]]]

# For a smaller file, loading polars takes longer than it saves.
FEWEST_BYTES_FOR_POLARS = 8 << 20


class Records(Table):
    """A table with the keys that the sampled objects have, in a file of `size` bytes."""

    def __init__(
        self, batches: Batches, sample: list[dict[str, Any]], size: int, report: Report
    ) -> None:
        super().__init__(report)
        self._batches, self._size = batches, size
        self._keys = self.header = list(dict.fromkeys(key for record in sample for key in record))

    def rows(self) -> Iterator[Row]:
        for numbers, records in self._decoded(range(len(self._keys))):
            yield from zip(numbers, map(msgspec.structs.astuple, records), strict=True)

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        builder, decoded = BlockBuilder(wanted), self._decoded(wanted)
        fields = [attrgetter(f"c{at}") for at in wanted]
        if self._size < FEWEST_BYTES_FOR_POLARS:
            for numbers, records in decoded:
                builder.add(numbers, [map(field, records) for field in fields])
            yield builder.block()
            return
        from stream_lism.ingest.files.formats.polars_tables import LongColumn

        columns, every = {at: LongColumn() for at in wanted}, []
        for numbers, records in decoded:
            every.append(np.array(numbers, np.int64))
            for column, field in zip(columns.values(), fields, strict=True):
                column.add(list(map(field, records)))
        yield RowBatch(np.concatenate(every), {at: own.column() for at, own in columns.items()})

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
