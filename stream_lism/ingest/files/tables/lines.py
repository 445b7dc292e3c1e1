"""Reading a table in which each row is a line item."""

import sys
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.numbering import Column
from stream_lism.baskets.packing import pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import grain_of, made_up_ids
from stream_lism.ingest.files.outcome import counted
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.details import line_amounts, with_order_details
from stream_lism.ingest.files.tables.filters import leave_out_events, leave_out_orders
from stream_lism.ingest.files.tables.gathering import gather_lines, gather_orders
from stream_lism.ingest.files.tables.items import line_items
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.rows import KeptRows
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.table import Table, joined
from stream_lism.ingest.rules.amounts import amounts_of
from stream_lism.ingest.rules.names import usual_labels
from stream_lism.ingest.rules.quantities import purchases
from stream_lism.ingest.rules.statuses import is_no_product
from stream_lism.settings.files import FileSettings


def read_lines(table: Table, sample: TableSample, plan: Plan, settings: FileSettings) -> Baskets:
    """Baskets whose every line is left out come back empty."""
    # Every line is needed at once, and joining blocks means numbering their values again.
    body = replace(sample.body, cells_per_block=sys.maxsize)
    batch = joined(list(table.blocks(plan.columns, body)), plan.columns)
    rows = KeptRows(batch, sample, table.report)
    del batch
    leave_out_events(rows, plan.filters)
    rows.compact()
    item_faults = _clean_items(rows, plan)
    if not sample.line_keys:
        _check_ids(rows, plan)
    if not len(rows.numbers):
        return Baskets.anonymous([], rows.numbers, rows.numbers)

    gather = gather_orders if sample.line_keys else gather_lines
    owners, firsts, ids, times = gather(rows, plan, settings.day_order)
    cancelled = leave_out_orders(rows, plan.filters, owners, firsts)
    items, amounts = rows.columns[keys.ITEMS], line_amounts(rows, plan)
    rows.refuse(items.codes, item_faults)
    _leave_out_lines(rows, plan, tips=not settings.all_rows)
    if plan.parent:
        _leave_out_parents(rows, plan, owners, amounts)

    kept = slice(None) if rows.kept.all() else rows.kept
    bought = Column(items.values, items.codes[kept])
    packed = pack_lines(
        *bought, owners[kept], len(firsts), None if amounts is None else amounts[kept]
    )
    for basket, reason in packed.rejected.items():
        table.report.reject(int(rows.numbers[firsts[basket]]), reason)

    def by_item(at: int) -> dict[str, str]:
        return usual_labels(*bought, rows.columns[at].values, rows.columns[at].codes[kept])

    baskets = replace(
        packed.baskets,
        ids=ids,
        times=times,
        names={} if plan.name is None else by_item(plan.name),
        categories={name: by_item(at) for name, at in plan.categories.items()},
    )
    if plan.by_visit:
        # An id is shown and stored, so it must not follow from the shopper, even through a hash.
        ids[:] = [f"{own:016x}" for own in made_up_ids(baskets, grain_of(times)).tolist()]
    return with_order_details(baskets, rows, plan, owners, firsts, cancelled, settings.day_order)


def _clean_items(rows: KeptRows, plan: Plan) -> dict[int, str]:
    names = rows.columns[plan.name] if plan.name is not None and plan.name_stands_in else None
    rows.columns[keys.ITEMS], faults = line_items(
        rows.columns[plan.items[0]], names, rows.report, with_counts=plan.quantity is None
    )
    return faults


def _check_ids(rows: KeptRows, plan: Plan) -> None:
    """Reject the rows that belong to no basket."""
    receipt = plan.ids[-1]
    rows.columns.update({at: keys.as_text(rows.columns[at]) for at in (*plan.ids, *plan.splits)})
    if not all(rows.columns[receipt].values):
        _fill_down(rows, plan)
        rows.kept &= rows.columns[keys.ITEMS].map(bool, bool) | rows.columns[receipt].map(
            bool, bool
        )
    receipts = rows.columns[receipt]
    faults = keys.id_faults(receipts, rows.sample.name(receipt), of_shoppers=plan.by_visit)
    rows.refuse(receipts.codes, faults)
    rows.compact()


