"""What a table says besides its items: shoppers, attributes, amounts, categories and versions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.labels import NO_LABEL, Labels
from stream_lism.baskets.numbering import Column
from stream_lism.baskets.orders import versions_of
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.tables.cells import Kind, quoted, text_of
from stream_lism.ingest.files.tables.column_choice import ColumnScores, header_points
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.profiles import ColumnProfile, determines, variety_within
from stream_lism.ingest.files.tables.roles import ColumnRole
from stream_lism.ingest.files.tables.rows import KeptRows
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.times import read_times
from stream_lism.ingest.rules.amounts import amounts_of, has_decimal_commas
from stream_lism.ingest.rules.ids import id_text
from stream_lism.ingest.rules.quantities import NULLS
from stream_lism.ingest.rules.shoppers import shoppers_of
from stream_lism.ingest.rules.words import folded, spellings
from stream_lism.model.errors import InputError
from stream_lism.settings.files import ATTRIBUTES, NO_COLUMN, DayOrder, FileSettings


def with_details(plan: Plan, sample: TableSample, settings: FileSettings) -> Plan:
    """The plan with the columns that the user named, or else the usual ones."""
    scores = ColumnScores(sample, settings, set(plan.items))

    def given_or(name: str | None, found: int | None) -> int | None:
        return found if name is None else None if name == NO_COLUMN else sample.find(name)

    attributes = _attributes(sample, settings, scores)
    # The scope that a condition came from will look for an attribute of its name.
    for name in settings.conditions:
        if name.casefold() not in attributes or sample.find_or_none(name) is not None:
            attributes[name] = sample.find(name)
    version = given_or(settings.version_column, _version(plan, sample, scores))
    # In a log of events, a page that is loaded again repeats its order at a later time.
    logged = any(own.kind == "event" for own in plan.filters) and bool(sample.line_keys)
    logged = logged and any("basket" in sample.profiles[at].meanings for at in plan.ids)
    plan = replace(
        plan,
        shopper=given_or(settings.shopper_column, scores.customer),
        attributes=attributes,
        version=version,
        names_orders=logged or version is not None or bool(settings.cancelled_column),
    )
    if plan.layout != "lines":
        if settings.amount_column or settings.price_column or settings.category_column:
            raise InputError("amounts and categories can be read only from a table of line items")
        return plan
    amount, per_unit = _amount(plan, sample, scores)
    if given := settings.amount_column or settings.price_column:
        amount, per_unit = given_or(given, None), not settings.amount_column
    categories = [given_or(name, None) for name in settings.category_column]
    return replace(
        plan,
        amount=amount,
        per_unit=per_unit,
        categories={
            _column_name(sample, at): at
            for at in categories or _categories(plan, sample, scores)
            if at is not None
        },
        cancelled_quantity=None
        if settings.all_rows
        else scores.named(scores.of_lines, ColumnRole.CANCELLED_QUANTITY),
        parent=() if settings.all_rows else _parent(sample, scores),
    )


def _attributes(
    sample: TableSample, settings: FileSettings, scores: ColumnScores
) -> dict[str, int]:
    if NO_COLUMN in settings.attribute_column:
        return {}
    attributes = {}
    for name in ATTRIBUTES:
        roles = [ColumnRole[name.upper()], *([ColumnRole.LOCATION] if name == "store" else [])]
        found = (scores.named(scores.of_orders, role) for role in roles)
        if (at := next((at for at in found if at is not None), None)) is not None:
            attributes[name] = at
    for given in settings.attribute_column:
        name, _, column = (
            given.partition("=") if sample.find_or_none(given) is None else ("", "", "")
        )
        at = sample.find(column or given)
        attributes[name.strip() if column else _column_name(sample, at)] = at
    return attributes


def _column_name(sample: TableSample, at: int) -> str:
    return re.sub(r"\W+", "_", sample.name(at).lower()).strip("_") or f"column_{at + 1}"


def _version(plan: Plan, sample: TableSample, scores: ColumnScores) -> int | None:
    """The versions of an order hold the same items again, unlike those of a product."""
    at = scores.named(scores.of_orders, ColumnRole.VERSION)
    if at is None or not plan.ids or plan.by_visit:
        return None
    versions = sample.profiles[at]
    if versions.kind is not Kind.DATE and not all(map(str.isdigit, versions.counts)):
        return None
    if plan.layout != "lines" or sample.line_keys or "basket" in versions.meanings:
        return at
    orders, items = (sample.profiles[own].cells for own in (plan.ids[-1], plan.items[0]))
    further = len(set(zip(orders, versions.cells, strict=True))) - len(set(orders))
    lines = set(zip(orders, items, versions.cells, strict=True))
    return at if len(lines) - len({line[:2] for line in lines}) >= further / 2 else None


def _amount(plan: Plan, sample: TableSample, scores: ColumnScores) -> tuple[int | None, bool]:
    """The column of each line's money, and whether it is a price for one unit."""

    def score(column: ColumnProfile) -> float:
        total, price = (header_points(column, own) for own in (ColumnRole.AMOUNT, ColumnRole.PRICE))
        if not (total or price) or np.isnan(amounts_of(list(column.counts))).mean() > 0.2:
            return 0
        if price or column.meanings & {"line", "item"} or column.at in sample.line_keys:
            return total or price / 4
        # An order's total is the same on each of its lines, or is only on the first.
        variety = variety_within(scores.baskets, column.cells) if scores.baskets else None
        return 5 if variety is None else total if variety or column.distinct == 1 else 0

    at = scores.best([own for own in scores.of_lines if own.at != plan.quantity], score)
    if at is None:
        return None, False
    per_unit = ColumnRole.AMOUNT not in sample.profiles[at].roles
    if plan.quantity is not None:
        # Whatever its header says, a unit price stays the same when the quantity changes.
        money, counts = (amounts_of(sample.columns[own]) for own in (at, plan.quantity))
        items = np.array(sample.columns[plan.items[0]], object)
        single = {items[row]: money[row] for row in np.flatnonzero((counts == 1) & (money > 0))}
        rows = [row for row in np.flatnonzero(counts >= 2) if items[row] in single]
        ratios = np.array([money[row] / single[items[row]] for row in rows])
        same, scaled = (np.isclose(ratios, to, rtol=0.1).sum() for to in (1, counts[rows]))
        if max(same, scaled) > max(len(rows) * 0.8, 2):
            per_unit = same > scaled
    return at, bool(per_unit)


