import math
import unicodedata

import msgspec
import pytest

from stream_lism.ingest.feeds.faults import MAX_MESSAGE_BYTES, SAFE_NESTING
from stream_lism.model.items import MAX_BASKET_ITEMS
from stream_lism.service.producer import plain_baskets
from tests.ingest.feeds.feeding import (
    MARCH_FIRST,
    counted,
    decode,
    decoder,
    described,
    pair_counts,
    reasons,
    record,
    rows,
)

GOOD = {"items": ["tea", "jam"]}


def test_a_basket_keeps_its_id_time_offset_and_arrival():
    message = {"id": "r-17", "ts": "2026-03-01T09:30:00Z", "items": ["tea", "jam"], "till": 4}
    decoded = decoder().decode([record(41, message, seconds=5)])
    assert rows(decoded) == [("r-17", MARCH_FIRST, ["jam", "tea"], 41, MARCH_FIRST + 5)]


@pytest.mark.parametrize("items", [["tea", "tea", "jam"], ["tea", None, "", " jam "]])
def test_repeated_and_blank_items_add_nothing(items):
    assert pair_counts(decode({"items": items})) == {("jam", "tea"): 1}


def test_a_number_is_its_text_but_leading_zeros_matter():
    decoded = decode(*({"items": [item, "jam"]} for item in (7, "7", "007")))
    assert pair_counts(decoded) == {("7", "jam"): 2, ("007", "jam"): 1}


def test_composed_and_decomposed_letters_are_one_item():
    spellings = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    assert list(decode({"items": spellings}).baskets) == [[spellings[0]]]


def test_punctuation_and_emoji_stay_intact():
    items = ["a,b", "a:b", "a|b", "{a", "a\tb", "a\nb", "🌮"]
    assert list(decode({"items": items}).baskets) == [sorted(items)]


def test_bad_messages_and_a_tombstone_cost_only_their_own_place():
    decoded = decode(GOOD, b'{"items": ["tea", "ja', b'{"items": ["t\xe9"]}', None, GOOD)
    assert decoded.offsets[decoded.baskets.sizes > 0].tolist() == [0, 4]
    assert [reject.record.offset for reject in decoded.rejects] == [1, 2]
    assert "truncated" in reasons(decoded)[0]
    assert "UTF-8" in reasons(decoded)[1]
    assert (decoded.tombstones, decoded.ignored) == (1, 0)


def test_two_halves_of_a_message_never_join():
    decoded = decode(b'{"items": ["a"', b'"b"]}', b'{"items": ["a"]},{"items": ["b"]}')
    assert (len(decoded.baskets), len(decoded.rejects)) == (0, 3)


def test_an_empty_basket_is_ignored():
    decoded = decode({"items": []}, {"items": [None, " "]}, GOOD)
    assert (len(decoded.baskets), decoded.ignored, decoded.rejects) == (1, 2, [])


def test_a_large_basket_counts_and_a_huge_one_is_refused():
    decoded = decode({"items": list(range(1_500))}, {"items": list(range(50_000))})
    assert decoded.baskets.sizes.tolist() == [1_500]
    assert reasons(decoded) == [f"the basket has 50,000 items; the limit is {MAX_BASKET_ITEMS:,}"]


