"""Seeded streams as each platform sends them, with the baskets that should count in the end.

The expected baskets come from the simulated orders, and from none of the package's code.
"""

import json
import random
from base64 import b64encode
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from tests.ingest.feeds import orders
from tests.ingest.feeds.feeding import MARCH_FIRST

PRODUCTS = range(101, 116)


class Order(NamedTuple):
    """`states` are its products at each version, and None once it is cancelled."""

    number: int
    time: int
    shopper: str
    states: list


class Stream(NamedTuple):
    """Keys and values, the final baskets, and how many of the messages are no orders."""

    messages: list
    baskets: list
    others: int


def stream(preset, seed=0, size=40, *, keys="order", tombstones=True):
    """Every message of `size` orders in a random order, a fifth of them twice.

    They are keyed by "order", by "message" or, with None, not at all. A file has no `tombstones`.
    """
    chance, sent, baskets, others = random.Random(seed), [], [], []
    for number in range(1, size + 1):
        order = _order(chance, number)
        own, final, unrelated = _SENDERS[preset](order, chance)
        if tombstones and preset in (None, "shopify") and chance.random() < 0.1:
            own, final = [*own, None], None
        sent += [(str(number).encode(), message) for message in own]
        others += [(str(number).encode(), message) for message in unrelated]
        baskets += [sorted(map(str, final))] if final else []
    sent += chance.sample(sent, len(sent) // 5) + others
    chance.shuffle(sent)
    rekeyed = {
        "order": lambda key: key,
        "message": lambda _: chance.randbytes(4),
        None: lambda _: None,
    }
    messages = [
        (key, None) if message is None else (rekeyed[keys](key), json.dumps(message).encode())
        for key, message in sent
    ]
    return Stream(messages, sorted(baskets), len(others))


def _order(chance, number):
    states = [chance.sample(PRODUCTS, chance.randint(2, 5))]
    while chance.random() < 0.5:
        kept = [product for product in states[-1] if chance.random() < 0.7]
        states.append(list(dict.fromkeys(kept + chance.sample(PRODUCTS, chance.randrange(2)))))
    time = MARCH_FIRST + chance.randrange(3 * 86_400)
    return Order(
        number, time, f"c-{chance.randrange(9)}", states + [None] * (chance.random() < 0.2)
    )


def _iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _plain(order, chance):
    messages = [
        {"id": str(order.number), "version": version, "shopper": order.shopper}
        | ({"cancelled": True} if state is None else {"ts": order.time, "items": state})
        for version, state in enumerate(order.states)
    ]
    return messages, order.states[-1], []


def _shopify(order, chance):
    messages, ever = [], {}
    for version, state in enumerate(order.states):
        if state is not None:
            ever = dict.fromkeys(ever, 0) | dict.fromkeys(state, 1)
        lines = [
            orders.shopify_line(product, f"P{product}") | {"current_quantity": left}
            for product, left in ever.items()
        ]
        changed = _iso(order.time + 60 * version)
        message = orders.shopify_order(
            order.number,
            [*lines, orders.shopify_line(None, "Tip")],
            created_at=_iso(order.time),
            updated_at=changed,
            cancelled_at=changed if state is None else None,
        )
        messages += [message, message | {"updated_at": _iso(order.time + 60 * version + 5)}]
    refund = {"id": 9_000 + order.number, "order_id": order.number, "refund_line_items": []}
    shipment = {"id": order.number, "order_id": order.number, "line_items": lines[:1]}
    return messages, order.states[-1], [refund, shipment][: chance.randrange(3)]


def _square(order, chance):
    def message(version, state, products):
        lines = [orders.square_line(str(product), f"P{product}") for product in products]
        fields = {"version": version, "closed_at": _iso(order.time), "line_items": lines}
        return {"order": orders.square_order(str(order.number), state, **fields)}

    messages = [
        message(
            version,
            "CANCELED" if state is None else "COMPLETED",
            state or order.states[0] * (state is None),
        )
        for version, state in enumerate(order.states, 2)
    ]
    refund = orders.square_order(f"r{order.number}", returns=[{"source_order_id": order.number}])
    return messages, order.states[-1], [message(1, "OPEN", [100]), refund][: chance.randrange(3)]


def _ga4(order, chance):
    def message(name, seconds, products):
        event = orders.ga4_event(name, f"T{order.number}", *map(str, products))
        if chance.random() < 0.5:
            return orders.ga4_request(event) | {"timestamp_micros": seconds * 10**6}
        return orders.ga4_exported(event, seconds)

    states = list(filter(None, order.states))
    messages = [
        message("purchase", order.time + 90_000 * version + reload, state)
        for version, state in enumerate(states)
        for reload in (0, 20)
    ]
    return messages, states[-1], [message("refund", order.time + 10**6, states[0][:1])]


def _segment(order, chance):
    def message(event, seconds, state):
        products = {} if state is None else {"products": [{"product_id": own} for own in state]}
        call = orders.segment_call(event, order_id=order.number, **products)
        return call | {"timestamp": _iso(seconds)}

    first, *later = order.states
    messages = [message("Order Completed", order.time + delay, first) for delay in (0, 9_000)]
    messages += [
        message("Order Cancelled" if state is None else "Order Updated", order.time + step, state)
        for step, state in enumerate(later, 1)
    ]
    return messages, order.states[-1], [message("Order Refunded", order.time + 10**5, first)]


def _debezium(order, chance):
    """Rows are inserted, changed, emptied and deleted, and then a second snapshot is taken."""
    rows, messages, ids, positions = {}, [], count(100 * order.number), count(1)

    def send(op, before, after, version):
        source = {"ts_ms": (order.time + version) * 1000, "lsn": next(positions)}
        messages.append({"payload": {"op": op, "before": before, "after": after, "source": source}})

    def row(line, product, quantity=1):
        encoded = b64encode((1000 * quantity).to_bytes(2, "big")).decode()
        return {"id": line, "order_id": order.number, "product_id": product, "quantity": encoded}

    for version, state in enumerate(order.states):
        new = [product for product in state or () if product not in rows]
        for product in [product for product in rows if product not in (state or ())]:
            old, luck = rows.pop(product), chance.random()
            if new and luck < 0.4:
                changed = rows[new.pop()] = row(old["id"], new[-1])
                send("u", chance.choice([old, None]), changed, version)
            elif luck < 0.6:
                send("u", old, row(old["id"], product, 0), version)
            else:
                send("d", old, None, version)
        for product in new:
            rows[product] = row(next(ids), product)
            send("c", None, rows[product], version)
    for each in rows.values():
        send("r", None, each, 10**6)
    return messages, order.states[-1], []


def _till_lines(order, chance):
    """Six receipt numbers serve all orders, five hours apart."""
    state, start = order.states[0], MARCH_FIRST + order.number * 3_000
    return (
        [
            orders.till_line(order.number % 6, str(product), time=start + 10 * at, last=last)
            for at, product in enumerate(state)
            for last in [product == state[-1] and order.number % 4 > 0]
        ],
        state,
        [orders.till_line(order.number % 6, "100", quantity=-1, time=start)],
    )


_SENDERS = {
    None: _plain,
    "shopify": _shopify,
    "square": _square,
    "ga4": _ga4,
    "segment": _segment,
    "debezium": _debezium,
    "till-lines": _till_lines,
}
PRESETS = list(_SENDERS)
