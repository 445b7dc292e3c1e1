"""What the active worker leaves for its successor and for `status`."""

from typing import NamedTuple

from stream_lism.storage.redis.connection import Store, redis_errors, set_fields


class WorkerNotes(NamedTuple):
    """`source` names the snapshot and the counts and settings that it and its model came from."""

    source: str = ""
    problem: str = ""


def read_worker_notes(store: Store) -> WorkerNotes:
    with redis_errors():
        values = store.redis.hmget(store.keys.worker, WorkerNotes._fields)
    return WorkerNotes(*((value or b"").decode() for value in values))


def note_source(store: Store, source: str) -> None:
    with redis_errors():
        store.redis.hset(store.keys.worker, "source", source)


def note_problem(store: Store, problem: str) -> None:
    """Say why there is no new snapshot, or with "" that nothing holds it up."""
    with redis_errors():
        set_fields(store, store.keys.worker, {"problem": problem})
