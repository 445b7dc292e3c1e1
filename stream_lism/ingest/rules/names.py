"""An item's display name, where its lines give it several."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.rules.quantities import NULLS
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item


def usual_labels(
    items: Sequence[Any], item_codes: Integers, labels: Sequence[Any], label_codes: Integers
) -> dict[Any, str]:
    """The label that each item has on most of its lines; of equals, the one that came in last.

    Line `i` gives `items[item_codes[i]]` the label `labels[label_codes[i]]`.

    >>> usual_labels(["7"], np.array([0, 0, 0]), ["Tea", "damaged"], np.array([0, 0, 1]))
    {'7': 'Tea'}
    """
    texts = list(map(_label_text, labels))
    if not all(texts):
        given = np.fromiter(map(bool, texts), bool, len(texts))[label_codes]
        item_codes, label_codes = item_codes[given], label_codes[given]
    usual = np.full(len(items), -1, np.int32)
    usual[item_codes] = label_codes
    # Few items have two labels, so only their lines are counted.
    disputed = np.zeros(len(items), bool)
    disputed[item_codes[usual[item_codes] != label_codes]] = True
    lines = np.flatnonzero(disputed[item_codes])
    seen = Counter(zip(item_codes[lines].tolist(), label_codes[lines].tolist(), strict=True))
    for item, label in sorted(seen, key=seen.__getitem__):
        usual[item] = label
    return {item: texts[at] for item, at in zip(items, usual.tolist(), strict=True) if at >= 0}


def names_of(items: Sequence[str], given: Mapping[Any, Any]) -> dict[str, str]:
    """The labels of clean items, from those that were given to items as they were written."""
    if not given:
        return {}
    cleaned = {}
    for raw in given.keys() - set(items):
        with suppress(InputError):
            cleaned[clean_item(raw)] = given[raw]
    return {
        item: text for item in items if (text := _label_text(given.get(item, cleaned.get(item))))
    }


def _label_text(label: object) -> str:
    if not isinstance(label, str):
        blank = label is None or label != label
        label = "" if blank else str(label).removesuffix(".0")
    text = label.strip()[:MAX_ITEM_LENGTH]
    return "" if text in NULLS else text
