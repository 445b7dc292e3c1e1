import math

import pytest

from stream_lism.ingest.feeds import advice, assembly
from stream_lism.model.errors import DamageError
from stream_lism.model.items import MAX_BASKET_ITEMS
from tests.ingest.feeds.feeding import (
    MARCH_FIRST,
    decoder,
    pair_counts,
    reasons,
    record,
    records,
    rows,
)

FEED = {
    "one_line_per_message": True,
    "item": "sku",
    "name": "name",
    "only": {"void": False},
    "end": {"kind": "total"},
    "idle_seconds": 30,
}


def timed(*lines):
    """Records from (seconds, order, item) and any more fields."""
    return [
        record(offset, {"id": order, "sku": item} | dict(*more), seconds)
        for offset, (seconds, order, item, *more) in enumerate(lines)
    ]


def test_a_basket_closes_when_record_time_passes_its_gap():
    feed = decoder(**FEED)
    lines = timed((0, "a", "tea"), (30, "a", "jam"), (60, "b", "egg"), (60.001, "b", "ham"))
    assert len(feed.decode(lines[:3]).baskets) == 0
    assert rows(feed.decode(lines[3:])) == [("a", None, ["jam", "tea"], 1, MARCH_FIRST + 30)]


def test_records_that_are_filtered_out_still_move_time_on():
    lines = timed((0, "a", "tea"), (31, "b", "egg", {"void": True}))
    assert list(decoder(**FEED).decode(lines).baskets) == [["tea"]]


def test_silence_at_the_end_of_the_log_completes_a_gap():
    feed = decoder(**FEED)
    feed.decode(timed((0, "a", "tea"), (20, "b", "egg")))
    assert [list(feed.close_idle(quiet).baskets) for quiet in (5, 11, 31)] == [
        [],
        [["tea"]],
        [["egg"]],
    ]
    assert feed.state() == b""


def test_an_end_marker_closes_at_once_even_if_it_is_filtered_out():
    feed = decoder(**FEED)
    end = {"id": "a", "kind": "total", "void": True, "sku": "egg"}
    decoded = feed.decode(records([{"id": "a", "sku": "tea"}, end, {"id": "b", "kind": "total"}]))
    assert (list(decoded.baskets), decoded.rejects, feed.state()) == ([["tea"]], [], b"")


def test_a_line_with_no_id_or_no_item_field_is_rejected():
    decoded = decoder(**FEED).decode(records([{"sku": "tea"}, {"id": "a", "code": "tea"}]))
    assert reasons(decoded) == ["the message has no `id`", "no line has `sku`"]


@pytest.mark.parametrize("delay", [1, 100])
def test_an_order_delivered_again_counts_once(delay):
    order = [("a", "tea", {"ts": MARCH_FIRST + 2}), ("a", "jam", {"ts": MARCH_FIRST})]
    feed = decoder(**FEED)
    lines = timed(*((0, *line) for line in order), *((delay, *line) for line in order[::-1]))
    assert pair_counts(feed.decode(lines), feed.close_idle(math.inf)) == {("jam", "tea"): 1}


def test_a_reused_receipt_number_is_a_new_basket_even_after_a_wrong_timestamp():
    feed = decoder(**FEED)
    lines = timed((10**9, "x", "egg"), (0, "a", "tea"), (1, "a", "jam"), (900, "a", "ham"))
    assert list(feed.decode(lines).baskets) == [["jam", "tea"]]
    assert list(feed.close_idle(31).baskets) == [["egg"], ["ham"]]


def test_open_baskets_and_their_names_survive_a_restart():
    lines = timed((0, "a", "t1", {"name": "Tea"}), (1, "a", "j1", {"kind": "total"}))
    before = decoder(**FEED)
    before.decode(lines[:1])
    after = decoder(before.state(), **FEED).decode(lines[1:])
    assert (list(after.baskets), after.baskets.names) == ([["j1", "t1"]], {"t1": "Tea"})


def test_open_baskets_are_not_lost_when_the_feed_stops_being_a_line_feed():
    before = decoder(**FEED)
    before.decode(timed((0, "a", "tea"), (0, "a", "jam")))
    after = decoder(before.state())
    assert list(after.decode([record(2, {"items": ["egg"]})]).baskets) == [["egg"]]
    assert list(after.close_idle(0.1).baskets) == [["jam", "tea"]]


def test_damaged_state_is_an_error():
    feed = decoder(**FEED)
    feed.decode(timed((0, "a", "tea")))
    with pytest.raises(DamageError):
        decoder(feed.state()[:-2], **FEED)


@pytest.mark.parametrize(("limit", "size"), [("MAX_OPEN_BASKETS", 2), ("MAX_OPEN_LINES", 3)])
def test_past_a_bound_the_longest_idle_basket_closes(monkeypatch, limit, size):
    monkeypatch.setattr(assembly, limit, size)
    lines = timed((0, "a", "tea"), (0, "b", "egg"), (0, "a", "jam"), (0, "c", "ham"))
    decoded = decoder(**FEED).decode(lines)
    assert (list(decoded.baskets), decoded.warnings) == ([["egg"]], [advice.CROWDED])

    from_file = decoder(**FEED).decode_payloads([line.value for line in lines])
    assert len(from_file.baskets) == 0


def test_an_oversized_basket_is_refused_whole():
    feed = decoder(**FEED)
    decoded = feed.decode(timed(*((0, "a", item) for item in range(MAX_BASKET_ITEMS + 10))))
    assert [reject.record.offset for reject in decoded.rejects] == [MAX_BASKET_ITEMS]
    assert "limit of 5,000 items" in reasons(decoded)[0]
    assert len(decoder(feed.state(), **FEED).close_idle(math.inf).baskets) == 0
