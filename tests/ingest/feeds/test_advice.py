from stream_lism.ingest.feeds import advice
from tests.ingest.feeds.feeding import decode, decoder, records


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
    assert feed.last_warnings() == [advice.NO_PAIRS]


def test_single_items_are_fine_once_a_pair_has_come():
    assert decode({"items": [1, 2]}, *[{"items": [1]}] * 50).warnings == []


def test_a_feed_that_gives_no_basket_points_to_the_mapping():
    assert decode(*[{"order": 1, "sku": "tea"}] * 20).warnings == [advice.NO_BASKETS]
    assert decode(*[{"items": [1, 2]}] * 1000, preset="segment").warnings == [advice.NO_BASKETS]
