"""A table's rows while they are read: which still count, and why the others do not."""

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.table import RowBatch


class KeptRows:
    """All the rows of a table, with a mask of those that are kept. Each removal is reported."""

    def __init__(self, batch: RowBatch, sample: TableSample, report: Report) -> None:
        self.numbers, self.columns = batch
        self.sample, self.report = sample, report
        self.kept: Mask = np.ones(len(self.numbers), bool)

    def refuse(self, codes: Integers, faults: dict[int, str]) -> None:
        """Reject the rows whose code has a fault."""
        if faults:
            rows = np.flatnonzero(self.kept & np.isin(codes, list(faults)))
            for number, code in zip(self.numbers[rows].tolist(), codes[rows].tolist(), strict=True):
                self.report.reject(number, faults[code])
            self.kept[rows] = False

    def leave_out(self, rows: Mask, why: str) -> None:
        if left := int(np.count_nonzero(self.kept & rows)):
            self.report.note(f"Left out {counted(left, 'row')} {why}.")
            self.kept[rows] = False

    def compact(self) -> None:
        """Forget the rows that are not kept."""
        if not self.kept.all():
            rows = np.flatnonzero(self.kept)
            self.numbers, self.kept = self.numbers[rows], self.kept[rows]
            self.columns = {at: column.take(rows) for at, column in self.columns.items()}
