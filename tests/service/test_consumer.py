"""Each basket counts exactly once, whatever happens to the feed, the consumer or Redis."""

import json
import time
from itertools import combinations

import pytest

from stream_lism.model.errors import DamageError, SettingsError
from stream_lism.model.results import PairCounts
from stream_lism.service import dead_letters
from stream_lism.service.dead_letters import Origin, Uncounted, send_again, waiting_letters
from stream_lism.service.heartbeat import survey_servers
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.merging import FAN_IN
from stream_lism.storage.redis.ledger import partition
from stream_lism.storage.redis.ledger.live_counts import live_counts
from stream_lism.storage.redis.status import read_status
from tests.service.harness import (
    DAY,
    JANUARY,
    Service,
    independent_count,
    random_baskets,
    step_until,
)

TEA = ["tea", "jam"]
TODAY = int(time.time() - JANUARY) // DAY


@pytest.mark.slow
@pytest.mark.parametrize("first_day", [0, TODAY - 1], ids=["history", "recent"])
def test_live_counts_equal_an_independent_count(service, first_day):
    baskets = random_baskets(4_000, items=400, days=2, first_day=first_day)
    baskets.append({"ts": baskets[0]["ts"], "items": [f"i{n}" for n in range(150)]})
    service.send(*baskets)
    service.catch_up(consumer := service.consumer())
    consumer.close()
    pairs, marginals, occurrences, total = expected = independent_count(baskets)
    assert service.counted() == expected
    assert max(info.chunks.get("pairs", 0) for info in service.blocks()) > 1 or not first_day
    for a, b in combinations(sorted(occurrences)[::45], 2):
        assert live_counts(service.store, b, a, WindowSettings()) == PairCounts(
            pairs[a, b],
            (occurrences[b], occurrences[a]),
            (marginals[b], marginals[a]),
            total,
            pairs.total(),
        )
    assert service.client.count("i7") == occurrences["i7"]
    assert (service.status().baskets, service.status().pairs) == (total, pairs.total())


def test_a_live_count_finds_pairs_at_the_edges_of_chunks(fake):
    items = [f"{n:03}" for n in range(100)]
    fake.send(items)
    fake.catch_up(fake.consumer())
    assert fake.blocks()[0].chunks["pairs"] == 2
    pairs = list(combinations(items, 2))
    assert [fake.client.count(*pairs[at]) for at in (0, 4_095, 4_096, -1)] == [1] * 4


def test_a_live_count_finds_an_items_rows_across_chunks(fake):
    fake.send(*[["a", "b", "c"]] * 4_096, *[["b", "c"]] * 100)
    fake.consume()
    assert fake.blocks()[0].chunks["members"] == 4
    assert [fake.client.count(*pair) for pair in ("ab", "ac", "bc")] == [4_096, 4_096, 4_196]


def test_bad_messages_are_set_aside_and_the_stream_goes_on(service):
    service.send(TEA, b'{"items": ["te', b'{"items": ["\xff"]}', None, TEA)
    service.consume()
    status = service.status()
    assert (status.baskets, status.rejected, status.tombstones) == (2, 2, 1)
    letters = [json.loads(record.value) for record in service.records("dead_letter_topic")]
    assert [letter["offset"] for letter in letters] == [1, 2]
    assert all(letter["reason"] for letter in letters)


