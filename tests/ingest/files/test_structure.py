"""Lines nested in orders, typed columns and ARFF; and structure that must be refused."""

import io
import json
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from stream_lism.ingest.files.values import to_reading
from stream_lism.model.errors import InputError
from tests.ingest.files.shop import BASKETS, LINES, as_csv, code, named, price

ORDERS = [
    {
        "order_number": f"W{order}",
        "status": "shipped",
        "total": 99.5,
        "customer": {"id": order % 3 + 1, "name": "N. N."},
        "payments": [{"id": order, "amount": 99.5}],
        "cart": [
            {"product": {"id": code(item), "name": item}, "qty": 2, "price": price(item)}
            for item in basket
        ]
        + [{"product": {"id": "9", "name": "kettle"}, "qty": 0, "price": 30.0}],
    }
    for order, basket in enumerate(BASKETS)
]


def parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()


def in_cells(spell):
    nested = [[spell(v) if isinstance(v, list | dict) else v for v in o.values()] for o in ORDERS]
    return as_csv([list(ORDERS[0]), *nested])


FORMS = {
    "JSON": lambda read: read(json.dumps({"orders": ORDERS}, indent=1)),
    "JSON in cells": lambda read: read(in_cells(json.dumps)),
    "Python in cells": lambda read: read(in_cells(repr)),
    "Parquet": lambda read: read(parquet(pl.DataFrame(ORDERS))),
    "pandas": lambda _: to_reading(pd.read_parquet(io.BytesIO(parquet(pl.DataFrame(ORDERS))))),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_orders_that_hold_their_lines(read, form):
    reading = form(read)
    baskets = reading.baskets
    assert named(reading) == BASKETS and not reading.rejected
    assert (baskets.ids[1], baskets.shoppers.tolist()[1]) == ("W1", "2")
    assert baskets.amounts.sum() == sum(2 * price(item) for _, item in LINES)


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_ga4s_rows_from_bigquery(read, form):
    def event(name, order, later=0):
        return {
            "event_date": "20260301",
            "event_timestamp": 1_772_355_600_000_000 + (order * 600 + later) * 10**6,
            "event_name": name,
            "event_params": [{"key": "page_title", "value": {"string_value": "Shop"}}],
            "user_id": None,
            "user_pseudo_id": f"{order % 7}.123",
            "device": {"category": "mobile"},
            "geo": {"country": "Peru"},
            "ecommerce": {"transaction_id": f"T{order}" if order % 4 else "(not set)"},
            "items": [
                {
                    "item_id": "(not set)" if item in ("tea", "jam") else code(item),
                    "item_name": item,
                }
                for item in BASKETS[order if name == "purchase" else 0]
            ],
        }

    events = [event(name, order) for order in range(24) for name in ("view_item", "purchase")]
    events += [event("purchase", 1, later=5), event("page_view", 2) | {"items": []}]
    text = "\n".join(map(json.dumps, events))
    reading = read(text if form == "jsonl" else parquet(pl.DataFrame(events)))
    assert sorted(named(reading)) == sorted(BASKETS)
    assert reading.baskets.attributes["country"].tolist() == ["Peru"] * 24
    assert reading.baskets.times.min() == 1_772_355_600 and not reading.baskets.categories


def test_a_cell_that_maps_items_to_quantities(read):
    cells = [json.dumps(dict.fromkeys(basket, 2) | {"kettle": 0}) for basket in BASKETS]
    assert named(read(as_csv([("order", "contents"), *enumerate(cells)]))) == BASKETS


def test_records_with_objects_but_no_list(read):
    records = [{"order": {"id": o}, "product": {"sku": code(i), "name": i}} for o, i in LINES]
    assert named(read(json.dumps(records))) == BASKETS


def test_a_cell_that_is_cut_short_costs_its_own_row(read):
    cells = [json.dumps([{"sku": item} for item in basket]) for basket in BASKETS]
    reading = read(as_csv([("order", "items"), *enumerate([*cells, cells[0][:-3]])]))
    assert named(reading) == BASKETS
    assert reading.rejected == [("line 26", "its lines are not a list of objects")]


@pytest.mark.parametrize(
    "spell",
    [
        lambda basket: "|".join(f"name:{item};quantity:1;total:2" for item in basket),
        lambda basket: ",".join(f"<item sku='{item}'/>" for item in basket),
        lambda basket: "a:2:{" + "".join(f'i:0;s:3:"{item}";' for item in basket) + "}",
        lambda basket: json.dumps([[item, 1] for item in basket]),
        lambda basket: repr([(item, 1) for item in basket]),
        lambda basket: "[" + ", ".join(f"{{sku={item}, qty=1}}" for item in basket) + "]",
    ],
    ids=["fields", "XML", "PHP", "JSON pairs", "Python pairs", "Athena"],
)
def test_other_structure_is_refused_and_not_cut_up(read, spell):
    with pytest.raises(InputError, match="structure that is not understood"):
        read(as_csv([("order", "items"), *enumerate(map(spell, BASKETS))]))


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_decimal_ids_keep_every_digit(frame):
    orders = [Decimal(10**30 + order) for order in (1, 1, 2)]
    items = [Decimal(text) for text in ("11.00", "120.00", "11.00")]
    baskets = to_reading(frame({"order_id": orders, "sku": items})).baskets
    assert (list(baskets), baskets.ids[1]) == ([["11", "120"], ["11"]], str(10**30 + 2))


@pytest.mark.parametrize(
    "text",
    [
        "% shop\n@RELATION s\n@ATTRIBUTE 'oat, milk' {0,1}\n@ATTRIBUTE tea {0,1}\n"
        "@ATTRIBUTE age NUMERIC\n@DATA\n1,1,30\n% rest\n0,1,0\n",
        '@relation s\n@attribute "oat, milk" {f, t}\n@attribute tea{f, t}\n'
        "@attribute size {big, small}\n@data\n{0 t, 1 t, 2 small}\n{1 t}\n{}\n",
        "@relation s\n@attribute order numeric\n@attribute item string\n@data\n"
        "1,'oat, milk'\n1, tea\n2,tea\n2,?\n",
    ],
    ids=["dense", "sparse", "line items"],
)
def test_arff(read, text):
    assert named(read(text)) == [["oat, milk", "tea"], ["tea"]]
