import hashlib
import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stream_lism.model.changes import changes_between
from stream_lism.model.results import digest_of
from stream_lism.storage.kafka.output_messages import Replica, json_schema, messages_for
from tests.query.shop import AWKWARD, info_of, itemset

SCHEMA = Path(__file__).parents[2] / "docs" / "output-message.schema.json"
TEA = itemset("tea", ["tea", "jam"])
TACOS = itemset("tacos", ["salsa", "tortillas", "beans"])


def send(replica, itemsets, version=1):
    messages = messages_for(replica, itemsets, info_of(itemsets, version))
    for message in messages:
        replica.apply(message.key, message.value)
    return {message.key.decode(errors="replace"): message.value for message in messages}


def test_a_version_is_upserts_then_tombstones_then_the_snapshot():
    replica = Replica()
    send(replica, [TEA])
    sent = send(replica, [TACOS], 2)
    assert list(sent) == ["tacos", "tea", "snapshot"]
    assert sent["tea"] is None
    upsert, closing = json.loads(sent["tacos"]), json.loads(sent["snapshot"])
    assert (upsert["type"], upsert["schema"], upsert["version"]) == ("itemset", 1, 2)
    assert (closing["type"], closing["schema"], closing["version"]) == ("snapshot", 1, 2)
    assert replica.itemsets == {"tacos": TACOS}
    assert replica.info == info_of([TACOS], 2)


@pytest.mark.parametrize(
    ("change", "sent_again"),
    [
        ({}, False),
        ({"score": 0.54}, False),
        ({"score": 0.56}, True),
        ({"score": 0.44}, True),
        ({"support": 109}, False),
        ({"support": 110}, True),
        ({"support": 90}, True),
        ({"name": "Cream tea"}, True),
        ({"names": ("Assam", "jam")}, True),
        ({"items": ("jam", "tea"), "names": ("jam", "tea")}, False),
        ({"items": ("tea", "scones")}, True),
    ],
)
def test_only_a_real_change_is_sent(change, sent_again):
    replica = Replica()
    send(replica, [TEA])
    assert ("tea" in send(replica, [replace(TEA, **change)], 2)) == sent_again
    assert replica.whole


def test_small_moves_add_up_from_what_was_last_sent():
    replica = Replica()
    supports = range(100, 126, 4)
    sent = [s for s in supports if "tea" in send(replica, [replace(TEA, support=s)], s)]
    assert sent == [100, 112, 124]


def test_a_support_of_zero_is_sent_again_only_when_it_moves():
    replica, unbought = Replica(), replace(TEA, support=0)
    send(replica, [unbought])
    assert "tea" not in send(replica, [unbought], 2)
    assert "tea" in send(replica, [replace(TEA, support=1)], 3)


@pytest.mark.parametrize("value", [b"", b"{", b"\xff", b'{"type":"itemset","schema":2}', b"[]"])
def test_foreign_records_are_cleaned_up_and_ours_restored(value):
    replica = Replica()
    send(replica, [TEA])
    for key in (b"other", b"\xff\xfe", b"tea", b"snapshot", None):
        replica.apply(key, value)
    assert not replica.whole
    sent = send(replica, [TEA], 2)
    assert [key for key, value in sent.items() if value is None] == ["other", "\ufffd\ufffd"]
    assert replica.whole
    assert list(send(replica, [TEA], 3)) == ["snapshot"]


def test_a_copy_is_whole_only_after_a_snapshot_message_that_it_matches():
    messages = messages_for(Replica(), [TEA, TACOS], info_of([TEA, TACOS]))
    complete, short = Replica(), Replica()
    for message in messages:
        assert not complete.whole
        complete.apply(message.key, message.value)
    for message in messages[1:]:
        short.apply(message.key, message.value)
    assert complete.whole
    assert not short.whole


def test_the_digest_follows_its_published_recipe():
    itemsets = [itemset("b", AWKWARD), itemset("a", ["tea", "jam"])]
    listed = [["a", ["jam", "tea"]], ["b", sorted(AWKWARD)]]
    text = json.dumps(listed, ensure_ascii=False, separators=(",", ":"))
    assert digest_of(itemsets) == hashlib.sha256(text.encode()).hexdigest()


versions = st.lists(
    st.dictionaries(
        st.sampled_from("vwxyz"), st.lists(st.sampled_from("abcd"), min_size=2, unique=True)
    ),
    min_size=1,
    max_size=6,
)


@pytest.mark.slow
@given(versions)
def test_a_compacted_log_gives_the_last_version(history):
    writer, compacted = Replica(), {}
    for version, members in enumerate(history, 1):
        for key, value in send(
            writer, [itemset(*entry) for entry in members.items()], version
        ).items():
            compacted.pop(key, None)
            compacted[key] = value
    reader = Replica()
    for key, value in compacted.items():
        if value is not None:
            reader.apply(key.encode(), value)
    assert reader.whole
    held = {id: set(s.items) for id, s in reader.itemsets.items()}
    assert held == {id: set(items) for id, items in history[-1].items()}


def test_the_published_schema_is_the_real_one():
    published = json.loads(SCHEMA.read_text("utf-8"))
    assert published == json.loads(json.dumps(json_schema())), f"write json_schema() to {SCHEMA}"
    for value in send(Replica(), [TEA, itemset("odd", AWKWARD)]).values():
        jsonschema.validate(json.loads(value), published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"type": "itemset", "schema": 1}, published)


def test_changes_name_the_members_gained_and_lost():
    grown = replace(TEA, items=("tea", "s1"), names=("tea", "Scones"))
    rescored, new = replace(TACOS, score=0.9), itemset("new", "ab")
    before = [TEA, TACOS, itemset("old", "cd")]
    changes = list(changes_between(before, [grown, rescored, new], info_of([], 4)))
    assert [(c.kind, c.itemset.id, c.version) for c in changes] == [
        ("changed", "tea", 4),
        ("added", "new", 4),
        ("retired", "old", 4),
    ]
    assert (changes[0].gained, changes[0].lost) == ({"s1": "Scones"}, {"jam": "jam"})
