import random

import msgspec
import pytest
import zstandard

from stream_lism.baskets.orders import settle, settled
from stream_lism.model.errors import DamageError
from stream_lism.model.items import MAX_BASKET_ITEMS
from tests.ingest.feeds.feeding import (
    MARCH_FIRST,
    counted,
    decode,
    decoder,
    described,
    reasons,
    record,
)

FEED = {
    "one_line_per_message": True,
    "item": "sku",
    "name": "name",
    "amounts": "paid",
    "only": {"void": False},
    "end": {"kind": "total"},
    "idle_seconds": 30,
}
TOTAL = {"kind": "total"}


def sent(*lines, **settings):
    """A batch for each of (record's seconds, order, item) and any more fields."""
    feed = decoder(**FEED | settings)
    return [
        feed.decode([record(offset, {"id": order, "sku": item} | dict(*more), seconds)])
        for offset, (seconds, order, item, *more) in enumerate(lines)
    ]


def scanned(seconds, **fields):
    return {"ts": MARCH_FIRST + seconds} | fields


def test_a_pause_in_the_records_parts_baskets_whose_lines_have_no_time():
    lines = sent((0, "a", "tea"), (30, "a", "jam"), (45, "b", "fig"), (60.001, "a", "ham"))
    assert list(counted(*lines)) == [["jam", "tea"], ["ham"], ["fig"]]


def test_an_end_marker_parts_baskets_even_if_it_is_filtered_out():
    lines = sent((0, "a", "tea"), (0, "a", "egg", TOTAL | {"void": True}), (0, "a", "jam"))
    assert list(counted(*lines)) == [["tea"], ["jam"]]


def test_a_late_or_resent_line_joins_its_order_and_a_reused_number_does_not():
    first = (0, "a", "tea", scanned(0, paid=2))
    lines = sent(
        first,
        (1, "a", "jam", scanned(20, paid=1, shopper="c-1") | TOTAL),
        (9_000, "a", "egg", scanned(10)),
        (9_001, *first[1:]),
        (9_002, "a", "tea", scanned(15, paid=2)),
        (9_003, "a", "ham", scanned(21)),
    )
    for seed in range(10):
        baskets = counted(*random.Random(seed).sample(lines, len(lines)))
        assert list(baskets) == [["egg", "jam", "tea"], ["ham"]]
        assert described(baskets) == [("c-1", None, {"jam": 1, "tea": 4}), (None, None, None)]
        assert baskets.times.tolist() == [MARCH_FIRST, MARCH_FIRST + 21]
    assert settle(counted(*lines[:3]), lines[3].baskets).repeats == 1


@pytest.mark.parametrize("delay", [1, 100])
def test_an_order_with_no_times_that_is_delivered_again_counts_once(delay):
    order = [("a", "tea"), ("a", "jam", TOTAL)]
    lines = sent(*((seconds, *line) for seconds in (0, delay) for line in order))
    assert list(counted(*lines)) == [["jam", "tea"]]


def test_with_versions_a_line_is_changed_or_removed_and_an_order_is_cancelled():
    def line(order, item, version, **fields):
        return 0, order, item, {"line": item and 1 + (item == "fig"), "v": version} | fields

    lines = [line("a", "jam", 2), line("a", "tea", 1), line("a", "fig", 1), line("b", "egg", 1)]
    lines += [line("a", "fig", 2, gone=True), line("b", None, 2, gone=True), line("b", "fig", 1)]
    batches = sent(*lines, version="v", line_id="line", cancelled="gone")
    assert list(counted(*batches)) == list(counted(*batches[::-1])) == [["jam"]]


def test_a_line_with_no_id_or_no_item_field_is_rejected():
    decoded = decode({"sku": "tea"}, {"id": "a", "code": "tea"}, {"id": "a"} | TOTAL, **FEED)
    assert reasons(decoded) == ["the message has no `id`", "no line has `sku`"]


def test_an_oversized_basket_is_left_out_whole_and_remembers_one_line():
    lines = decode(*({"id": "a", "sku": n} for n in range(MAX_BASKET_ITEMS + 1)), **FEED).baskets
    outcome = settled(lines)
    assert (outcome.oversized, list(outcome.added)) == (1, [[]])
    assert len(outcome.added.line_states[0]) < 100
    assert list(settle(outcome.added, sent((1, "a", "tea"))[0].baskets).added) == [[]]


def test_a_basket_that_format_1_held_open_takes_its_further_lines():
    stamp = (MARCH_FIRST + 100) * 1000
    basket = ["a", {"t1": "Tea", "j1": None}, float(MARCH_FIRST), 4, stamp, stamp, False]
    stored = zstandard.compress(msgspec.msgpack.encode([1, stamp, [basket]]))
    baskets = counted(decoder(**FEED).reopened(stored), *sent((110, "a", "e1", scanned(110))))
    assert (list(baskets), baskets.names) == ([["e1", "j1", "t1"]], {"t1": "Tea"})
    assert list(counted(decoder().reopened(stored))) == [["j1", "t1"]]
    with pytest.raises(DamageError):
        decoder().reopened(stored[:-2])
