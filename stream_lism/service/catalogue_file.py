"""The catalogue as the worker holds it, read again whenever its file changes."""

import logging
from contextlib import suppress

from stream_lism.ingest.catalogue.catalogue import load_catalogue
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.storage.redis.snapshot.catalogue import PackedCatalogue

log = logging.getLogger(__name__)


class CatalogueFile:
    """A file that cannot be read is an error at first. Later it leaves the last good catalogue.

    `problem` then says why.
    """

    def __init__(self, settings: CatalogueSettings) -> None:
        self._settings = settings
        self._stamp = self._current_stamp()
        self.packed = PackedCatalogue(load_catalogue(settings))
        self.problem = ""

    def refresh(self) -> None:
        if (stamp := self._current_stamp()) == self._stamp:
            return
        try:
            catalogue = load_catalogue(self._settings)
        except InputError as error:
            self.problem = f"the last good catalogue stays in use: {error}"
            log.warning("%s", self.problem)
        else:
            if self._current_stamp() != stamp:
                return  # It is still being written.
            self.packed, self.problem = PackedCatalogue(catalogue), ""
            log.info("the catalogue has changed, and now applies to all history")
        self._stamp = stamp

    def _current_stamp(self) -> tuple[int, ...]:
        with suppress(OSError):
            if self._settings.path:
                status = self._settings.path.stat()
                return status.st_ino, status.st_size, status.st_mtime_ns
        return ()
