"""What exports do to an item's id: stand-ins, 7.0 for 7, ="007" for 007, and 2 x Latte."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from stream_lism.baskets.numbering import Column, coded
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.cells import MISSING, quoted
from stream_lism.ingest.rules.ids import id_text, is_stand_in
from stream_lism.ingest.rules.quantities import NULLS
from stream_lism.ingest.rules.words import folded, spellings
from stream_lism.model.errors import InputError
from stream_lism.model.items import clean_item

_WHOLE = re.compile(r"(0|[1-9]\d*)\.0")
_FRACTION = re.compile(r"\d+\.(?!0$)\d+")
_TIMES = "[x\N{MULTIPLICATION SIGN}]"
_COUNT_FORMS = (
    re.compile(rf"(?P<count>\d{{1,4}}) ?{_TIMES} +(?P<item>.+)"),
    re.compile(rf"(?P<item>.*\S) {_TIMES} ?(?P<count>\d{{1,4}})"),
)


def line_items(
    ids: Column, names: Column | None, report: Report, *, with_counts: bool
) -> tuple[Column, dict[int, str]]:
    """Each line's clean item, and why some codes are unusable. `names` stand in for blank ids."""
    items, faults = _cleaned(ids)
    changes = respellings(items, report, with_counts=with_counts, shared=_shared(ids, items, names))
    column = Column([changes.get(item, item) for item in items], ids.codes)
    if names is not None and not all(column.values):
        column = _with_names_for_blanks(column, names, faults, report)
    if len(set(column.values)) == len(column.values):
        return column, faults
    distinct, merged = coded(column.values)
    faults = {int(merged[code]): reason for code, reason in faults.items()}
    return Column(list(distinct), merged[column.codes]), faults


def _shared(ids: Column, items: list[str], names: Column | None) -> set[str]:
    """The ids such as 0 or NA that stand in for a missing one, and so for many products."""
    suspects = [item for item in filter(keys.SUSPECT.fullmatch, items) if item]
    doubtful = {item for item in suspects if is_stand_in(id_text(item)) and item not in NULLS}
    if not doubtful:
        return doubtful
    others = [item for item in items if item and item not in doubtful]
    coded_items = sum(any(map(str.isdigit, item)) for item in others) > len(others) * 0.8

    def stands_in(item: str) -> bool:
        if names is not None:
            rows = np.isin(ids.codes, [at for at, own in enumerate(items) if own == item])
            if len({id_text(names.values[at]) for at in np.unique(names.codes[rows])} - {""}) > 1:
                return True
        return (
            not keys.counts_from_zero(list(map(id_text, items))) if item[0] == "0" else coded_items
        )

    return set(filter(stands_in, doubtful))


def _with_names_for_blanks(
    column: Column, names: Column, faults: dict[int, str], report: Report
) -> Column:
    items = list(column.values)
    texts, name_faults = _cleaned(names)
    named = Column(texts, names.codes).map(lambda text: text and not _is_null(text), bool)
    identified = column.map(bool, bool)
    rows = np.flatnonzero(named & ~identified)
    if not len(rows):
        return column
    # A name that has one id on other lines is that item, and not a second one.
    ids_of: dict[str, set[str]] = {}
    sound = named & identified & ~np.isin(column.codes, list(faults))
    for pair in np.unique((names.codes.astype(np.int64) << 32 | column.codes)[sound]).tolist():
        ids_of.setdefault(texts[pair >> 32], set()).add(items[pair & 0xFFFF_FFFF])
    stand_ins = [min(ids_of[text]) if len(ids_of.get(text, ())) == 1 else text for text in texts]
    codes = column.codes.astype(np.int32)
    codes[rows] = names.codes[rows].astype(np.int32) + len(items)
    faults |= {code + len(items): reason for code, reason in name_faults.items()}
    report.note(f"Took the item from its name in {counted(len(rows), 'row')} with no item id.")
    return Column(items + stand_ins, codes)


