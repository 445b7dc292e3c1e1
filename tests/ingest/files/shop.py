"""A small shop's true baskets, and ways to write them out as exports do."""

import csv
import io
import random

PRODUCTS = ["tea", "jam", "scone", "rice", "beans", "soap", "oat milk", "lemon", "honey", "bread"]
_chance = random.Random(1)
BASKETS = [sorted(_chance.sample(PRODUCTS, _chance.choice([1, 2, 3, 4]))) for _ in range(24)]
LINES = [(order, item) for order, basket in enumerate(BASKETS) for item in basket]


def code(item):
    return str(4100 + 17 * PRODUCTS.index(item))


def price(item):
    return 1.25 + PRODUCTS.index(item) / 2


def as_csv(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def export(header, cells, lines=LINES, separator=","):
    """A row of `cells(order, item)` for each line, under the comma-separated header."""
    return as_csv([header.split(","), *(cells(*line) for line in lines)], separator)


def named(reading):
    """The baskets, with each item under its display name if it has one."""
    names = reading.baskets.names
    return [sorted(names.get(item, item) for item in basket) for basket in reading.baskets]


def noted(reading, *words):
    return any(all(word in note for word in words) for note in reading.notes)
