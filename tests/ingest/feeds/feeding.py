"""Short ways to feed a decoder and look at what comes out."""

import json
import math
from collections import Counter

import numpy as np

from stream_lism.baskets.batch import concatenate
from stream_lism.baskets.orders import settle
from stream_lism.baskets.repeats import digests_of, first_deliveries
from stream_lism.counts.pairs import count
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.model.records import LocalRecord
from stream_lism.service.producer import plain_baskets
from stream_lism.settings.feed import FeedSettings

MARCH_FIRST = 1_772_357_400  # 2026-03-01T09:30:00Z


def record(offset, message, seconds=0, key=b"key"):
    value = (
        message if message is None or isinstance(message, bytes) else json.dumps(message).encode()
    )
    return LocalRecord(offset, value, round((MARCH_FIRST + seconds) * 1000), key)


def records(messages, key=b"key"):
    return [record(offset, message, key=key) for offset, message in enumerate(messages)]


def decoder(**settings):
    return FeedDecoder(FeedSettings(**settings), "orders")


def decode(*messages, **settings):
    return decoder(**settings).decode(records(messages))


def reasons(decoded):
    return [reject.reason for reject in decoded.rejects]


def rows(decoded):
    """Everything known of each basket, in a form that compares."""
    baskets = decoded.baskets
    times = [None if math.isnan(time) else time for time in baskets.times.tolist()]
    places = decoded.offsets.tolist(), decoded.arrivals.tolist()
    return list(zip(baskets.ids, times, baskets, *places, strict=True))


def counted(*decoded):
    """The baskets that count once these batches are settled in turn, by id and time."""
    stored = concatenate([])
    for part in decoded:
        outcome = settle(stored, part.baskets)
        stored = concatenate([stored.keep(~outcome.replaced), outcome.added])
    stored = stored.keep((stored.sizes > 0) & first_deliveries(digests_of(stored)))
    return stored.select(np.lexsort([stored.times, stored.ids.astype(str)]))


def described(baskets):
    """Each basket's shopper, attributes and amounts."""
    return [(own.shopper, own.attributes, own.amounts) for own in plain_baskets(baskets)]


def pair_counts(*decoded):
    """The pair counts that the consumer would store."""
    counts = count(counted(*decoded))
    return Counter(
        {(counts.items[a], counts.items[b]): n for (a, b), n in counts.pairs.todok().items()}
    )
