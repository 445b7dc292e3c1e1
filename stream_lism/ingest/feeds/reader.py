"""From JSON payloads to baskets, by a feed's mapping."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds import details
from stream_lism.ingest.feeds.faults import (
    MAX_MESSAGE_BYTES,
    SAFE_NESTING,
    Faults,
    lacking,
    map_past_errors,
    size_fault,
)
from stream_lism.ingest.feeds.layout import compile_layout
from stream_lism.ingest.feeds.lines import listed_items, mapped_items, placeholders
from stream_lism.ingest.feeds.paths import column
from stream_lism.ingest.feeds.rows import MessageRows, meeting
from stream_lism.ingest.rules.ids import ids_of
from stream_lism.ingest.rules.times import seconds_of
from stream_lism.settings.feed import FeedSettings

PARSE_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)


class Read(NamedTuple):
    """A batch of payloads as baskets, which may be empty, and the reason for each rejected one.

    Basket `i` came from payload `sources[i]`. `buys`, `ends` and `line_ids` say whether it is a
    purchase or an end marker, and in a line feed which line it is.
    """

    baskets: Baskets
    sources: Integers
    buys: Mask
    ends: Mask
    line_ids: NDArray[np.object_]
    faults: Faults

    def without(self, faults: Faults) -> "Read":
        """One bad basket rejects its whole message, so that sending it again counts none twice."""
        if not faults:
            return self
        good = ~np.isin(self.sources, list(faults))
        columns = self.sources[good], self.buys[good], self.ends[good], self.line_ids[good]
        return Read(self.baskets.keep(good), *columns, self.faults | faults)


class MessageReader:
    """Parses each payload once, and then works on whole columns."""

    def __init__(self, feed: FeedSettings, *, rows_change: bool = False) -> None:
        """With `rows_change`, each message is the latest state of a row in a database."""
        self._feed = feed
        self._layout = compile_layout(feed, rows_change=rows_change)

    def read(self, payloads: Sequence[bytes]) -> Read:
        layout, feed = self._layout, self._feed
        messages, failures, faults = self._parse(payloads)
        if layout.baskets:
            faults = lacking(layout.baskets, column(messages, layout.baskets), failures) | faults

        rows = MessageRows.of(messages, layout.baskets)
        counted, ends, cancelled = self._filter(rows)
        wanted = (counted | ends | cancelled) & ~np.isin(rows.sources, list(failures))
        rows, ends, cancelled = rows.keep(wanted), ends[wanted], cancelled[wanted]
        counted = counted[wanted] & ~cancelled

        if feed.item:
            baskets, buys, row_faults = mapped_items(rows, counted, ends, feed, layout)
        else:
            baskets, buys, row_faults = listed_items(rows, counted, feed, layout)
        times, time_faults = seconds_of(rows.given(feed.time))
        ids, id_faults = ids_of(list(map(rows.column, feed.id)), len(rows))
        versions, version_faults = details.versions(rows, cancelled, feed, layout)
        line_ids = ids_of([rows.given(feed.line_id)] if feed.line_id else [], len(rows))[0]
        if feed.one_line_per_message:
            id_faults = lacking(" or ".join(feed.id), ids.tolist()) | id_faults
        elif versions is not None:
            if missing := placeholders(ids.tolist()):
                ids[np.fromiter(map(missing.__contains__, ids.tolist()), bool, len(ids))] = None
            versions[nameless := ids == np.array(None)] = np.nan
            for row in np.flatnonzero(nameless & cancelled).tolist():
                id_faults[row] = (
                    f"the cancellation has no `{' or '.join(feed.id)}` to name its order"
                )
        for row, reason in (id_faults | version_faults | time_faults | row_faults).items():
            faults[int(rows.sources[row])] = reason

        baskets = replace(
            baskets,
            times=times,
            ids=ids,
            shoppers=details.shoppers(rows, feed),
            attributes=details.attributes(rows, feed),
            versions=versions,
            cancelled=None if versions is None else cancelled,
        )
        return Read(baskets, rows.sources, buys, ends, line_ids, {}).without(faults)

    def _parse(self, payloads: Sequence[bytes]) -> tuple[list[Any], Iterable[int], Faults]:
        """The messages, the positions that gave none, and the reasons to reject those."""
        allowed = payloads
        if max(map(len, payloads), default=0) > MAX_MESSAGE_BYTES:
            allowed = [b"" if size_fault(payload) else payload for payload in payloads]
        messages, failures = map_past_errors(
            self._layout.parser.decode, allowed, PARSE_ERRORS, None
        )
        faults = {
            at: size_fault(payloads[at]) or _reason(error, payloads[at])
            for at, error in failures.items()
            if not self._is_another_event(allowed[at])
        }
        return self._unwrapped(messages), failures, faults

    def _unwrapped(self, messages: list[Any]) -> list[Any]:
        if not self._feed.envelope:
            return messages
        insides = column(messages, self._feed.envelope)
        return [inside or message for inside, message in zip(insides, messages, strict=True)]

    def _filter(self, rows: MessageRows) -> tuple[Mask, Mask, Mask]:
        """Which rows count, which are end markers, and which are cancellations."""
        layout = self._layout
        # An empty list of lines is an order that has lost them all, where none is no order.
        conditions = dict(layout.basket_filter)
        counted = np.ones(len(rows), bool)
        if conditions.get(lines := layout.lines.removesuffix("[]")) is True:
            del conditions[lines]
            counted = np.fromiter((own is not None for own in rows.column(lines)), bool, len(rows))
        ends, cancelled = (
            meeting(marks, rows.column, len(rows)) & bool(marks)
            for marks in (layout.end, layout.cancelled)
        )
        return counted & meeting(conditions, rows.column, len(rows)), ends, cancelled

    def _is_another_event(self, payload: bytes) -> bool:
        """An event that the filter leaves out may use the mapped fields in any way it likes."""
        if not self._layout.basket_filter:
            return False
        try:
            message = self._layout.filter_parser.decode(payload)
        except PARSE_ERRORS:
            return False
        return not np.any(
            self._filter(MessageRows.of(self._unwrapped([message]), self._layout.baskets))
        )


def _reason(error: Exception, payload: bytes) -> str:
    """Why a payload did not parse. msgspec's messages give types and places, never content."""
    if isinstance(error, RecursionError):
        return f"the message is nested more than {SAFE_NESTING} levels deep"
    if isinstance(error, msgspec.ValidationError):
        return f"the message does not fit the feed's mapping: {error}"
    if payload[:1] == b"\0":
        return "the message is not JSON; if it is Avro or Protobuf, set feed.format"
    return f"the message is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}"
