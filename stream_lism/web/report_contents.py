"""All that a report answers, worked out ahead. page/report.js gives it out as the API would."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from stream_lism.model.results import Itemset, Neighbour
from stream_lism.model.scope import ITEM_LEVEL, ScopeChoices
from stream_lism.query.answers import Answers
from stream_lism.web.listing import SORT_KEYS, Listing, strongest_pairs
from stream_lism.web.replies import Stated

MOST_ITEMSETS = 20_000
# Pairs, bundles and comparisons take time: they are for the best of the first level and the second.
MOST_ANALYSED = 200, 50
MOST_SERIES = 2_000
MOST_NEIGHBOURS = 10
MOST_ATTRIBUTES = 3
LARGEST_GROUPS = 12

Contents = dict[str, Any]


def report_contents(answers: Answers, top: int | None) -> Contents:
    """With no level asked for, the one that has the missions comes before the answers' own."""
    choices, levels = answers.choices(), [answers]
    if choices.mission_level and not answers.scope().level:
        levels.insert(0, answers.scoped(level=choices.mission_level))
    attributes = list(choices.attributes)[:MOST_ATTRIBUTES]
    groupings = attributes + (["weekday", "month"] if choices.first_day else [])
    contents = [
        _level(each, groupings, top, most)
        for each, most in zip(levels, MOST_ANALYSED, strict=False)
    ]
    offered = ScopeChoices(
        levels=tuple(level["name"] for level in contents),
        first_day=choices.first_day,
        last_day=choices.last_day,
    )
    return {"levels": contents, "choices": asdict(offered) | {"comparable": attributes}}


def _level(answers: Answers, groupings: list[str], top: int | None, analysed: int) -> Contents:
    info, stated = answers.snapshot(), Stated.of(answers)
    found = answers.itemsets(top=min(top or MOST_ITEMSETS, MOST_ITEMSETS))
    listing, notes = Listing(info, found), list(found.notes)
    if len(found) > analysed:
        notes.append(f"Pairs, bundles and comparisons are given for the first {analysed}.")
    header, *rows = listing.csv_lines(range(len(found)), stated)
    return {
        "name": ",".join(stated.scope.level) or ITEM_LEVEL,
        "snapshot": asdict(info) | asdict(stated) | {"notes": notes, "listed": len(found)},
        "itemsets": list(found),
        "orders": {order: listing.order(order) for order in SORT_KEYS},
        "links": [_links(answers, itemset) for itemset in found],
        "items": _items(answers, found),
        "analyses": _analyses(answers, found[:analysed], groupings),
        "csv_header": "\N{BYTE ORDER MARK}" + header,
        "csv_rows": rows,
        **(
            _over_time(answers, listing)
            if found and answers.choices().first_day
            else {"series": []}
        ),
    }


def _over_time(answers: Answers, listing: Listing) -> Contents:
    """The weeks and their baskets are the same for every series, so they are written once."""
    series, trends = answers.weekly(listing.itemsets[:MOST_SERIES]), answers.trend()
    return {
        "calendar": {"weeks": series[0].weeks, "baskets": series[0].baskets} if series else {},
        "series": [{"id": each.id, "reach": each.reach} for each in series],
        "trend": {
            "trends": [row for row in trends if row.id in listing.places],
            "notes": trends.notes,
        },
    }


def _analyses(answers: Answers, itemsets: Sequence[Itemset], groupings: list[str]) -> Contents:
    analyses: Contents = {
        itemset.id: {
            "pairs": [
                _only(pair, "items", "names", "count", "lift")
                for pair in strongest_pairs(answers, itemset)
            ],
            "bundles": list(answers.bundle(itemset, top=1)),
            "comparisons": {},
        }
        for itemset in itemsets
    }
    for by in groupings if itemsets else ():
        for id, group in groupby(answers.compare(by, itemsets), attrgetter("id")):
            rows = list(group)
            least = sorted((row.baskets for row in rows), reverse=True)[:LARGEST_GROUPS][-1]
            fields = "group", "baskets", "share", "index", "low", "high", "verdict"
            kept = [_only(row, *fields) for row in rows if row.verdict or row.baskets >= least]
            analyses[id]["comparisons"][by] = {"comparisons": kept, "groups": len(rows)}
    return analyses


def _only(row: Struct, *fields: str) -> Contents:
    return {field: getattr(row, field) for field in fields}


def _links(answers: Answers, itemset: Itemset) -> list[tuple[int, int, float]]:
    place = itemset.items.index
    return [
        (place(link.items[0]), place(link.items[1]), link.consistency)
        for link in answers.links(itemset.items)
    ]


def _items(answers: Answers, itemsets: Iterable[Itemset]) -> list[Contents]:
    """Every member, then the neighbours that are in no itemset. Neighbours go by their place."""
    names = {i: name for s in itemsets for i, name in zip(s.items, s.names, strict=True)}
    entries: list[Contents] = [{"item": item, "name": names[item]} for item in names]
    places = {item: place for place, item in enumerate(names)}

    def placed(neighbour: Neighbour, *figures: str) -> tuple[int, Contents]:
        if neighbour.item not in places:
            places[neighbour.item] = len(entries)
            entries.append({"item": neighbour.item, "name": neighbour.name})
        return places[neighbour.item], _only(neighbour, *figures)

    for item, entry in zip(names, entries, strict=False):
        related = answers.related(item, MOST_NEIGHBOURS)
        entry["related"] = [placed(each, "attach", "lift") for each in related]
        substitutes = answers.substitutes(item, MOST_NEIGHBOURS)
        entry["substitutes"] = [placed(each, "shoppers", "share") for each in substitutes]
    return entries
