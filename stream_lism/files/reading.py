"""From a file of any supported format to baskets."""

from pathlib import Path

from stream_lism.baskets.repeats import digests_of, first_deliveries
from stream_lism.errors import InputError
from stream_lism.files.messages import read_messages
from stream_lism.files.outcome import Reading, Report
from stream_lism.files.source import Progress, open_source
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings


def read_file(
    source: str | Path,
    settings: FileSettings,
    feed: FeedSettings | None = None,
    progress: Progress | None = None,
) -> Reading:
    """Read a path, or standard input for "-". `feed` says how to read JSON messages."""
    report = Report("line")
    try:
        with open_source(source, progress) as opened:
            lines = (block.splitlines() for block in opened.blocks())
            baskets = read_messages(lines, feed or FeedSettings(), report)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None
    baskets = baskets.keep(first_deliveries(digests_of(baskets)))
    return Reading(baskets, report.notes, report.rejected())
