"""Telling what in Kafka is this deployment's own: its cluster, its group and its output topics.

A deployment is all that shares one prefix in one Redis. Its id is made up on first use and kept
there. Its consumers show the id in their client id, and its worker in each snapshot message.
"""

import logging
import secrets
import time

import msgspec

from stream_lism.model.errors import SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.connection import Store, set_fields
from stream_lism.storage.redis.heartbeats import redis_time
from stream_lism.storage.redis.ledger.definition import read_feed

log = logging.getLogger(__name__)

_CLIENT_ID = "stream-lism."
_GROUP_CHECK_SECONDS = 3.0
# How long a deployment stays out of a group after it last saw another there.
_APART_SECONDS = 3_600


class Owner(msgspec.Struct, frozen=True):
    """A deployment, as an output topic names it."""

    id: str
    prefix: str
    input_topic: str


class Ownership:
    """One process's view of its deployment. After `check`, join `group` as `client_id`."""

    def __init__(self, settings: KafkaSettings, broker: Broker, store: Store) -> None:
        self._settings, self._broker, self._store = settings, broker, store
        self.group, self.client_id = settings.group_id, ""
        self._id = ""
        self._next_group_check = 0.0

    def check(self) -> bool:
        """Refuse another Kafka cluster. Returns whether a consumer must join its group anew."""
        self._check_cluster()
        if time.monotonic() < self._next_group_check:
            return False
        before = self.group, self.client_id
        own = self.owner().id
        self.group, self.client_id = self._choose_group(own), _CLIENT_ID + own
        self._next_group_check = time.monotonic() + _GROUP_CHECK_SECONDS
        if self.group not in (before[0], self._settings.group_id):
            log.warning(
                "another deployment is in the group %s, so this one joins %s. Give each its own "
                "kafka.group_id.",
                *(self._settings.group_id, self.group),
            )
        return (self.group, self.client_id) != before

    def owner(self) -> Owner:
        """This deployment. If Redis was wiped, a process that knows the id puts it back."""
        if not (stored := self._read("id")):
            # Ids sort by age.
            made = f"{int(redis_time(self._store) * 1000):011x}{secrets.token_hex(3)}"
            stored = self._claim("id", self._id or made)
        self._id = stored
        return Owner(stored, self._store.keys.prefix, self._settings.input_topic)

    def check_output(self, topic: str, found: Owner) -> None:
        """Refuse a topic whose latest version came from another deployment."""
        own = self.owner()
        if found.id in (own.id, self._settings.take_over_from):
            return
        # The same settings with a new id are a Redis that was replaced, unless both still run.
        alike = (found.prefix, found.input_topic) == (own.prefix, own.input_topic)
        if not alike or found.id in self._deployments_in(self._settings.group_id):
            raise SettingsError(
                f"the topic {topic} belongs to another deployment, which counts "
                f"{found.input_topic} under the prefix {found.prefix}"
                f"{' in another Redis' if alike else ''}. Name another kafka.output_topic, or "
                f'to replace its itemsets set kafka.take_over_from = "{found.id}".'
            )

    def _check_cluster(self) -> None:
        """A rebuild or restore starts a new epoch, and with it the choice of a cluster."""
        if not (cluster := self._broker.cluster_id()):
            return
        field = f"cluster:{read_feed(self._store).definition.epoch}"
        stored = self._read(field) or self._claim(field, cluster)
        if stored == cluster:
            return
        if stored != self._settings.take_over_from:
            raise SettingsError(
                f"the counts under the prefix {self._store.keys.prefix} come from the Kafka "
                f"cluster {stored}, but kafka.bootstrap_servers names the cluster {cluster}. Use "
                "another redis.prefix. If the feed has moved for good, stop the old consumers and "
                f'set kafka.take_over_from = "{stored}": the new topic then adds to the counts.'
            )
        set_fields(self._store, self._store.keys.deployment, {field: cluster})

    def _choose_group(self, own: str) -> str:
        """Two deployments in one group would each get half the partitions: the younger leaves.

        Offsets are kept in Redis, so a change of group loses nothing.
        """
        group, now = self._settings.group_id, redis_time(self._store)
        field = f"apart:{group}"
        if any(other < own for other in self._deployments_in(group)):
            set_fields(self._store, self._store.keys.deployment, {field: str(now)})
        return f"{group}.{own}" if now - float(self._read(field) or 0) < _APART_SECONDS else group

    def _deployments_in(self, group: str) -> set[str]:
        members = self._broker.members(group)
        return {own.removeprefix(_CLIENT_ID) for own in members if own.startswith(_CLIENT_ID)}

    def _read(self, field: str) -> str:
        return str((self._store.redis.hget(self._store.keys.deployment, field) or b"").decode())

    def _claim(self, field: str, value: str) -> str:
        set_fields(self._store, self._store.keys.deployment, {field: value}, overwrite=False)
        return self._read(field)
