"""Noticing that a feed and its settings do not fit, where no single message is at fault."""

from stream_lism.baskets.batch import Baskets
from stream_lism.ingest.feeds.reader import Read
from stream_lism.settings.feed import FeedSettings

NO_PAIRS = (
    "no message has two items; if each is one line of an order, set feed.one_line_per_message"
    " with feed.id and feed.item"
)
NO_BASKETS = (
    "no message has given a basket; check feed.preset, or feed.lines, feed.item and feed.only,"
    " and set feed.one_line_per_message if each is one line of an order"
)

# How many messages it takes before a lack of pairs, or of baskets, is more than chance.
ENOUGH_MESSAGES = 20
ENOUGH_FILTERED_MESSAGES = 1_000


class Advisor:
    """Watches one partition, and gives each warning once."""

    def __init__(self, feed: FeedSettings) -> None:
        self._feed = feed
        self._warnings: list[str] = []
        self._given = 0
        self._messages = self._baskets = self._largest = 0
        self._item_of: dict[str, str] = {}

    def warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)

    def new_warnings(self) -> list[str]:
        new, self._given = self._warnings[self._given :], len(self._warnings)
        return new

    def watch(self, read: Read, messages: int) -> None:
        if self._largest > (0 if self._feed.one_line_per_message else 1):
            return
        baskets = read.baskets.keep(read.buys)
        self._messages += messages
        self._baskets += len(baskets)
        self._largest = int(baskets.sizes.max(initial=self._largest))
        enough = ENOUGH_FILTERED_MESSAGES if self._feed.only else ENOUGH_MESSAGES
        if self._largest == 0 and self._messages >= enough:
            self.warn(NO_BASKETS)
        if self._only_singles and (self._baskets >= ENOUGH_MESSAGES or self._share_an_id(baskets)):
            self.warn(NO_PAIRS)

    def watch_end(self) -> None:
        """With no more to come, few messages are enough."""
        if self._messages > 1 and self._largest == 0:
            self.warn(NO_BASKETS)
        elif self._baskets > 1 and self._only_singles:
            self.warn(NO_PAIRS)

    @property
    def _only_singles(self) -> bool:
        return self._largest == 1 and not self._feed.one_line_per_message

    def _share_an_id(self, singles: Baskets) -> bool:
        """Whether an id has come with two different items, as the lines of an order do."""
        return singles.versions is None and any(
            key is not None and self._item_of.setdefault(key, item) != item
            for key, (item,) in zip(singles.ids, singles, strict=True)
        )