BAD = {
    "text for a list": ({"items": "SECRET"}, "got `str` - at `$.items`"),
    "no items": ({"SECRET": ["tea"]}, "has no `items`"),
    "null items": ({"items": None}, "has no `items`"),
    "bare list": (["SECRET"], "Expected `object`"),
    "null": (b"null", "Expected `object`"),
    "nothing": (b"", "not valid JSON"),
    "boolean item": ({"items": [1, True]}, "got `bool`"),
    "object item": ({"items": [{"SECRET": 1}]}, "got `object`"),
    "long item": ({"items": ["SECRET" * 100]}, "600 characters"),
    "long id": ({"id": "SECRET" * 100, **GOOD}, "`$.id`"),
    "long numeric id": ({"id": 10**600, **GOOD}, "id has more than 500"),
    "object id": ({"id": {"SECRET": 1}, **GOOD}, "`$.id`"),
    "lone surrogate": (rb'{"items": ["SECRET\ud800 and more"]}', "surrogate"),
    "lone low surrogate": (rb'{"id": "SECRET\udc00", "items": ["a"]}', "surrogate"),
    "encoded surrogate": (b'{"items": ["SECRET\xed\xa0\x80"]}', "UTF-8"),
    "huge integer": (b'{"items": [' + b"9" * 50_000 + b"]}", "out of range"),
    "huge float": (b'{"items": [1e999]}', "out of range"),
    "NaN": (b'{"items": [NaN]}', "not valid JSON"),
    "huge time": ({"ts": 1e300, **GOOD}, "outside the years"),
    "huge whole time": ({"ts": 10**400, **GOOD}, "out of range"),
    "huge time as text": ({"ts": "9" * 400, **GOOD}, "outside the years"),
    "time before 1970": ({"ts": "0001-01-01T00:00:00+14:00", **GOOD}, "outside the years"),
    "negative time": ({"ts": -5, **GOOD}, "outside the years"),
    "unreadable time": ({"ts": "SECRET", **GOOD}, "neither ISO 8601"),
    "ambiguous date": ({"ts": "01/02/2026", **GOOD}, "neither ISO 8601"),
    "digits that are no number": ({"ts": "²²", **GOOD}, "neither ISO 8601"),
    "unreadable version": ({"id": 1, "version": "SECRET", **GOOD}, "no number or time"),
    "cancellation of no order": ({"cancelled": True, "shopper": "SECRET"}, "has no `id`"),
    "bad names": ({"names": {"SECRET": []}, **GOOD}, "`$.names"),
    "deep nesting": (b'{"items": ["a"], "x": ' + b"[" * 200_000, "nested more than"),
    "too large": (b'{"items": ["a"]}' + b" " * MAX_MESSAGE_BYTES, "bytes; the limit is"),
    "registry framing": (b"\0\0\0\0\1SECRET", "set feed.format"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_message_is_rejected_with_its_cause_and_none_of_its_content(case):
    message, cause = BAD[case]
    decoded = decode(GOOD, message, GOOD)
    assert list(decoded.baskets) == [["jam", "tea"]] * 2
    assert decoded.baskets.items == ["jam", "tea"]
    [reject] = decoded.rejects
    assert reject.record.offset == 1
    assert cause in reject.reason
    assert "SECRET" not in reject.reason


def test_nesting_up_to_the_limit_is_read():
    nested = b"[" * (SAFE_NESTING - 1) + b"]" * (SAFE_NESTING - 1)
    assert list(decode(b'{"x": %b, "items": ["a"]}' % nested).baskets) == [["a"]]


SPELLINGS = [
    "2026-03-01T09:30:00Z",
    "2026-03-01T04:30:00-05:00",
    "2026-03-01T09:30:00",
    "2026-03-01 09:30:00.000000000",
    " 2026-03-01T10:30+0100 ",
    MARCH_FIRST,
    float(MARCH_FIRST),
    MARCH_FIRST * 10**3,
    MARCH_FIRST * 10**6,
    MARCH_FIRST * 10**9,
    str(MARCH_FIRST),
    str(MARCH_FIRST * 10**6),
    f"{MARCH_FIRST}.0",
]


@pytest.mark.parametrize("spellings", [*([one] for one in SPELLINGS), SPELLINGS, SPELLINGS[:3]])
def test_every_spelling_of_a_time_is_the_same_time(spellings):
    decoded = decode(*({"ts": ts, **GOOD} for ts in spellings))
    assert decoded.baskets.times.tolist() == [MARCH_FIRST] * len(spellings)


def test_milliseconds_that_look_like_a_date_are_milliseconds():
    assert decode({"ts": "1701011200000", **GOOD}).baskets.times.tolist() == [1_701_011_200]


def test_a_missing_time_is_unknown_and_a_future_one_is_kept():
    decoded = decode(GOOD, {"ts": None, **GOOD}, {"ts": "", **GOOD}, {"ts": "2099-01-01", **GOOD})
    assert list(map(math.isnan, decoded.baskets.times)) == [True, True, True, False]


@pytest.mark.parametrize(
    ("given", "ids"),
    [([7, 8], ["7", "8"]), ([7, "7", 7.0, None, ""], ["7", "7", "7", None, None]), ([0], ["0"])],
)
def test_ids_are_text(given, ids):
    assert decode(*({"id": each, **GOOD} for each in given)).baskets.ids.tolist() == ids


def test_only_the_same_id_time_and_items_are_a_repeat():
    first = {"id": 1, "ts": MARCH_FIRST, "items": ["tea", "jam"]}
    repeat = {"id": "1", "ts": "2026-03-01T09:30:00Z", "items": ["jam", "tea"]}
    next_day = first | {"ts": MARCH_FIRST + 86_400}
    assert pair_counts(decode(first, repeat, next_day, GOOD, GOOD)) == {("jam", "tea"): 4}


def test_names_follow_their_items_through_cleaning():
    names = {"7": " Green tea ", " j1 ": "Jam", "unsold": "Not here", "x": None, "y": "n" * 900}
    decoded = decode({"items": [7, " j1 ", "x", "y"], "names": names}, GOOD)
    assert decoded.baskets.names == {"7": "Green tea", "j1": "Jam", "y": "n" * 500}


def test_a_basket_has_its_shopper_attributes_amounts_and_categories():
    details = {
        "shopper": 204,
        "attributes": {"store": 367, "channel": " web", "gift": True, "note": {"a": 1}},
        "amounts": {"tea": 3.5, " 7": "2,20", "unsold": 9},
        "categories": {"tea": {"aisle": "Drinks", "shelf": "Tea"}, "7": "Spreads"},
    }
    baskets = decode({"items": ["tea", "tea", 7, "egg"]} | details, GOOD).baskets
    attributes = {"store": "367", "channel": "web", "gift": "true"}
    assert described(baskets) == [("204", attributes, {"7": 2.2, "tea": 3.5}), (None, None, None)]
    assert baskets.categories == {
        "category": {"7": "Spreads"},
        "aisle": {"tea": "Drinks"},
        "shelf": {"tea": "Tea"},
    }


@pytest.mark.parametrize("odd", ["Guest", 0, "", [1], {}, None])
def test_a_stand_in_or_a_detail_of_another_shape_costs_no_basket(odd):
    decoded = decode(GOOD | dict.fromkeys(["shopper", "attributes", "amounts", "categories"], odd))
    assert (described(decoded.baskets), decoded.rejects) == ([(None, None, None)], [])


@pytest.mark.parametrize(
    "versions", [(9, 10), ("9", "10"), ("2026-03-01T10:00:00+02:00", "2026-03-01T09:00:00Z")]
)
def test_a_version_is_a_number_or_a_time(versions):
    old, new = (
        {"id": 1, "version": own, "items": [item]} for own, item in zip(versions, "ab", strict=True)
    )
    assert list(counted(decode(new, old))) == list(counted(decode(old), decode(new))) == [["b"]]


def test_a_cancellation_needs_only_the_id_and_takes_back_a_basket_with_no_version():
    decoded = decode({"id": 1, "cancelled": True}, {"id": 1, **GOOD}, {"id": 2, **GOOD})
    assert (counted(decoded).ids.tolist(), decoded.ignored, decoded.rejects) == (["2"], 0, [])


@pytest.mark.parametrize("key", [b"7", b'"7"', b'{"id": 7}'])
def test_a_tombstone_ends_an_order_but_not_a_receipt_whose_number_may_come_again(key):
    def left(**fields):
        log = [record(0, {"id": 7, **GOOD, **fields}, key=key), record(1, None, key=key)]
        return len(counted(decoder().decode(log)))

    assert (left(version=1), left()) == (0, 1)


def test_confluents_json_schema_framing_needs_no_registry():
    decoded = decode(b'\0\0\0\0{{"items": ["tea", "jam"]}', GOOD)
    assert (pair_counts(decoded), decoded.rejects) == ({("jam", "tea"): 2}, [])


def test_what_produce_sends_reads_back_the_same():
    first = {"id": "a", "version": 2, "shopper": "c", "attributes": {"store": "1"}, **GOOD}
    facts = {"amounts": {"jam": 2.0}, "properties": {"tea": {"brand": "B"}}, "names": {"tea": "T"}}
    more = [{"id": "b", "cancelled": True}, {"id": "c", "cancelled": False, **GOOD}, GOOD]
    sent = list(plain_baskets(decode(first | facts | {"categories": {"jam": "J"}}, *more).baskets))
    assert msgspec.to_builtins(sent[0]).items() >= (facts | {"version": 2}).items()
    assert [own.cancelled for own in sent] == [None, True, False, None]
    assert list(plain_baskets(decode(*map(msgspec.json.encode, sent)).baskets)) == sent


def test_the_lines_of_a_file_are_numbered_from_the_first_offset():
    decoded = decoder().decode_payloads([b'{"id": 1, "items": [1, 2]}', b"{"], first_offset=10)
    assert decoded.offsets.tolist() == [10]
    assert [(each.record.offset, each.record.value) for each in decoded.rejects] == [(11, b"{")]
    assert decoded.warnings == []
