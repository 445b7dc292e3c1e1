"""The service's totals and health."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from stream_lism.model.errors import LismError
from stream_lism.model.results import Status
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.manifests import read_manifests
from stream_lism.storage.redis.snapshot.tables import read_info
from stream_lism.storage.redis.snapshot.worker_notes import read_worker_notes

# A partition with no write for this long is taking in nothing.
_RATE_HOLDS_SECONDS = 15
WARNINGS_HOLD_SECONDS = 86_400


def read_status(
    store: Store, topic_id: str = "", spans: Mapping[int, tuple[int, int]] | None = None
) -> Status:
    """Lag is measured in that topic's `spans` if given, or else is as the consumers last saw it."""
    with redis_errors():
        manifests = read_manifests(store)
        info, problem = read_info(store), read_worker_notes(store).problem
    now = time.time()
    partitions = [manifest.progress for manifest in manifests]
    blocks = [block for manifest in manifests for block in manifest.blocks.values()]
    lags = [own.lag for own in partitions]
    if spans is not None:
        offsets = {
            own.partition: own.progress.offset
            for own in manifests
            if own.progress.topic_id == topic_id
        }
        lags = [end - max(start, offsets.get(at, 0)) for at, (start, end) in spans.items()]
    warnings = {
        text: None
        for own in partitions
        for text, given in own.warnings.items()
        if now - given < WARNINGS_HOLD_SECONDS
    }
    rate = sum(own.rate for own in partitions if now - own.updated < _RATE_HOLDS_SECONDS)
    return Status(
        baskets=sum(block.baskets for block in blocks),
        pairs=sum(block.total for block in blocks),
        rejected=sum(own.rejected for own in partitions),
        repeats=sum(own.repeats for own in partitions),
        tombstones=sum(own.tombstones for own in partitions),
        ignored=sum(own.ignored for own in partitions),
        lost=sum(own.lost for own in partitions),
        lag=sum(max(0, behind) for behind in lags),
        baskets_per_second=round(rate, 1),
        store_bytes=sum(block.size for block in blocks),
        snapshot=info,
        snapshot_age_seconds=round(max(0.0, now - info.created), 1) if info else None,
        warnings=(*warnings, *([f"no new snapshot: {problem}"] if problem else [])),
    )


def full_status(store: Store, broker: Broker, topic: str) -> Status:
    """The status with the lag as Kafka reports it, which is right even when no consumer runs."""
    try:
        found, spans = broker.describe(topic), broker.spans(topic)
    except LismError as error:
        status = read_status(store)
        warning = f"the lag is as the consumers last saw it, since {error}"
        return replace(status, warnings=(*status.warnings, warning))
    return read_status(store, found.id if found else "", spans)
