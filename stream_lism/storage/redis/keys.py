"""The name of every Redis key. Keys that change together share a hash tag, and so a slot."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Keys:
    """A deployment's keys. With a `view`, the snapshot's tables are that view's."""

    prefix: str
    view: str = ""

    @property
    def feed(self) -> str:
        """A hash: what is being counted, and which partitions have counts."""
        return f"{self.prefix}:feed"

    @property
    def deployment(self) -> str:
        """A hash: this deployment's id, and what in Kafka is its own."""
        return f"{self.prefix}:deployment"

    @property
    def roles(self) -> str:
        """A hash: the latest heartbeat of each consumer and worker."""
        return f"{self.prefix}:roles"

    @property
    def names(self) -> str:
        """A hash from item id to display name."""
        return f"{self.prefix}:names"

    @property
    def columns(self) -> str:
        """A hash: the categories and other columns that feeds give their items."""
        return f"{self.prefix}:columns"

    @property
    def attributes(self) -> str:
        """A hash: the attributes and values that have been admitted."""
        return f"{self.prefix}:attributes"

    @property
    def shoppers(self) -> str:
        """A hash: the key of shoppers' digests, and the digests of those who are forgotten."""
        return f"{self.prefix}:shoppers"

    @property
    def retention(self) -> str:
        """The running consumers' `retention.days`, which expires unless it is renewed."""
        return f"{self.prefix}:retention"

    def manifest(self, partition: int) -> str:
        """A hash: the partition's revision, its progress and the list of its blocks."""
        return f"{self.prefix}:{{p{partition}}}:manifest"

    def held(self, partition: int) -> str:
        """A hash: the partition's open baskets and the offsets that it has set aside."""
        return f"{self.prefix}:{{p{partition}}}:held"

    def unlisted(self, partition: int) -> str:
        """A set: the keys of blocks that are written but not yet in the manifest."""
        return f"{self.prefix}:{{p{partition}}}:unlisted"

    def block(self, partition: int, block_id: str) -> str:
        """A hash of compressed chunks, which never changes once it is listed."""
        return f"{self.prefix}:{{p{partition}}}:block:{block_id}"

    def snapshot(self, table: str) -> str:
        """A table of the published results."""
        return self.shared(f"view:{self.view}:{table}" if self.view else table)

    def shared(self, table: str) -> str:
        """A key beside the snapshots, of which there is one for all views."""
        return f"{self.prefix}:{{snapshot}}:{table}"

    def staged(self, token: str, table: str) -> str:
        """A table of the next snapshot, while its worker writes it."""
        return self.shared(f"staged:{token}:{table}")

    @property
    def lease(self) -> str:
        """The active worker's token, which expires unless it is renewed."""
        return self.shared("lease")

    @property
    def worker(self) -> str:
        """A hash: what the latest snapshot was made from, and why the next one is held up."""
        return self.shared("worker")

    @property
    def unavailable(self) -> str:
        """A hash: the revision of each store's unavailable items, and of them all."""
        return f"{self.prefix}:{{snapshot}}:unavailable"

    def unavailable_in(self, store: str) -> str:
        """A set: the items that are unavailable in one store, or in the chain."""
        return f"{self.unavailable}:" + (f"store:{store}" if store else "chain")

    @property
    def exclusions(self) -> str:
        return self.shared("exclusions")

    @property
    def given_names(self) -> str:
        """A hash from itemset id to the name that a person gave it."""
        return self.shared("given-names")

    @property
    def views(self) -> str:
        """A hash from each view that has a snapshot to its scope."""
        return self.shared("views")
