"""What the server keeps of the current snapshot, so that a request need not read it all again."""

import threading
from functools import cached_property

from stream_lism.model.changes import Change
from stream_lism.model.results import SnapshotInfo
from stream_lism.query.client import Client
from stream_lism.web.listing import Directory, Listing


class Edition(Listing):
    """A snapshot's itemsets, and its other tables once somebody asks for them."""

    def __init__(self, client: Client, info: SnapshotInfo) -> None:
        found = client.itemsets()
        super().__init__(info, found)
        self.notes = found.notes
        self._client = client

    @cached_property
    def directory(self) -> Directory:
        return Directory(self._client.item_names(), self.itemsets)

    @cached_property
    def changes(self) -> list[Change]:
        return self._client.changes()


class Shelf:
    """Holds the current edition. Every request checks it with one small read, so none is stale."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._edition: Edition | None = None
        self._loading = threading.Lock()

    def current(self) -> Edition:
        info, edition = self.client.snapshot(), self._edition
        if edition is not None and edition.info == info:
            return edition
        with self._loading:
            # Looks again after loading: the worker may have published in between.
            while self._edition is None or self._edition.info != info:
                edition = Edition(self.client, info)
                if (info := self.client.snapshot()) == edition.info:
                    self._edition = edition
            return self._edition
