import math

from stream_lism.ingest.feeds import advice
from tests.ingest.feeds import orders
from tests.ingest.feeds.feeding import decode, decoder, record, records


def test_a_line_feed_read_as_baskets_names_the_setting_once():
    feed = decoder()
    singles = records([{"items": [item]} for item in range(60)])
    assert feed.decode(singles[:5]).warnings == []
    [warning] = feed.decode(singles[5:30]).warnings
    assert "no message has two items" in warning
    assert "feed.one_line_per_message" in warning
    assert feed.decode(singles[30:]).warnings == []


def test_an_id_with_two_single_items_is_evidence_enough():
    decoded = decode({"id": 1, "items": ["tea"]}, {"id": 1, "items": ["jam"]})
    assert decoded.warnings == [advice.NO_PAIRS]


def test_a_short_feed_is_judged_at_its_end():
    feed = decoder()
    feed.decode(records([{"items": ["tea"]}, {"items": ["jam"]}]))
    assert feed.close_idle(5).warnings == []
    assert feed.close_idle(math.inf).warnings == [advice.NO_PAIRS]


def test_single_items_are_fine_once_a_pair_has_come():
    assert decode({"items": [1, 2]}, *[{"items": [1]}] * 50).warnings == []


def test_a_feed_that_gives_no_basket_points_to_the_mapping():
    assert decode(*[{"order": 1, "sku": "tea"}] * 20).warnings == [advice.NO_BASKETS]
    assert decode(*[{"items": [1, 2]}] * 1000, preset="segment").warnings == [advice.NO_BASKETS]


def test_ids_without_keys():
    anonymous, identified = {"items": [1, 2]}, {"id": 1, "items": [1, 2]}
    assert decoder().decode(records([anonymous], key=None)).warnings == []
    assert decoder().decode(records([identified])).warnings == []
    assert decoder().decode(records([anonymous, identified], key=None)).warnings == [advice.UNKEYED]


def test_lines_keyed_by_row_or_not_at_all():
    def warnings(*keys):
        feed = decoder(preset="debezium")
        lines = [record(n, orders.debezium_event("c", 1, n), key=key) for n, key in enumerate(keys)]
        return [warning for line in lines for warning in feed.decode([line]).warnings]

    assert warnings(b'{"order_id":1}', b'{"order_id":1}') == []
    assert warnings(b'{"id":1}', b'{"id":2}') == [advice.NOT_KEYED_BY_ORDER]
    assert warnings(None) == [advice.NOT_KEYED_BY_ORDER]


def test_producers_whose_clocks_disagree():
    lines = [record(n, orders.debezium_event("c", n, 1), at) for n, at in enumerate([300, 0])]
    assert decoder(preset="debezium").decode(lines).warnings == [advice.CLOCKS_DISAGREE]