def _cleaned(column: Column) -> tuple[list[str], dict[int, str]]:
    """A bad item costs its own line, not its basket. It keeps a mark, so that it is not blank."""
    if isinstance(column.values, np.ndarray) and column.values.dtype.kind in "iu":
        return list(map(str, column.values.tolist())), {}
    items, faults = [], {}
    values = column.values.tolist() if isinstance(column.values, np.ndarray) else column.values
    for code, value in enumerate(values):
        try:
            item = clean_item(value)
            if reason := keys.damage(item):
                faults[code] = reason
        except InputError as error:
            item, faults[code] = f"\0{code + 1}", str(error)
        items.append(item)
    return items, faults


def respellings(
    items: Sequence[str], report: Report, *, with_counts: bool, shared: Collection[str] = ()
) -> dict[str, str]:
    """What to count in place of some of a table's items; "" is no item. Each rule leaves a note.

    `with_counts` is for tables that have nowhere else to keep a quantity. `shared` items are
    known to be stand-ins.
    """
    changes = _nulls(items, shared, report)
    spelled = [item for item in dict.fromkeys(items) if item and item not in changes]
    plain = spelled
    for step in (_without_guards, _whole_numbers, *([_without_counts] if with_counts else [])):
        if changed := step(plain, report):
            plain = [changed.get(item, item) for item in plain]
    if plain is not spelled:
        changes |= {old: new for old, new in zip(spelled, plain, strict=True) if old != new}
    return changes


def _is_null(item: str) -> bool:
    return (
        item in NULLS
        or not item.strip("-?`")
        or (len(item) < 30 and folded(item) in spellings("no_id"))
    )


def _nulls(items: Sequence[str], shared: Collection[str], report: Report) -> dict[str, str]:
    found = sorted({item for item in filter(keys.SUSPECT.fullmatch, items) if item})
    if nulls := [
        item for item in found if (item in shared or _is_null(item)) and not keys.damage(item)
    ]:
        report.note(f"Read {', '.join(map(quoted, nulls))} as no item.")
    if words := [item for item in found if item.lower() in MISSING and item not in nulls]:
        report.note(
            f"Counted {', '.join(map(quoted, words))} as an item; if it means none, exclude it."
        )
    return dict.fromkeys(nulls, "")


def _without_guards(items: Sequence[str], report: Report) -> dict[str, str]:
    changes = {item: id_text(item) for item in items if item.startswith(("=", "'"))}
    changes = {old: new for old, new in changes.items() if old != new}
    _note_example(changes, "Removed the marks that keep an id as text in a spreadsheet", report)
    return changes


def _whole_numbers(items: Sequence[str], report: Report) -> dict[str, str]:
    """Beside 7.1 or 7.25, the code 7.0 may be meant as it stands."""
    changes = {item: item[:-2] for item in items if item[-2:] == ".0" and _WHOLE.fullmatch(item)}
    if changes and any(map(_FRACTION.fullmatch, items)):
        if twins := sorted(set(changes.values()).intersection(items)):
            report.note(
                f"Counted {quoted(twins[0] + '.0')} apart from {quoted(twins[0])}, "
                "since other items have decimals."
            )
        return {}
    _note_example(changes, "Read items that end in .0 as whole numbers", report)
    return changes


def _without_counts(items: Sequence[str], report: Report) -> dict[str, str]:
    """A count is a quantity if nearly every item has one. Else it may be 2 x 4 timber."""
    filled = set(items) - {""}
    for form in _COUNT_FORMS:
        matches = [match for item in items if " " in item and (match := form.fullmatch(item))]
        bare = {match["item"] for match in matches}
        recurs = len(bare) < len(matches) or not bare.isdisjoint(filled)
        if not (recurs or any(int(match["count"]) == 1 for match in matches)):
            continue
        if len(matches) >= len(filled) * 0.9:
            _note_example({matches[0][0]: matches[0]["item"]}, "Read counts as quantities", report)
            return {match[0]: match["item"] if int(match["count"]) else "" for match in matches}
        report.note(
            f"Kept the count in items such as {quoted(matches[0][0])} as part of the name, "
            "since other items have none."
        )
    return {}


def _note_example(changes: dict[str, str], what: str, report: Report) -> None:
    if changes:
        old, new = next(iter(changes.items()))
        report.note(f"{what}: {quoted(old)} is {quoted(new)}.")
