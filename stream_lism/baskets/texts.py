"""Many short texts in one array, to be picked, sorted and stored with no Python object for each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.ragged import Integers, ranges, starts_of

Words = NDArray[np.uint64]

# Pads a text to a multiple of eight bytes. UTF-8 never uses it.
PADDING = 0xFF
_PADDED_AFTER = np.array([(1 << 64) - (1 << 8 * length) for length in range(8)], np.uint64)


class Texts(Sequence[str]):
    """Text `i` is `words[starts[i]:starts[i + 1]]`: its UTF-8, then one to eight padding bytes.

    >>> distinct, places = Texts.of(["tea", "raspberry jam", "tea"]).ranked()
    >>> list(distinct), places.tolist()
    (['raspberry jam', 'tea'], [1, 0, 1])
    """

    def __init__(self, words: Words) -> None:
        self.words = words
        self._is_last = words >= _PADDED_AFTER[7]
        self._size = int(np.count_nonzero(self._is_last))

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        if isinstance(texts, Texts):
            return texts
        data = _encoded("\0".join(texts)) + bytes(8)
        ends = (np.frombuffer(data, np.uint8) == 0).nonzero()[0][:-7]
        if len(ends) != len(texts):
            ends = np.cumsum([len(_encoded(text)) + 1 for text in texts], dtype=np.int64) - 1
        lengths = np.diff(ends, prepend=-1) - 1
        sizes = (lengths >> 3) + 1
        starts = starts_of(sizes)
        offsets = (ends - lengths - 8 * starts[:-1]).repeat(sizes) + np.arange(0, 8 * starts[-1], 8)
        words = np.ndarray(len(data) - 7, np.uint64, data, strides=1)[offsets]
        words[starts[1:] - 1] |= _PADDED_AFTER[lengths & 7]
        return cls(words)

    @classmethod
    def joined(cls, parts: Iterable[Sequence[str]]) -> "Texts":
        return cls(np.concatenate([np.empty(0, np.uint64), *(cls.of(own).words for own in parts)]))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, at: Any) -> Any:
        return self._strings[at]

    def __iter__(self) -> Iterator[str]:
        return iter(self._strings)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Texts):
            return np.array_equal(self.words, other.words)
        return self._strings == other

    def __repr__(self) -> str:
        return f"Texts.of({self._strings!r})"

    @cached_property
    def starts(self) -> Integers:
        return np.concatenate([[True], self._is_last]).nonzero()[0]

    @cached_property
    def _strings(self) -> list[str]:
        data = self.words.view(np.uint8)
        kept = data != PADDING
        kept[8 * self.starts[1:] - 1] = True
        parts = data[kept].tobytes().split(bytes([PADDING]))[:-1]
        return [part.decode(errors="surrogatepass") for part in parts]

    def are_plain(self, longest: int) -> bool:
        """Whether all are ASCII, at most this long, and begin and end with a visible character."""
        data = self.words.view(np.uint8)
        text = data != PADDING
        edges = (text != np.roll(text, 1)).nonzero()[0]
        firsts, ends = edges[::2], edges[1::2]
        return bool(
            len(firsts) == len(self)
            and not (text & (data > 0x7F)).any()
            and (ends - firsts <= longest).all()
            and (data[firsts] > 0x20).all()
            and (data[ends - 1] > 0x20).all()
        )

    def take(self, positions: Integers) -> "Texts":
        if len(self.words) == len(self):
            return Texts(self.words.take(positions))
        firsts = self.starts.take(positions)
        return Texts(self.words.take(ranges(firsts, self.starts.take(positions + 1) - firsts)))

    def ranked(self) -> tuple["Texts", NDArray[np.int32]]:
        """The distinct texts in Python's order, and each text's place among them.

        They are sorted by their first word, then those that go on by their next, and so on.
        """
        # Adding one turns the padding into zeros, which sort first.
        keys = (self.words.view(np.uint8) + np.uint8(1)).view(np.uint64).byteswap(inplace=True)
        word = keys.take(self.starts[:-1])
        order = word.argsort()
        word = word.take(order)
        fresh = np.ones(len(self), bool)
        fresh[1:] = word[1:] != word[:-1]
        going_on, depth = (word.astype(np.uint8) != 0).nonzero()[0], 1
        while len(going_on):
            own, heads = order[going_on], fresh[going_on]
            word = keys.take(self.starts.take(own) + depth)
            if ((word[1:] != word[:-1]) & ~heads[1:]).any():
                within = _order_within(heads.cumsum(), word)
                order[going_on], word = own[within], word[within]
                fresh[going_on[1:]] |= word[1:] != word[:-1]
            going_on, depth = going_on[word.astype(np.uint8) != 0], depth + 1
        places = np.empty(len(self), np.int32)
        places[order] = fresh.cumsum(dtype=np.int32) - 1
        return self.take(order[fresh]), places


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _order_within(groups: Integers, values: Words) -> Integers:
    """`np.lexsort([values, groups])`, from two of numpy's far quicker unstable sorts."""
    by_value = values.argsort()
    keys = groups.take(by_value) << 32 | np.arange(len(values))
    keys.sort()
    return by_value.take(keys & 0xFFFFFFFF)
