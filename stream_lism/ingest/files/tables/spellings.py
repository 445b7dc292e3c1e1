"""What exports do to an item's id: null markers, 7.0 for 7, ="007" for 007, and 2 x Latte."""

import re
from collections.abc import Sequence

from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.cells import MISSING, quoted, unguarded
from stream_lism.ingest.rules.quantities import NULLS

_WHOLE = re.compile(r"(0|[1-9]\d*)\.0")
_FRACTION = re.compile(r"\d+\.(?!0$)\d+")
_TIMES = "[x\N{MULTIPLICATION SIGN}]"
_COUNT_FORMS = (
    re.compile(rf"(?P<count>\d{{1,4}}) ?{_TIMES} +(?P<item>.+)"),
    re.compile(rf"(?P<item>.*\S) {_TIMES} ?(?P<count>\d{{1,4}})"),
)


def respellings(items: Sequence[str], report: Report, *, with_counts: bool) -> dict[str, str]:
    """What to count in place of some of a table's items; "" is no item. Each rule leaves a note.

    `with_counts` is for tables that have nowhere else to keep a quantity.
    """
    changes = _nulls(items, report)
    spelled = [item for item in dict.fromkeys(items) if item and item not in changes]
    plain = spelled
    for step in (_without_guards, _whole_numbers, *([_without_counts] if with_counts else [])):
        if changed := step(plain, report):
            plain = [changed.get(item, item) for item in plain]
    if plain is not spelled:
        changes |= {old: new for old, new in zip(spelled, plain, strict=True) if old != new}
    return changes


def _nulls(items: Sequence[str], report: Report) -> dict[str, str]:
    found = sorted({item for item in items if len(item) < 7 and item.lower() in MISSING})
    if nulls := [item for item in found if item in NULLS]:
        report.note(f"Read {', '.join(map(quoted, nulls))} as no item.")
    if words := [item for item in found if item not in NULLS]:
        report.note(
            f"Counted {', '.join(map(quoted, words))} as an item; if it means none, exclude it."
        )
    return dict.fromkeys(nulls, "")


def _without_guards(items: Sequence[str], report: Report) -> dict[str, str]:
    changes = {item: unguarded(item) for item in items if item.startswith(("=", "'"))}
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
