"""What the service should hold, worked out with none of its counting or publishing code."""

import hashlib
import json
from array import array

import numpy as np
from scipy.sparse import csr_array, triu

from stream_lism.settings.window import WindowSettings
from stream_lism.storage.redis.ledger.reader import read_window
from stream_lism.storage.redis.snapshot.tables import read_snapshot


class Tally:
    """Baskets as a 0/1 matrix, whose product with itself holds every count."""

    def __init__(self):
        self._numbers = {}
        self._members, self._starts = array("i"), array("i", [0])

    def __len__(self):
        return len(self._starts) - 1

    def add(self, items):
        numbers = self._numbers
        self._members.extend([numbers.setdefault(item, len(numbers)) for item in set(items)])
        self._starts.append(len(self._members))

    def together(self):
        """The sorted items, and how many baskets hold each two. The diagonal counts each one."""
        items = sorted(self._numbers)
        places = np.argsort([self._numbers[item] for item in items]).astype(np.int32)
        ones = np.ones(len(self._members), np.int32)
        incidence = csr_array((ones, places[np.array(self._members)], np.array(self._starts)))
        return items, (incidence.T @ incidence).tocsr()


def check_counts(deployment, tally):
    """Every pair count, marginal, basket count and total. Returns the number of distinct pairs."""
    status = deployment.status()
    assert status.baskets == len(tally), f"counted {status.baskets} baskets of {len(tally)}"
    stored = read_window(deployment.store, WindowSettings()).everything
    items, together = tally.together()
    pairs = triu(together, 1, format="csr")
    assert list(stored.items) == items, "counted other items"
    assert (stored.pairs != pairs).nnz == 0, "counted other pairs"
    assert np.array_equal(stored.occurrences, together.diagonal())
    assert np.array_equal(stored.marginals, together.sum(axis=1) - together.diagonal())
    assert stored.total == status.pairs == pairs.sum()
    assert stored.baskets == len(tally)
    return pairs.nnz


def digest(members_by_id):
    """The digest that closes a version, by the recipe that subscribers are given."""
    listed = sorted([name, sorted(members)] for name, members in members_by_id.items())
    text = json.dumps(listed, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def follow_output(deployment):
    """The output topic's snapshot messages and last itemsets. Each version is whole and newer."""
    versions, itemsets = [], {}
    for record in deployment.records(deployment.output):
        if record.value is None:
            itemsets.pop(record.key.decode(), None)
        elif (message := json.loads(record.value))["type"] == "itemset":
            itemsets[record.key.decode()] = set(message["items"])
        else:
            last = versions[-1]["version"] if versions else 0
            assert message["version"] > last, f"version {message['version']} came after {last}"
            assert message["digest"] == digest(itemsets), f"version {last} was followed by a part"
            versions.append(message)
    return versions, itemsets


def check_output(deployment, baskets):
    """Wait for the topic to close Redis's snapshot of all baskets, and compare the two."""

    def converged():
        info, stored = read_snapshot(deployment.store)
        versions, published = follow_output(deployment)
        same = versions and versions[-1]["created"] == info.created
        return same and info.baskets == baskets and (info, stored, versions, published)

    deployment.until_mined(baskets)
    info, stored, versions, published = deployment.until(converged, "the topic to follow Redis")
    assert versions[-1]["version"] == info.version
    assert published == {itemset.id: set(itemset.items) for itemset in stored}
    assert published, "there are no itemsets to compare"
    return versions, published
