"""Restrictions, availability and fallbacks, from baskets at hand and from Redis alike."""

import random
from dataclasses import replace

import numpy as np
import pytest

from stream_lism import Client, InputError, LocalClient, Unavailable
from stream_lism.baskets.packing import from_rows
from stream_lism.storage.redis.unavailable import StoredAvailability
from tests.query.shop import publish

DAY = 86_400
TYPES = {
    "Pasta": {"dry pasta": ["penne", "fusilli", "new pasta"]},
    "Sauces": {"red sauce": ["passata"], "pesto": ["pesto"]},
    "Cheese": {"hard cheese": ["parmesan", "pecorino"]},
    "Herbs": {"fresh herbs": ["basil", "wild garlic"]},
    "Fuel": {"fuel": ["petrol"]},
}
PATHS = {i: (kind, own) for kind, types in TYPES.items() for own in types for i in types[own]}
CATEGORIES = {
    column: {item: path[at] for item, path in PATHS.items()}
    for at, column in enumerate(["category", "type"])
}


def _days():
    """200 days of trade. Wild garlic and tinsel are sold only in the first 60."""
    rng = random.Random(0)
    for day in range(200):
        dish = ["penne", "passata", "basil", ["parmesan", "pecorino"][day % 2]]
        dish += [item for item in ("pesto", "fusilli") if rng.random() < 0.5]
        yield day, dish + ["wild garlic"] * (day < 60)
        yield day, ["tape", "tinsel" if day < 60 else "string"]
        yield from [(day, ["petrol"])] * 3
        yield from ((day, [f"left {n}", f"right {n}"]) for n in rng.sample(range(10), 4))


DAYS = list(_days())
ROWS = [row for _, row in DAYS]


def baskets_of(days=DAYS):
    times = np.array([day * DAY for day, _ in days], float) + 1.7e9
    baskets = from_rows([row for _, row in days])
    return replace(baskets, times=times, categories=CATEGORIES, names={"basil": "Sweet basil"})


@pytest.fixture(params=["file", "service"])
def shop(request):
    if request.param == "file":
        return LocalClient(baskets_of())
    store = request.getfixturevalue("live_store")
    publish(store, baskets_of())
    return Client.from_store(store)


def items(found):
    return [own.item for own in found]


def everything(shop, **restrictions):
    """Each query's items, for a question that basil and pecorino could answer."""
    return [
        items(shop.suggest(["penne"], 100, **restrictions)),
        items(shop.related("penne", **restrictions)),
        items(shop.substitutes("parmesan", **restrictions)),
    ]


def test_related_items_come_with_their_attach_rate_and_lift(shop):
    found = shop.related("pesto")
    assert {"penne", "basil", "passata"} <= set(items(found))
    assert [own.score for own in found] == sorted((own.score for own in found), reverse=True)
    for own in found:
        attach = np.mean([own.item in row for row in ROWS if "pesto" in row])
        assert own.attach == pytest.approx(attach, abs=1e-4)
        assert own.lift == pytest.approx(attach / np.mean([own.item in r for r in ROWS]), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("restrictions", "passes"),
    [
        ({"exclude": ["Sweet basil", "pec*"]}, lambda item: item not in ("basil", "pecorino")),
        ({"exclude": "basil"}, lambda item: item != "basil"),
        ({"only": ["pecorino", "left 3", "yeti"]}, lambda item: item in ("pecorino", "left 3")),
        ({"only": ["Sweet basil"]}, lambda item: item == "basil"),
        ({"only": []}, lambda item: False),
        ({"category": "sauces"}, lambda item: item in ("passata", "pesto")),
        ({"category": "hard cheese"}, lambda item: item in ("parmesan", "pecorino")),
    ],
)
def test_a_restriction_filters_every_query_and_keeps_its_order(shop, restrictions, passes):
    expected = [list(filter(passes, found)) for found in everything(shop)]
    assert everything(shop, **restrictions) == expected
    assert items(shop.suggest(["penne"], 1, **restrictions)) == expected[0][:1]
    assert items(shop.related("penne", 1, **restrictions)) == expected[1][:1]


def test_no_more_of_a_category_that_the_cart_has(shop):
    cart = ["penne", "passata"]
    usual, varied = (set(items(shop.suggest(cart, 100, other_categories=b))) for b in (False, True))
    assert usual - varied == {"fusilli", "pesto"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"excluded": ["basil"]}, "excluded is not an argument"),
        ({"category": "toys"}, "no item is in a category called toys"),
        ({"store": " "}, "needs an id"),
        ({"top": 0}, "top must be"),
    ],
)
def test_a_bad_argument_is_refused(shop, arguments, words):
    for query, subject in (shop.suggest, []), (shop.related, "penne"), (shop.substitutes, "penne"):
        with pytest.raises(InputError, match=words):
            query(subject, **arguments)


