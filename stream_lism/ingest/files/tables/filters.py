"""Rows that are no purchases: finding the columns that say so, and leaving those rows out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.numbering import Column, coded
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.tables.cells import Kind, flag_bought, kind_of, quoted, text_of
from stream_lism.ingest.files.tables.plan import RowFilter
from stream_lism.ingest.files.tables.profiles import ColumnProfile
from stream_lism.ingest.files.tables.roles import ColumnRole
from stream_lism.ingest.files.tables.rows import KeptRows
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.table import Row, batches
from stream_lism.ingest.rules.ids import id_text, is_stand_in
from stream_lism.ingest.rules.statuses import RowStatus, is_no_product, status_of
from stream_lism.ingest.rules.words import folded, spellings
from stream_lism.settings.files import FileSettings

_MOST_STATUSES = 30
_VALUES_SHOWN = 5


def find_filters(sample: TableSample, settings: FileSettings) -> tuple[RowFilter, ...]:
    """A column that the user set a condition on is read by that condition alone."""
    asked = {sample.find_or_none(name): values for name, values in settings.conditions.items()}
    filters = [RowFilter(at, "where", wanted=own) for at, own in asked.items() if at is not None]
    if settings.cancelled_column:
        filters.append(RowFilter(sample.find(settings.cancelled_column), "cancelled", "order"))
    if sample.names:
        taken = {own.column for own in filters} | set(map(sample.find, settings.line_columns))
        free = (own for own in sample.profiles[:200] if own.at not in taken)
        filters += filter(None, map(_filter_for, free))
        # Beside another id, "purchase" above yes and no says which rows are purchases.
        ids = [own for own in sample.profiles[:200] if ColumnRole.ID in own.roles and own.filled]
        flags = [
            own for own in ids if own.meanings == {"basket"} and own.is_flag and own.at not in taken
        ]
        if len(ids) > len(flags) and not settings.id_column:
            filters += [
                RowFilter(own.at, "sold", "line") for own in flags if len(set(own.texts)) == 2
            ]
    return tuple(filters)


def in_force(filters: Sequence[RowFilter], settings: FileSettings) -> tuple[RowFilter, ...]:
    return tuple(own for own in filters if own.kind == "where" or not settings.all_rows)


def _filter_for(column: ColumnProfile) -> RowFilter | None:
    roles, meanings, at = column.roles, column.meanings, column.at
    of_line, of_order = bool(meanings & {"line", "item"}), "basket" in meanings
    if ColumnRole.VOIDED in roles:
        return RowFilter(at, "cancelled", None if of_order and not of_line else "line")
    if ColumnRole.CANCELLED in roles or ColumnRole.STATUS in roles:
        rule = RowFilter(at, "status" if ColumnRole.STATUS in roles else "cancelled")
        return replace(rule, covers="line" if of_line else "order" if of_order else None)
    if ColumnRole.EVENT in roles:
        return None if column.is_flag and column.filled else RowFilter(at, "event", "line")
    if ColumnRole.SOLD in roles:
        return RowFilter(at, "sold", "line") if column.is_flag and any(column.texts) else None
    if not (ColumnRole.TYPE in roles or meanings <= {"other", "status", "state", "type"}):
        return None

    # Under a header that could be anything, the values must speak of purchases.
    if not 0 < column.distinct <= _MOST_STATUSES:
        return None
    statuses = list(map(status_of, column.counts))
    goods = not spellings("goods").isdisjoint(map(folded, column.counts))
    if ColumnRole.TYPE in roles:
        return RowFilter(at, "type", "line") if goods or RowStatus.PURCHASE in statuses else None
    if statuses.count(RowStatus.UNKNOWN) * 3 > len(statuses):
        return None
    if RowStatus.PURCHASE in statuses and RowStatus.NOT_BOUGHT in statuses:
        return RowFilter(at, "type", "line")
    return (
        RowFilter(at, "status") if RowStatus.CANCELLED in statuses or "state" in meanings else None
    )


def purchases_among(rows: Iterable[Row], filters: Sequence[RowFilter]) -> Iterator[Row]:
    """The rows that are plainly purchases, in a log in which other rows may have other columns."""
    rules = [rule for rule in filters if rule.kind in ("event", "where", "sold", "type")]
    for batch in batches(rows):
        kept = np.ones(len(batch), bool)
        for rule in rules:
            values, codes = coded(
                cells[rule.column] if rule.column < len(cells) else "" for _, cells in batch
            )
            statuses = np.array(statuses_of(rule, values))[codes]
            kept &= (
                statuses < RowStatus.NOT_BOUGHT
                if rule.kind == "type"
                else statuses == RowStatus.PURCHASE
            )
        yield from compress(batch, kept)


def statuses_of(rule: RowFilter, values: Sequence[object]) -> list[RowStatus]:
    """What each of a column's distinct values says of its rows."""
    texts = list(map(text_of, values))
    if rule.kind == "where":
        wanted = {id_text(value).casefold() for value in rule.wanted}
        return [_status(id_text(text).casefold() in wanted, text) for text in texts]
    if rule.kind == "sold":
        return [_status(flag_bought(text) is not False, "blank") for text in texts]
    if rule.kind == "cancelled":
        return list(map(_cancellation, texts))
    statuses = list(map(status_of, texts))
    if rule.kind == "event" and RowStatus.PURCHASE in statuses:
        return [
            _status(own is RowStatus.PURCHASE, text)
            for own, text in zip(statuses, texts, strict=True)
        ]
    if rule.kind == "type":
        words = list(map(folded, texts))
        # Beside rows that are lines, one that is a sale or a payment sums them up.
        has_lines = any(word in spellings("goods") for word in words)
        for at, text in enumerate(texts):
            sums_up = has_lines and statuses[at] is RowStatus.PURCHASE
            if sums_up or words[at] in spellings("charge") or is_no_product(text):
                statuses[at] = RowStatus.NOT_BOUGHT
    return statuses


