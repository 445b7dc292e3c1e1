from dataclasses import replace
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_lism.baskets import numbering as coding
from stream_lism.baskets import packing as rules
from stream_lism.baskets.packing import from_rows
from stream_lism.baskets.repeats import digests_of
from stream_lism.baskets.texts import Texts
from stream_lism.model.items import clean_item
from stream_lism.storage.blocks.chunks import Head

# Few letters and shared stems, so that texts tie for whole words.
LETTERS = st.sampled_from(["a", "b", "\0", " ", "\x1f", "\x7f", "ÿ", "\ud800", "\uffff", "🍵"])
STEMS = st.sampled_from(["", "", "sku-000", "sku-0000", "gid://shop/item/"])
TEXT = st.builds(lambda stem, end: stem + "".join(end), STEMS, st.lists(LETTERS, max_size=10))


@given(st.lists(TEXT), st.data())
def test_texts_come_back_as_they_were(strings, data):
    texts = Texts.of(strings)
    assert (len(texts), list(texts)) == (len(strings), strings)
    picks = data.draw(st.lists(st.sampled_from(range(len(strings))))) if strings else []
    assert list(texts.take(np.array(picks, int))) == [strings[at] for at in picks]


@given(st.lists(TEXT))
def test_texts_are_ranked_as_python_sorts_them(strings):
    distinct, places = Texts.of(strings).ranked()
    assert list(distinct) == sorted(set(strings))
    assert [distinct[place] for place in places] == strings


@given(st.lists(TEXT, max_size=3))
def test_plain_texts_need_no_cleaning(strings):
    def is_plain(text):
        return 0 < len(text) <= 12 and text.isascii() and min(text[0], text[-1]) > " "

    assert Texts.of(strings).are_plain(12) == all(map(is_plain, strings))
    assert all(clean_item(text) == text for text in filter(is_plain, strings))


@given(st.sets(TEXT.filter(bool)), st.lists(TEXT))
def test_a_head_finds_its_items_and_no_others(items, others):
    items = sorted(items)
    head = Head(2, Texts.of(items).words.tobytes(), [])
    assert head.size == len(items)
    for item in items + others:
        assert head.number(item) == (items.index(item) if item in items else None)


@given(
    st.sampled_from(
        [TEXT, TEXT | st.none(), st.integers(-3, 3), st.integers(), TEXT | st.integers()]
    ).flatmap(st.lists)
)
def test_sorting_numbers_values_as_a_dict_does(values):
    with patch.multiple(coding, _AT_ONCE=3, _MOST_DISTINCT_FOR_A_DICT=1, _MOST_WORDS_TO_SORT=4):
        distinct, codes = coding.coded(values)
    assert (len(distinct), set(distinct)) == (len(set(values)), set(values))
    assert [distinct[code] for code in codes] == values


def test_a_large_batch_is_cleaned_like_a_small_one():
    rows = [[f"item {number}"] for number in range(30_000)]
    assert list(from_rows(rows).items) == sorted(item for [item] in rows)
    baskets = from_rows([*rows, [" item 7", "item 7", "", "cafe\u0301"]])
    assert (len(baskets.items), list(baskets)[-1]) == (30_001, ["café", "item 7"])


@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=8)), st.integers(1, 9))
def test_baskets_are_the_same_however_their_lines_are_sorted(rows, at_once):
    with patch.object(rules, "_LINES_SORTED_AT_ONCE", at_once):
        assert list(from_rows(rows)) == [sorted(set(row)) for row in rows if row]


def test_digests_tell_apart_the_same_words_in_another_place():
    a, b, c = "aaaaaaaa", "bbbbbbbb", "cccccccc"
    rows = [[a + b], [b + a], [a + b, c + c], [a + c, c + b], [a], [a + "\0"]]
    baskets = replace(from_rows(rows), ids=np.full(len(rows), "one id", object))
    assert len(set(digests_of(baskets).tolist())) == len(rows)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", " a", "b", ""]), st.integers(0, 5)))
)
def test_a_members_amount_is_the_sum_of_its_known_lines(lines):
    expected = {}
    for basket, item, amount in lines:
        if key := item.strip() and (basket, item.strip()):
            expected[key] = expected.get(key, 0) + amount
    owners, items, amounts = ([line[at] for line in lines] for at in range(3))
    known = np.array([amount or np.nan for amount in amounts])
    baskets = rules.pack_lines(*coding.coded(items), np.array(owners, int), 4, known).baskets
    found = [(basket, item) for basket, held in enumerate(baskets) for item in held]
    assert dict(zip(found, np.nan_to_num(baskets.amounts), strict=True)) == expected
    assert not (baskets.amounts == 0).any()
