"""A grocer with shoppers, stores, dates, prices and a catalogue, whose missions are known."""

import csv
import random
from datetime import date, timedelta

from tests.web.shop import Shop

FIRST_DAY, DAYS = date(2025, 1, 6), 140
LAST_DAY = FIRST_DAY + timedelta(days=DAYS - 1)
STORES = ("north", "south", "east")
LONG = "Organic stone-ground corn tortillas from the old mill in the valley, family size"

TACOS = {LONG: "Bakery", "Salsa": "Sauces", "Beef": "Meat", "Jalapeños": "Produce"}
PICNIC = {"Lemonade": "Drinks", "Quiche": "Deli", "Napkins": "Household"}
STEW = {"Carrots": "Produce", "Stock": "Sauces", "Lamb": "Meat"}
OTHERS = {f"Sundry {n}": f"Aisle {n % 10}" for n in range(40)}
CATEGORIES = TACOS | PICNIC | STEW | OTHERS
# Each product type has two products, of which the first sells more.
PRODUCTS = {
    f"p{at}-{n}": (f"{brand} {kind}", kind)
    for at, kind in enumerate(CATEGORIES)
    for n, brand in enumerate(("Acme", "Best"))
}


def orders():
    """Tacos sell most in the north. In the last four weeks picnics rise and stews fall."""
    chance = random.Random(7)
    products = {kind: [p for p in PRODUCTS if PRODUCTS[p][1] == kind] for kind in CATEGORIES}
    for number in range(DAYS * 30):
        day, shopper = number // 30, chance.randrange(1200)
        store, lately = STORES[shopper % 3], day >= DAYS - 28
        kinds = chance.sample(sorted(OTHERS), 2)
        shares = (0.3 if store == "north" else 0.08), 0.05 + 0.15 * lately, 0.15 - 0.12 * lately
        for mission, share in zip((TACOS, PICNIC, STEW), shares, strict=True):
            if chance.random() < share:
                kinds += [kind for kind in mission if chance.random() < 0.8]
        items = [products[kind][chance.random() < 0.3] for kind in kinds]
        yield {
            "id": f"r{number}",
            "ts": f"{FIRST_DAY + timedelta(days=day)}T12:00:00Z",
            "items": items,
            "shopper": f"c{shopper}",
            "attributes": {"store": store},
            "amounts": dict.fromkeys(items, 2.5),
        }


ORDERS = list(orders())


def showing(mission, among=ORDERS):
    """The orders that hold two of a mission's product types."""
    return [o for o in among if len({PRODUCTS[p][1] for p in o["items"]} & mission.keys()) >= 2]


def in_store(store):
    return [order for order in ORDERS if order["attributes"]["store"] == store]


def write_catalogue(path):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(id, name, CATEGORIES[kind], kind) for id, (name, kind) in PRODUCTS.items()]
        csv.writer(file).writerows([("product_id", "name", "category", "product_type"), *rows])
    return path


def open_grocer(folder):
    shop = Shop()
    shop.settings = shop.settings.updated(
        catalogue={"path": write_catalogue(folder / "products.csv")},
        views={"northern": {"where": {"store": "north"}}},
    )
    shop.send(ORDERS)
    shop.publish()
    return shop
