"""The status with Kafka's own word on the lag, which is right even when no consumer runs."""

from contextlib import closing

from msgspec.structs import replace

from stream_lism.model.errors import LismError
from stream_lism.model.results import Status
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.cluster import KafkaBroker
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.status import read_status


def full_status(settings: Settings, store: Store) -> Status:
    try:
        with closing(KafkaBroker(settings.kafka)) as broker:
            topic = broker.describe(settings.kafka.input_topic)
            spans = broker.spans(settings.kafka.input_topic)
    except LismError as error:
        status = read_status(store)
        warning = f"the lag is as the consumers last saw it, since {error}"
        return replace(status, warnings=(*status.warnings, warning))
    return read_status(store, topic.id if topic else "", spans)