def _status(bought: bool, text: str) -> RowStatus:
    return RowStatus.PURCHASE if bought else RowStatus.NOT_BOUGHT if text else RowStatus.BLANK


def _cancellation(text: str) -> RowStatus:
    """A column of cancellations holds a flag, or the time at which it happened."""
    word = folded(text)
    if is_stand_in(text, zero=False) or (len(word) > 5 and not word.strip("0tz")):
        return RowStatus.BLANK
    flag = True if word in spellings("yes") else False if word in spellings("no") else None
    if flag is None and kind_of(text) is not Kind.DATE:
        flag = flag_bought(text)
    if flag is None and not any(map(str.isdigit, text)):
        return status_of(text)
    return RowStatus.STANDING if flag is False else RowStatus.CANCELLED


def leave_out_events(rows: KeptRows, filters: Sequence[RowFilter]) -> None:
    """Apply the filters that are about single lines, which need no baskets to be known."""
    for rule in filters:
        if rule.covers == "line":
            column = rows.columns[rule.column]
            statuses = _row_statuses(rows, rule, column)
            _leave_out(rows, rule, statuses >= RowStatus.NOT_BOUGHT)


def leave_out_orders(
    rows: KeptRows, filters: Sequence[RowFilter], owners: Integers, firsts: Integers
) -> Mask:
    """Apply the other filters. Returns which baskets were called off as a whole.

    Row `i` is in basket `owners[i]`, and basket `j` starts at row `firsts[j]`.
    """
    cancelled = np.zeros(len(firsts), bool)
    for rule in filters:
        if rule.covers == "line":
            continue
        statuses = _row_statuses(rows, rule, rows.columns[rule.column])
        blank = statuses == RowStatus.BLANK
        written = np.flatnonzero(~blank)
        # What is only ever written on an order's first row holds for all its rows.
        if blank.any() and (rule.covers or (firsts[owners[written]] == written).all()):
            statuses = np.where(blank, statuses[firsts][owners], statuses)
        out = statuses >= RowStatus.NOT_BOUGHT
        if rule.kind == "where":
            out |= statuses == RowStatus.BLANK
        if rule.covers == "order":
            cancelled[owners[statuses == RowStatus.CANCELLED]] = True
            out |= cancelled[owners]
        _leave_out(rows, rule, out)
    return cancelled


def _row_statuses(rows: KeptRows, rule: RowFilter, column: Column) -> Integers:
    statuses = np.array(statuses_of(rule, column.values), np.int8)
    if rule.kind != "type" and len(unknown := np.flatnonzero(statuses == RowStatus.UNKNOWN)):
        name, texts = rows.sample.name(rule.column), [column.values[at] for at in unknown.tolist()]
        rows.report.note(
            f"Counted the rows in which {quoted(name)} is {_some(texts)}, whose meaning is not "
            f"known. To count only some values, give --where {quoted(name + '=VALUE')} for each."
        )
    return statuses[column.codes]


def _leave_out(rows: KeptRows, rule: RowFilter, out: Mask) -> None:
    label, column = rows.sample.label(rule.column), rows.columns[rule.column]
    if rule.kind == "where":
        if out.all():
            raise rows.sample.unclear(
                f"{label} is never {_some(rule.wanted)}, but {_some(column.values)}",
                "Give --where one of its values",
            )
        rows.leave_out(out, f"in which {label} is not {_some(rule.wanted)}")
    elif out.any():
        statuses = statuses_of(rule, column.values)
        said = [
            own
            for own, status in zip(column.values, statuses, strict=True)
            if status >= RowStatus.NOT_BOUGHT
        ]
        told = {"cancelled": "is set", "sold": "is not set"}.get(rule.kind, f"is {_some(said)}")
        rows.leave_out(out, f"as no purchase, since {label} {told}; --all-rows counts them")


def _some(values: Sequence[object]) -> str:
    texts = sorted(set(filter(None, map(text_of, values))))
    shown = " or ".join(map(quoted, texts[:_VALUES_SHOWN])) or "nothing"
    return shown + (" or …" if len(texts) > _VALUES_SHOWN else "")
