"""The item of each line: its id, or its name where it has none."""

import numpy as np

from stream_lism.baskets.numbering import Column
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.spellings import respellings
from stream_lism.ingest.rules.quantities import NULLS
from stream_lism.model.errors import InputError
from stream_lism.model.items import clean_item


def line_items(
    ids: Column, names: Column | None, report: Report, *, with_counts: bool
) -> tuple[Column, dict[int, str]]:
    """Clean items, and why some of their codes are unusable. `names` stand in for blank ids."""
    items, faults = _cleaned(ids)
    if changes := respellings(items, report, with_counts=with_counts):
        items = [changes.get(item, item) for item in items]
    column = Column(items, ids.codes)
    if names is None or all(items):
        return column, faults

    texts, name_faults = _cleaned(names)
    named = Column(texts, names.codes).map(lambda text: text and text not in NULLS, bool)
    identified = column.map(bool, bool)
    rows = np.flatnonzero(named & ~identified)
    if not len(rows):
        return column, faults
    # A name that has one id on other lines is that item, and not a second one.
    ids_of: dict[str, set[str]] = {}
    sound = named & identified & ~np.isin(ids.codes, list(faults))
    for pair in np.unique((names.codes.astype(np.int64) << 32 | ids.codes)[sound]).tolist():
        ids_of.setdefault(texts[pair >> 32], set()).add(items[pair & 0xFFFF_FFFF])
    stand_ins = [min(ids_of[text]) if len(ids_of.get(text, ())) == 1 else text for text in texts]
    codes = ids.codes.astype(np.int32)
    codes[rows] = names.codes[rows].astype(np.int32) + len(items)
    faults |= {code + len(items): reason for code, reason in name_faults.items()}
    report.note(f"Took the item from its name in {counted(len(rows), 'row')} with no item id.")
    return Column(items + stand_ins, codes), faults


def _cleaned(column: Column) -> tuple[list[str], dict[int, str]]:
    """A bad item costs its own line, not its basket. It keeps a stand-in, so it is not blank."""
    items, faults = [], {}
    for code, value in enumerate(column.values):
        try:
            item = clean_item(value)
            if reason := keys.damage(item):
                faults[code] = reason
        except InputError as error:
            item, faults[code] = "?", str(error)
        items.append(item)
    return items, faults