def _categories(plan: Plan, sample: TableSample, scores: ColumnScores) -> list[int]:
    """From the coarsest to the finest. Of a category's code and its name, the name is kept."""
    items = sample.profiles[plan.items[0]].cells
    found: list[ColumnProfile] = []
    named = [own for own in scores.of_lines if header_points(own, ColumnRole.CATEGORY)]
    for column in sorted(named, key=lambda own: (own.distinct, own.kind is not Kind.TEXT)):
        of_shop = not spellings("goods").isdisjoint(map(folded, column.counts))
        of_item = variety_within(items, column.cells) or 0
        twin = any(
            own.meanings ^ column.meanings
            in ({"id"}, {"code"}, {"id", "name"}, {"code", "name"}, {"id", "code"})
            and determines(own.cells, column.cells)
            for own in found
        )
        if of_item < 0.1 and not (twin or (of_shop and "type" in column.meanings)):
            found.append(column)
    return [own.at for own in found]


def _parent(sample: TableSample, scores: ColumnScores) -> tuple[int, ...]:
    """A column of parents, and the column of line ids that it refers to."""
    parents = [own for own in scores.of_lines if ColumnRole.PARENT in own.roles]
    ids = [own for own in sample.profiles if own.meanings & {"id", "number"} and own not in parents]

    def score(column: ColumnProfile) -> float:
        if not scores.baskets or not column.filled or column not in scores.of_lines:
            return 0
        lines = list(zip(scores.baskets, column.cells, strict=True))
        referred = [own for own in zip(scores.baskets, parents[0].cells, strict=True) if own[1]]
        found = len(set(referred).intersection(lines)) / len(set(referred)) if referred else 0
        return found + 0.1 * (not column.repeats) if len(set(lines)) == len(lines) else 0

    line_id = scores.best(ids, score) if parents else None
    return () if line_id is None else (parents[0].at, line_id)


