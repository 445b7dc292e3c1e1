"""Reading several files or sheets as one input, and choosing among those that were only found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.ingest.files.outcome import Reading, Report, counted
from stream_lism.ingest.rules.words import spellings, words_in
from stream_lism.model.errors import InputError
from stream_lism.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_lism.ingest.files.tables.reading import SampledTable, StackedTables
    from stream_lism.ingest.files.tables.table import Table

_NAMES_SHOWN = 8


@dataclass(eq=False)
class Part:
    """A file or a sheet: a table, or else what reads its baskets.

    `kind` is a file's suffix, and None for a sheet. `constants` are further columns.
    """

    report: Report
    content: "Table | Callable[[], Baskets]"
    kind: str | None = ""
    constants: Mapping[str, str] = field(default_factory=dict)
    _sampled: "SampledTable | None" = None

    def sampled(self, settings: FileSettings) -> "SampledTable":
        from stream_lism.ingest.files.tables.reading import sampled

        assert not callable(self.content)
        self._sampled = self._sampled or sampled(self.content, settings, self.constants)
        return self._sampled


def read_parts(parts: Sequence[Part], settings: FileSettings, report: Report) -> Reading:
    """The baskets of all the parts. The lines of an order may lie in several."""
    report.include([part.report for part in parts])
    if len(parts) > 1:
        report.note(f"Read {counted(len(parts), 'part')}: {names_of(parts)}.")
    found, of_lines, prefixed = [], False, False
    for group in _groups(parts, settings):
        if callable(group[0].content):
            found += [own.content() for own in group if callable(own.content)]
        else:
            tables = _stacked(group, settings, report)
            found.append(tables.baskets())
            of_lines = tables.plan.layout == "lines" and not tables.sample.line_keys
            prefixed |= len(tables.plan.ids) > 1 and not settings.id_column
    for part in parts:
        report.absorb(part.report)
    baskets = concatenate(found)
    # Lines that are gathered by id and time make no basket twice.
    reading = report.reading(baskets, settings.conditions, distinct=of_lines and len(found) == 1)
    return replace(reading, ids_have_store=prefixed)


def with_baskets(parts: Sequence[Part], settings: FileSettings, report: Report) -> list[Part]:
    """Of the files in a folder or archive, or of a workbook's sheets, those with the baskets."""
    if len(parts) == 1:
        return list(parts)
    reasons: list[InputError] = []
    usable = [part for part in parts if _has_rows(part, settings, reasons)]
    sales = [
        own
        for own in usable
        if spellings("not_sales").isdisjoint(words_in(PurePath(own.report.name).name))
    ]
    judged = []
    for group in _groups(sales or usable, settings):
        try:
            judged.append((*_judged(group, settings), group))
        except InputError as error:
            reasons.insert(0, InputError(f"{group[0].report.name}: {error}"))
    if not judged:
        raise InputError(f"none of {names_of(parts)} holds baskets and items. In {reasons[0]}")
    best = max(certainty for certainty, _, _ in judged)
    rivals = [(reading, group) for certainty, reading, group in judged if certainty == best]
    chosen = [part for part in parts if any(part in group for _, group in rivals)]
    if len({reading for reading, _ in rivals}) > 1:
        fix = "choose with --sheet" if chosen[0].kind is None else "name the files to read"
        raise InputError(f"{fix}, since several could hold the baskets: {names_of(chosen)}")
    if skipped := [part for part in parts if part not in chosen]:
        report.note(f"Took the baskets from {names_of(chosen)}, and skipped {names_of(skipped)}.")
    return chosen


def names_of(parts: Sequence[Part]) -> str:
    names = ", ".join(repr(part.report.name[-80:]) for part in parts[:_NAMES_SHOWN])
    return names + (f" and {len(parts) - _NAMES_SHOWN:,} more" if len(parts) > _NAMES_SHOWN else "")


def _has_rows(part: Part, settings: FileSettings, reasons: list[InputError]) -> bool:
    """A part with no rows can be passed over, but not one that is damaged."""
    try:
        return callable(part.content) or bool(part.sampled(settings))
    except InputError as error:
        reasons.append(InputError(f"{part.report.name}: {error}"))
        if "no baskets" not in str(error) and "no rows" not in str(error):
            raise reasons[-1] from None
        return False


def _groups(parts: Sequence[Part], settings: FileSettings) -> list[list[Part]]:
    """Tables with the same columns go together, as do those that go on under another's header."""
    groups: dict[object, list[Part]] = {}
    headed: dict[object, object] = {}
    for part in parts:
        key: object = part.kind, None
        if not callable(part.content):
            table = part.sampled(settings)
            shape = part.kind, table.sample.width
            if header := table.header:
                in_any_order = len(set(header)) == len(header) == table.sample.width
                key = headed[shape] = frozenset(header) if in_any_order else tuple(header)
            else:
                key = headed.get(shape, part if part.kind is None else (part.kind, "no header"))
        groups.setdefault(key, []).append(part)
    return list(groups.values())


def _judged(group: Sequence[Part], settings: FileSettings) -> tuple[int, object]:
    """How certain it is that the parts hold baskets, and what tells its reading from another."""
    if callable(group[0].content):
        return 2, group[0].kind
    tables = _stacked(group, settings, Report())
    plan, header = tables.plan, group[0].sampled(settings).header
    columns = [header[at] for at in (*plan.ids[-1:], plan.items[0]) if at < len(header)]
    return tables.certainty, (plan.layout, *columns) if header else group[0]


def _stacked(group: Sequence[Part], settings: FileSettings, report: Report) -> "StackedTables":
    from stream_lism.ingest.files.tables.reading import StackedTables

    return StackedTables([part.sampled(settings) for part in group], settings, report)
