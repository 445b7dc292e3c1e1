"""Planning a rebuild: what the topics can give again, and what they cannot."""

from dataclasses import dataclass

from stream_lism.model.errors import InputError
from stream_lism.service.consumer import counting_identity
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.definition import (
    Definition,
    Replay,
    differences,
    read_feed,
    with_topics,
)
from stream_lism.storage.redis.ledger.manifests import Progress, read_progress
from stream_lism.storage.redis.ledger.rebuild import baskets_beyond_replay


@dataclass(frozen=True)
class RebuildPlan:
    """The definition to start afresh with, and how many stored baskets no topic holds any more."""

    definition: Definition
    beyond_replay: int

    @property
    def messages(self) -> int:
        return sum(own.end - own.start for own in self.definition.replays.values())


def plan_rebuild(
    settings: Settings,
    broker: Broker,
    store: Store,
    *,
    drop_history: bool = False,
    drop_imports: bool = False,
) -> RebuildPlan:
    """Changes nothing. Raises `InputError` if history would have to go that was not given up."""
    identity, names = counting_identity(settings), [own.topic for own in settings.inputs]
    with redis_errors():
        stored = read_feed(store).definition
        # Before the logs are looked at, or a running consumer would seem to be past their ends.
        counted = read_progress(store)
        topics = {name: found for name in names if (found := broker.describe(name))}
        for name in set(names) - topics.keys():
            raise InputError(f"the topic {name} does not exist, so there is nothing to count from")
        sizes = {name: topic.partitions for name, topic in topics.items()}
        numbered, replays = with_topics(stored, sizes), {}
        for name, topic in topics.items():
            for at, (start, end) in broker.spans(name).items():
                progress = counted.get(numbered.number(name, at), Progress())
                cut_at = end if progress.offset > end else None
                cut_at = cut_at if progress.log_cut_at is None else progress.log_cut_at
                same = progress.is_of(topic.id)
                replays[name, at] = Replay(topic.id, start, end, cut_at if same else None)
        beyond = baskets_beyond_replay(
            store, {numbered.number(*at): own for at, own in replays.items()}
        )

    changes = differences(stored, identity)
    if changes and beyond and not drop_history:
        raise InputError(
            f"{beyond:,} stored baskets are no longer in the topic, and would not be comparable "
            f"with new counts: {'; '.join(changes)}. Add --drop-history to delete them."
        )
    keeps_history = not (drop_history or changes or stored.restoring)
    known = {name: own for name, own in stored.topics.items() if keeps_history or name in topics}
    definition = with_topics(Definition(identity, topics=known), sizes)
    definition = Definition(
        stored.identity | identity if keeps_history and not stored.partial_identity else identity,
        topics=definition.topics,
        replays={definition.number(*at): own for at, own in replays.items()},
        keeps_history=keeps_history,
        keeps_imports=not (drop_imports or stored.restoring),
        old_level=stored.old_level if keeps_history and beyond else "",
    )
    return RebuildPlan(definition, beyond)