def test_a_basket_of_1500_items_is_counted_and_one_of_50000_refused(fake):
    fake.send(list(range(1_500)), list(range(50_000)))
    fake.consume()
    assert (fake.status().pairs, fake.status().rejected) == (1_500 * 1_499 // 2, 1)


def test_a_repeat_counts_once_across_restarts(service):
    order = {"id": "r-1", "ts": JANUARY, "items": TEA}
    service.send(order, order)
    service.consume()
    reordered, later = order | {"items": ["jam", "tea"]}, order | {"ts": JANUARY + 60}
    service.send(reordered, later, order | {"items": [*TEA, "scone"]}, TEA, TEA)
    service.consume()
    assert (service.client.count(*TEA), service.status().repeats) == (5, 2)


def test_a_repeat_with_no_time_is_known_past_midnight_but_not_for_ever(fake):
    for day in (0, 1, 5):
        fake.send({"id": "r-1", "items": TEA}, timestamp=(JANUARY + day * DAY) * 1000)
    fake.consume()
    assert (fake.client.count(*TEA), fake.status().repeats) == (2, 1)


def test_a_consumer_that_wakes_after_a_takeover_adds_nothing(fake, monkeypatch):
    fake.send(*[TEA] * 10)
    commit, paused = partition.commit, []

    def pause_before_the_write(store, manifest, progress, new, *rest):
        if new and not paused:
            paused.append(True)
            fake.consume(kafka=fake.sections["kafka"] | {"group_id": "the next generation"})
            assert fake.client.count(*TEA) == 10
        return commit(store, manifest, progress, new, *rest)

    monkeypatch.setattr(partition, "commit", pause_before_the_write)
    fake.consume()
    assert paused
    assert fake.client.count(*TEA) == 10


@pytest.mark.slow
def test_consumers_join_and_leave():
    service, baskets = Service(partitions=4), random_baskets(600)
    members = []
    for turn in range(12):
        service.send(*baskets[turn * 50 : turn * 50 + 50])
        if turn % 4 == 3:
            members.pop(0).close()
        else:
            members.append(service.consumer())
        for member in members * 3:
            member.step()
    for member in members:
        member.close()
    service.consume()
    assert service.counted() == independent_count(baskets)


def test_when_redis_loses_its_latest_writes_an_idle_consumer_counts_again(service):
    baskets, consumer = random_baskets(200), service.consumer()
    service.send(*baskets[:100])
    service.catch_up(consumer)
    saved = service.save_redis()
    service.send(*baskets[100:])
    service.catch_up(consumer)
    service.roll_redis_back(saved)
    assert service.status().baskets == 100
    service.catch_up(consumer)
    consumer.close()
    assert service.counted() == independent_count(baskets)


def test_expired_offsets_are_reported(service):
    service.send(*[TEA] * 5)
    service.consume()
    service.send(*[TEA] * 5)
    service.expire(8)
    service.consume()
    status = service.status()
    assert (status.baskets, status.lost) == (7, 3)
    assert "3 messages of partition 0 expired" in status.warnings[0]


def test_what_expired_before_the_first_start_is_no_loss(fake):
    fake.send(*[TEA] * 5)
    fake.broker.expire(fake.topic, 0, 3)
    fake.consume()
    assert (fake.status().baskets, fake.status().lost) == (2, 0)


def test_a_topic_that_is_made_again_adds_to_the_counts(service):
    consumer = service.consumer()
    service.send(*[TEA] * 10)
    service.catch_up(consumer)
    service.delete_topic(service.topic)
    service.send(*[TEA] * 12)
    service.catch_up(consumer)
    consumer.close()
    assert service.client.count(*TEA) == 22


def test_lag_is_that_of_the_topic_as_it_was_made_again(service):
    def lag():
        survey = survey_servers(service.settings(), service.broker, service.store)
        return read_status(service.store, survey).lag

    service.send(*[TEA] * 10)
    service.consume()
    service.send(TEA)
    assert lag() == 1
    service.delete_topic(service.topic)
    service.send(*[TEA] * 4)
    assert lag() == 4


def test_status_warns_for_as_long_as_baskets_come_too_late(fake, monkeypatch):
    late, settings = {"ts": JANUARY, "items": TEA}, {"retention": {"days": 2}}
    fake.send({"ts": JANUARY + 9 * DAY, "items": TEA}, late)
    fake.consume(**settings)
    later = time.time() + 2 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert not fake.status().warnings
    fake.send(late)
    fake.consume(**settings)
    assert ["older than retention.days" in text for text in fake.status().warnings] == [True]


def test_a_setting_that_changes_what_an_item_is_is_refused(fake):
    fake.send(TEA)
    fake.consume()
    with pytest.raises(SettingsError, match=r"feed.item is product_id but was unset.*rebuild"):
        fake.consume(feed={"preset": "shopify"})


def test_while_nothing_is_counted_the_mapping_may_change(fake):
    fake.send({"line_items": [{"product_id": 1}, {"product_id": 2}]})
    fake.consume()
    kafka = fake.settings().kafka
    send_again(kafka, fake.broker, waiting_letters(fake.settings(), fake.broker, fake.store))
    fake.consume(feed={"lines": "line_items[]", "item": "product_id"})
    assert fake.client.count("1", "2") == 1


@pytest.mark.slow
def test_a_trickle_keeps_a_days_blocks_bounded(fake):
    baskets, consumer, most = random_baskets(600, days=1), fake.consumer(), 0
    for basket in baskets:
        fake.send(basket)
        fake.catch_up(consumer)
        most = max(most, len(fake.blocks()))
    assert FAN_IN <= most <= 2 * FAN_IN + 2
    assert fake.counted() == independent_count(baskets)


def test_a_quiet_day_settles_into_one_block(fake, monkeypatch):
    consumer = fake.consumer()
    for seed in range(4):
        fake.send(*random_baskets(20, seed, days=1))
        fake.catch_up(consumer)
    assert len(fake.blocks()) == 4
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    step_until(consumer, lambda: len(fake.blocks()) == 1)
    assert fake.status().baskets == 80


@pytest.mark.slow
def test_a_busy_day_has_pair_counts_and_a_quiet_one_only_its_rows(fake):
    baskets, consumer = [own["items"] for own in random_baskets(3 * FAN_IN)], fake.consumer()
    for items in baskets:
        fake.send([*items, "tea"])
        fake.catch_up(consumer)
    consumer.close()
    assert all("pairs" in info.chunks for info in fake.blocks())
    assert max(info.baskets for info in fake.blocks()) == FAN_IN
    busy = fake.client.count("tea", "i1")
    fake.consume()
    assert not any("pairs" in info.chunks for info in fake.blocks())
    assert fake.client.count("tea", "i1") == busy == sum("i1" in own for own in baskets) > 0


def test_old_days_share_a_block_that_a_late_basket_does_not_rewrite(fake):
    fake.send(*random_baskets(1_000, days=20))
    fake.consume()
    [month] = fake.blocks()
    for _ in range(2):
        fake.send({"ts": JANUARY, "items": TEA})
        fake.consume()
    assert sorted(info.baskets for info in fake.blocks()) == [2, 1_000]
    assert month in fake.blocks()


def test_a_damaged_block_stops_a_merge_by_name(fake):
    fake.send(TEA)
    fake.consume()
    key = fake.store.keys.block(0, fake.blocks()[0].id)
    fake.store.redis.hset(key, "members:0", b"noise")
    fake.send(TEA)
    with pytest.raises(DamageError, match=key):
        fake.consume()


def test_a_dead_letter_sent_again_counts_once_in_a_rebuild_too(service):
    wrong, right = {"feed": {"lines": "goods[]"}}, {"feed": {"lines": "basket[]"}}
    service.send({"basket": TEA}, {"basket": TEA})
    service.consume(**wrong)
    kafka = service.settings().kafka
    letters = waiting_letters(service.settings(), service.broker, service.store)
    assert [letter.offset for letter in letters] == [0, 1]

    send_again(kafka, service.broker, letters)
    service.consume(**wrong)
    assert service.status().rejected == 2
    send_again(kafka, service.broker, letters * 2)
    service.consume(**right)
    assert (service.client.count(*TEA), service.status().rejected) == (2, 0)
    assert waiting_letters(service.settings(), service.broker, service.store) == []

    service.rebuild(**right)
    assert service.status().baskets == 0
    service.consume(**right)
    assert service.client.count(*TEA) == 2


def test_uncounted_offsets_behave_as_a_set():
    uncounted, offsets = Uncounted(), set()
    uncounted.begin(Origin("t", 0, 0))
    for offset in [5, 7, 6, 6, 0, 5, 9, 8, 7]:
        uncounted.flip(Origin("t", 0, offset))
        offsets ^= {offset}
        stored = Uncounted(bytes(uncounted))
        assert {own for own in range(12) if Origin("t", 0, own) in stored} == offsets


def test_past_the_limit_on_ranges_no_dead_letter_counts_twice(fake, monkeypatch):
    monkeypatch.setattr(dead_letters, "_MAX_RANGES", 5)
    fake.send(*[{"items": TEA, "when": "soon"}, None] * 8)
    fake.consume(feed={"time": "when"})
    kafka = fake.settings().kafka
    for _ in range(2):
        send_again(kafka, fake.broker, waiting_letters(fake.settings(), fake.broker, fake.store))
        fake.consume()
    assert (fake.client.count(*TEA), fake.status().rejected) == (5, 3)


def test_dead_letters_outlive_a_topic_made_again_with_fewer_partitions():
    service = Service(partitions=2)
    service.send({"items": TEA, "when": "soon"}, partition=1)
    service.consume(feed={"time": "when"})
    service.broker.delete(service.topic)
    service.broker.ensure(service.topic, 1)
    kafka = service.settings().kafka
    for _ in range(2):
        send_again(
            kafka,
            service.broker,
            waiting_letters(service.settings(), service.broker, service.store),
        )
        service.consume()
    assert service.client.count(*TEA) == 1


def test_the_largest_orders_cost_no_more_than_their_lines(fake):
    fake.send(*(list(range(first, first + 5_000)) for first in range(10)))
    fake.catch_up(fake.consumer())
    assert (fake.status().pairs, fake.client.count("10", "4000")) == (5 * 5_000 * 4_999, 10)
    assert fake.status().store_bytes < 50_000


def test_a_consumer_with_the_old_settings_cannot_undo_a_rebuild(fake):
    fake.send({"items": TEA, "kinds": ["drink", "spread"]})
    fake.consume()
    fake.rebuild(feed={"lines": "kinds[]"})
    with pytest.raises(SettingsError, match="lines is unset but was kinds"):
        fake.consume()