def line_amounts(rows: KeptRows, plan: Plan) -> Floats | None:
    """What was paid for each row."""
    if plan.amount is None:
        return None
    factors = [
        plan.amount,
        *([plan.quantity] if plan.per_unit and plan.quantity is not None else []),
    ]
    commas = has_decimal_commas([cell for at in factors for cell in rows.sample.columns[at]])
    money, *counts = (rows.columns[at] for at in factors)
    amounts = amounts_of(money.values, commas)[money.codes]
    for values, codes in counts:
        amounts *= np.nan_to_num(amounts_of(values, commas), nan=1)[codes]
    return amounts


def read_versions(column: Column, order: DayOrder | None, rows: KeptRows) -> Floats:
    """Each distinct value as a number, or as a time if it is none."""
    texts = list(map(text_of, column.values))
    if all(text.replace(".", "", 1).isdigit() or not text or text in NULLS for text in texts):
        return amounts_of(texts)
    report = replace(rows.report, notes=[])
    seconds = read_times([Column(column.values, np.arange(len(texts)))], order, report).seconds
    if report.notes:
        unread = next(text for text, own in zip(texts, seconds, strict=True) if text and own != own)
        raise InputError(f"a version must be a number or a time in ISO 8601, not {quoted(unread)}")
    return seconds


def with_order_details(
    baskets: Baskets,
    rows: KeptRows,
    plan: Plan,
    owners: Integers,
    firsts: Integers,
    cancelled: Mask,
    order: DayOrder | None,
) -> Baskets:
    """The baskets with their shoppers, attributes and versions."""

    def of_baskets(
        at: int, read: Callable[[Column], Labels], counted: Mask | bool = True
    ) -> Labels:
        """Each basket's label is that of its first row that has one, of those `counted`."""
        values, cells = rows.columns[at]
        labels = read(Column(values, np.arange(len(values))))
        codes = (
            labels.codes[cells[firsts]]
            if counted is True
            else np.full(len(firsts), NO_LABEL, np.int32)
        )
        if (blank := codes == NO_LABEL).any():
            later = np.flatnonzero(blank[owners] & (labels.codes != NO_LABEL)[cells] & counted)[
                ::-1
            ]
            codes[owners[later]] = labels.codes[cells[later]]
        return Labels(labels.values, codes)

    # A condition may have left out a basket's first row.
    asked = {rule.column for rule in plan.filters if rule.kind == "where"}
    attributes = {
        name: of_baskets(at, _labels, rows.kept if at in asked else True)
        for name, at in plan.attributes.items()
    }
    baskets = replace(baskets, attributes=attributes)
    if plan.shopper is not None:
        baskets = replace(baskets, shoppers=of_baskets(plan.shopper, shoppers_of))
    if plan.names_orders:
        given = np.full(len(baskets), np.nan)
        if plan.version is not None:
            column = rows.columns[plan.version]
            given = read_versions(column, order, rows)[column.codes[firsts]]
        versions = versions_of(given, np.ones(len(baskets), bool), cancelled)
        baskets = replace(baskets, versions=versions, cancelled=cancelled)
    return baskets


def _labels(column: Column) -> Labels:
    texts: Sequence[str] = list(map(id_text, column.values))
    labels = Labels.of("" if text in NULLS else text for text in texts)
    return Labels(labels.values, labels.codes[column.codes])
