"""Counting, against a few lines of reference code."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lism.baskets.batch import shared_vocabulary
from stream_lism.baskets.days import days_of
from stream_lism.baskets.packing import from_rows
from stream_lism.counts import pairs as counts
from stream_lism.counts import triangle
from stream_lism.counts.pairs import count, sum_counts
from stream_lism.counts.window import count_window
from stream_lism.ingest.files.values import to_reading
from stream_lism.model.errors import InputError
from stream_lism.settings.window import WindowSettings
from tests.service.harness import (
    DAY,
    JANUARY,
    Service,
    as_counters,
    independent_count,
    random_baskets,
)

ITEMS = st.sampled_from([*"abcdefghij", "a,b", "{x}", "é", "🌮", "a\nb", "007", "7"])
BASKETS = st.lists(st.lists(ITEMS, max_size=8), max_size=40)


@given(BASKETS, st.sampled_from([3, 64, 1 << 24]), st.sampled_from([0, 1 << 24]))
def test_counts_equal_the_reference_however_they_are_sliced(baskets, at_once, for_threads):
    with patch.multiple(counts, PAIRS_AT_ONCE=at_once, _PAIRS_FOR_TWO_THREADS=for_threads):
        found = count(from_rows(baskets))
    assert as_counters(found) == independent_count(baskets)
    assert found.total == sum(independent_count(baskets)[0].values())


@given(st.lists(BASKETS, max_size=6), st.sampled_from([16, 1_000, 1 << 23]))
def test_counts_add_up(groups, at_once):
    with patch.object(triangle, "PAIRS_SUMMED_AT_ONCE", at_once):
        total = sum_counts([count(from_rows(group)) for group in groups])
    assert as_counters(total) == independent_count([own for group in groups for own in group])


@pytest.mark.slow
@settings(max_examples=20)
@given(BASKETS, st.integers(1, 4), st.integers(1, 12), st.randoms(use_true_random=False))
def test_batch_size_order_and_partitioning_never_change_a_count(baskets, partitions, size, chance):
    service = Service(partitions=partitions)
    service.send()
    for basket in chance.sample(baskets, len(baskets)):
        dated = {"ts": JANUARY + chance.randrange(3) * DAY, "items": basket}
        service.send(dated, partition=chance.randrange(partitions))
    service.consume(consumer={"batch_size": size, "flush_seconds": 0})
    assert service.counted() == independent_count(baskets)


@pytest.mark.slow
def test_a_vocabulary_too_large_for_32_bit_keys():
    baskets = [[f"a{n}", f"b{n}", "z"] for n in range(35_000)]
    service = Service()
    service.send(*baskets)
    service.consume()
    assert service.counted() == independent_count(baskets)
    assert (service.client.count("b34999", "z"), service.client.count("a1", "b2")) == (1, 0)


@given(st.sets(st.integers(0, 99), min_size=25), st.lists(st.sets(st.integers(0, 99), max_size=3)))
def test_a_shared_vocabulary_numbers_every_item(large, others):
    vocabularies = [sorted(map(str, own)) for own in [large, *others]]
    items, numberings = shared_vocabulary(vocabularies)
    assert items == sorted(set().union(*vocabularies))
    assert [[items[number] for number in own] for own in numberings] == vocabularies


def test_a_triangle_grows_past_the_room_made_for_it():
    baskets = [[f"{n:02}" for n in range(60)]]
    with patch.object(counts, "PAIRS_AT_ONCE", 1):
        assert as_counters(count(from_rows(baskets))) == independent_count(baskets)


def test_bulk_orders_are_counted_apart():
    view = count_window(from_rows([range(101), range(100)]))
    assert (view.bulk.total, view.ordinary.total) == (5_050, 4_950)
    assert view.everything.of_pair("0", "1").together == 2


def test_a_future_basket_joins_the_newest_day_before_it():
    times = np.array([5.5, 9_000, 7.5, np.nan, 9_000]) * DAY
    assert days_of(times, 20.0 * DAY).tolist() == [5, 5, 7, 20, 20]


def test_a_window_needs_times():
    with pytest.raises(InputError, match="needs times"):
        count_window(from_rows([["a", "b"]]), WindowSettings(days=3))


def test_a_file_and_the_stream_agree_under_a_window_and_a_half_life(tmp_path, fake):
    baskets = random_baskets(300, days=9)
    path = tmp_path / "baskets.jsonl"
    path.write_text("\n".join(map(json.dumps, baskets)))
    fake.send(*baskets)
    fake.consume()
    ages = [8 - (basket["ts"] - JANUARY) // DAY for basket in baskets]
    expected = independent_count(baskets, [0.5**age if age < 5 else 0 for age in ages])
    window = {"days": 5, "half_life_days": 1}
    assert fake.counted(**window) == expected
    assert (
        as_counters(count_window(to_reading(path).baskets, WindowSettings(**window)).everything)
        == expected
    )
