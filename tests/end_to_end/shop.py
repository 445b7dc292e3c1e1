"""A seeded feed whose itemsets keep changing, and the tally of what it has sold."""

import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise

import msgspec

from tests.end_to_end.oracle import Tally

_OPENING = datetime(2025, 3, 1, tzinfo=UTC)
_INTENTS_IN_FASHION = 12
_STAPLES = [f"staple {number}" for number in range(200)]
_BAD_MESSAGES = [b'{"items": ["tea", ', b"\xff\xfe", b'{"items": "tea"}']


class Shop:
    """Half of its baskets have no id, so that dropping repeats cannot hide a double count.

    Every `season` baskets, a day passes and one intent comes into fashion.
    """

    def __init__(self, seed=0, season=2_000):
        self.tally = Tally()
        self.bad_messages = self.repeats = 0
        self.edits = self.cancellations = 0
        self._chance, self._season = random.Random(seed), season
        self._unsent = []

    def messages(self, baskets, *, flaws=False):
        """Keys and values. With `flaws`, a few are malformed and a few delivered twice."""
        messages = []
        for _ in range(baskets):
            messages.append(self._sell())
            if flaws and (luck := self._chance.random()) < 0.001:
                if luck < 0.0003:
                    self.bad_messages += 1
                    messages.append((None, self._chance.choice(_BAD_MESSAGES)))
                elif messages[-1][0]:
                    self.repeats += 1
                    messages.append(messages[-1])
        return messages

    def web_messages(self, orders, *, closing=False):
        """New orders, and later states of earlier ones in any order. `closing` sends all the rest.

        The tally has each order's final state from the start. Messages are keyed by shopper, so
        most arrive away from their order's home.
        """
        self._unsent += (self._web_order() for _ in range(orders))
        messages = []
        while self._unsent:
            messages += (own.pop(0) for own in self._unsent)
            self._unsent = [own for own in self._unsent if own]
            if not closing:
                break
        return messages

    def write(self, path, baskets):
        path.write_bytes(b"".join(value + b"\n" for _, value in self.messages(baskets)))
        return path

    def _basket(self):
        chance, seasons = self._chance, len(self.tally) / self._season
        intent = int(seasons) + chance.randrange(_INTENTS_IN_FASHION)
        items = [f"{intent}-{part}" for part in "abcde" if chance.random() < 0.6]
        items += chance.choices(_STAPLES, k=3)
        return {"ts": _OPENING + timedelta(days=seasons), "items": items}

    def _web_order(self):
        chance, states = self._chance, [self._basket()]
        while chance.random() < 0.3:
            states.append(states[0] | {"items": self._basket()["items"]})
            self.edits += 1
        if chance.random() < 0.1:
            states.append({"cancelled": True})
            self.cancellations += 1
        else:
            self.tally.add(states[-1]["items"])
        versions = [*range(len(states)), *[0] * (chance.random() < 0.05)]
        chance.shuffle(versions)
        # A message that leaves its order's items as they were is a repeat.
        held = [set(states[own].get("items", ())) for own in accumulate(versions, max)]
        self.repeats += sum(before == after for before, after in pairwise(held))
        order = {"id": f"w-{chance.getrandbits(64)}", "shopper": f"c-{chance.getrandbits(24)}"}
        key = order["shopper"].encode()
        return [
            (key, msgspec.json.encode(order | states[own] | {"version": own})) for own in versions
        ]

    def _sell(self):
        chance, number, basket = self._chance, len(self.tally), self._basket()
        self.tally.add(basket["items"])
        if chance.random() < 0.5:
            return None, msgspec.json.encode(basket)
        return b"r-%d" % number, msgspec.json.encode({"id": f"r-{number}", **basket})
