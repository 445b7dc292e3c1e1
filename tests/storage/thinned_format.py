"""The feed behind format-1-thinned.zip, which the release of format 1 counted at a catalogue level.

It ran with `retention.kept_baskets = 150`, and took the baskets in four parts.
"""

import random

JANUARY, DAY = 1_767_225_600, 86_400
TYPES = {f"sku{number}": f"type{number // 3}" for number in range(24)}
CATALOGUE = "sku,type\n" + "".join(f"{item},{kind}\n" for item, kind in TYPES.items())


def baskets():
    """Half of them hold one each of the first two types."""
    chance = random.Random(0)
    return [
        {
            "id": f"r{number}",
            "ts": JANUARY + number // 150 * DAY + number,
            "items": [f"sku{first + chance.randrange(3)}" for first in (0, 3)]
            if number % 2
            else [f"sku{chance.randrange(6, 24)}" for _ in range(3)],
        }
        for number in range(600)
    ]