def test_categories_must_be_known_to_be_asked_for():
    with pytest.raises(InputError, match="give a catalogue"):
        LocalClient(ROWS).suggest(["penne"], other_categories=True)


def test_unavailable_items_go_at_once_and_keep_their_substitutes(shop):
    before, itemsets = everything(shop), shop.itemsets()

    def without(*gone):
        return [[item for item in found if item not in gone] for found in before]

    assert shop.add_unavailable(["Sweet basil", "basil"]) == ["basil"]
    assert shop.add_unavailable("pecorino", store=7) == ["pecorino"]
    assert shop.add_unavailable(["basil"]) == []
    assert everything(shop) == everything(shop, store="8") == without("basil") != before
    assert everything(shop, store="7") == without("basil", "pecorino")
    assert items(shop.substitutes("pecorino", store="7")) == ["parmesan"]
    assert shop.itemsets() == itemsets
    chain, local = Unavailable("basil", "Sweet basil"), Unavailable("pecorino", "pecorino", "7")
    assert (shop.unavailable(), shop.unavailable("8")) == ([chain, local], [chain])

    assert shop.remove_unavailable(["Sweet basil", "pecorino"]) == ["basil"]
    assert shop.remove_unavailable(["pecorino"], "7") == ["pecorino"]
    assert (everything(shop, store="7"), shop.unavailable()) == (before, [])


def test_a_narrower_scope_knows_what_is_unavailable():
    shop = LocalClient(baskets_of())
    shop.add_unavailable("basil")
    assert "basil" not in items(shop.scoped(window_days=100).suggest(["penne"]))


def test_other_clients_see_each_change_and_no_key_is_left(store):
    writer, reader = StoredAvailability(store), StoredAvailability(store)
    many = [f"item {n}" for n in range(2_500)]
    assert writer.add(many, "3") == many
    assert reader.unavailable_in("3") == [set(many)]
    writer.replace_with({"": ["tea"], "3": many[:2]})
    assert reader.unavailable_in("3") == [{"tea"}, set(many[:2])]
    writer.replace_with({})
    assert not list(store.redis.scan_iter(f"{store.keys.prefix}:*unavailable*"))


def test_what_has_stopped_selling_is_given_only_on_request(shop):
    assert "wild garlic" not in items(shop.suggest(["penne"], 100))
    assert "wild garlic" in items(shop.suggest(["penne"], 100, include_stopped=True))
    assert items(shop.related("tape")) == ["string"]
    assert items(shop.related("tape", include_stopped=True)) == ["string", "tinsel"]


@pytest.mark.parametrize(
    ("sold_on", "stopped"),
    [
        (range(175), True),
        (range(185), False),
        ([10, 60, 115], False),
        ([10, 60, 105], True),
        ([170, 171, 172], False),
    ],
)
def test_a_silence_is_judged_by_the_items_own_pace(sold_on, stopped):
    shop = LocalClient(baskets_of(DAYS + [(day, ["penne", "truffle"]) for day in sold_on]))
    assert ("truffle" not in items(shop.suggest(["penne"], 100))) == stopped


@pytest.mark.parametrize("later", [[(30_000, ["petrol"])], [(400, ["petrol"])] * 9])
def test_a_gap_in_the_whole_feed_stops_nothing(later):
    assert "basil" in items(LocalClient(baskets_of(DAYS + later)).suggest(["penne"]))


def test_a_new_product_falls_back_on_its_category(shop):
    found = shop.suggest(["new pasta"])
    assert (found[0].item, found[0].reason[:24]) == ("penne", "best-seller of dry pasta")
    assert {"fusilli", "passata", "basil"} <= set(items(found)) <= PATHS.keys() - {"petrol"}
    assert all(own.fallback for own in found) and "categories" in found.notes[0]
    assert items(shop.suggest(["yeti"], 1)) == ["petrol"]


def test_each_answer_has_the_version_that_it_was_learnt_from(store):
    client = Client.from_store(store)

    def versions():
        answers = client.suggest(["penne"]), client.substitutes("parmesan"), client.related("penne")
        return [found.version for found in answers]

    publish(store, baskets_of())
    assert versions() == [1, 1, 1]
    publish(store, baskets_of(), model=False)
    assert versions() == [1, 1, 2]
    publish(store, baskets_of(DAYS[:400]))
    assert versions() == [3, 3, 3]
    assert "wild garlic" in items(client.suggest(["penne"]))
