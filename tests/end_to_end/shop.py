"""A seeded feed whose itemsets keep changing, and the tally of what it has sold."""

import random
from datetime import UTC, datetime, timedelta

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
        self._chance, self._season = random.Random(seed), season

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

    def write(self, path, baskets):
        path.write_bytes(b"".join(value + b"\n" for _, value in self.messages(baskets)))
        return path

    def _sell(self):
        chance, number = self._chance, len(self.tally)
        seasons = number / self._season
        intent = int(seasons) + chance.randrange(_INTENTS_IN_FASHION)
        items = [f"{intent}-{part}" for part in "abcde" if chance.random() < 0.6]
        items += chance.choices(_STAPLES, k=3)
        self.tally.add(items)
        basket = {"ts": _OPENING + timedelta(days=seasons), "items": items}
        if chance.random() < 0.5:
            return None, msgspec.json.encode(basket)
        return b"r-%d" % number, msgspec.json.encode({"id": f"r-{number}", **basket})