def _fill_down(rows: KeptRows, plan: Plan) -> None:
    """Give the lines under an order's first line its id, and its date and till with it."""
    numbers, columns, receipt = rows.numbers, rows.columns, plan.ids[-1]
    beside = [columns[at] for at in plan.labels if at != receipt]
    if plan.by_visit or (firsts := keys.first_lines(columns[receipt], beside)) is None:
        return
    faults = keys.id_faults(columns[receipt], rows.sample.name(receipt))
    usable = ~np.isin(columns[receipt].codes[firsts], list(faults))
    # A row that could not be read may have opened another order.
    unread_above = np.searchsorted(sorted(rows.report.faults), numbers)
    usable &= unread_above == unread_above[firsts]
    usable &= columns[keys.ITEMS].map(lambda item: item and not keys.is_total(item), bool)
    own = np.arange(len(firsts))
    if filled := int(np.count_nonzero(usable & (firsts != own))):
        columns.update({at: columns[at].take(np.where(usable, firsts, own)) for at in plan.labels})
        rows.report.note(
            f"{rows.sample.label(receipt)} is written only on a basket's first line, "
            f"so it was filled down into {counted(filled, 'row')}."
        )


def _leave_out_lines(rows: KeptRows, plan: Plan, *, tips: bool) -> None:
    """Leave out the lines that buy nothing."""
    if not all(rows.columns[keys.ITEMS].values):
        rows.leave_out(~rows.columns[keys.ITEMS].map(bool, bool), "with no item")
    if plan.quantity is not None:
        quantities, codes = rows.columns[plan.quantity]
        bought, unreadable = purchases(quantities)
        unread = np.flatnonzero(unreadable).tolist()
        rows.refuse(codes, {at: f"{quoted(quantities[at])} is not a quantity" for at in unread})
        if not bought.all():
            rows.leave_out(~bought[codes], "with a quantity of zero or less")
        if plan.cancelled_quantity is not None:
            values, called_off = rows.columns[plan.cancelled_quantity]
            label = rows.sample.label(plan.cancelled_quantity)
            rows.leave_out(
                amounts_of(values)[called_off] >= amounts_of(quantities)[codes],
                f"as no purchase, since {label} is all that was ordered; --all-rows counts them",
            )
    titles = plan.items[0] if plan.name is None else plan.name
    if tips and any(map(is_no_product, rows.columns[titles].values)):
        why = f"as no purchase, since {rows.sample.label(titles)} is a tip; --all-rows counts them"
        rows.leave_out(rows.columns[titles].map(is_no_product, bool), why)


def _leave_out_parents(
    rows: KeptRows, plan: Plan, owners: Integers, amounts: Floats | None
) -> None:
    """Leave out a line that only heads others, such as a shirt above the size that was chosen.

    An item that is also sold with no lines under it, as a burger is with no extras, stays.
    """
    parents, lines = (keys.as_text(rows.columns[at]) for at in plan.parent)
    code_of = {text: code for code, text in enumerate(lines.values) if text}
    referred = parents.map(lambda text: code_of.get(text, -1), np.int64)
    baskets = owners.astype(np.int64) << 32
    children = np.flatnonzero((referred >= 0) & (referred != lines.codes))
    wanted, first = np.unique((baskets | referred)[children], return_index=True)
    heads = np.isin(baskets | lines.codes, wanted)
    items = rows.columns[keys.ITEMS].codes
    heads &= ~np.isin(items, items[~heads & (referred < 0)])
    if amounts is not None:
        # The price is usually on the parent, and passes to its first child.
        family = np.searchsorted(wanted, (baskets | lines.codes)[heads])
        heirs = children[first[family]]
        amounts[heirs] = np.where(amounts[heirs] > 0, amounts[heirs], amounts[heads])
    label = rows.sample.label(plan.parent[0])
    rows.leave_out(heads, f"as the parent that {label} gives for another; --all-rows counts them")
