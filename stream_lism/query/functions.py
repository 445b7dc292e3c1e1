"""One-call functions for baskets at hand. `LocalClient` answers many questions of one reading."""

from typing import TYPE_CHECKING, Any

from stream_lism.model.results import Itemset
from stream_lism.model.scope import Scope
from stream_lism.model.tables import Found
from stream_lism.query.local_client import LocalClient
from stream_lism.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_lism.mining.frequent.results import FrequentItemsets, Rules

_READING = {"exclude", "catalogue", *Scope.__struct_fields__, *FileSettings.model_fields} - {
    "half_life_days"
}
# Fewer are read at once anyway, and need not wait for the quicker reader to be compiled.
_LEAST_BASKETS_TO_COMPILE = 5_000


def mine(baskets: Any, **options: Any) -> Found[Itemset]:
    """The logical itemsets of a path, a data frame or any iterable of baskets, best first.

    The options are those of `LocalClient`.

    >>> baskets = [["tea", "jam"], ["rice", "beans"], ["soap", "towel"]] * 40
    >>> sorted(sorted(itemset.items) for itemset in mine(baskets))
    [['beans', 'rice'], ['jam', 'tea'], ['soap', 'towel']]
    """
    client = LocalClient(baskets, **options)
    itemsets = client.itemsets()
    itemsets.notes[:0] = client.notes
    return itemsets


def frequent(baskets: Any, min_support: float, **options: Any) -> "FrequentItemsets":
    """The itemsets held by `min_support` baskets or more: a count, or a share below 1.

    Takes `kind` ("all", "closed" or "maximal"), `min_size`, `max_size` and the reading options.
    """
    client, rest = _read(baskets, options)
    found = client.frequent(min_support, **rest)
    found.notes[:0] = client.notes
    return found


def rules(baskets: Any, min_support: float, min_confidence: float = 0.5, **options: Any) -> "Rules":
    """Association rules.

    Takes `support_of`, `min_lift`, `min_interest`, `negative`, `max_size` and the reading options.
    """
    client, rest = _read(baskets, options)
    found = client.rules(min_support, min_confidence, **rest)
    found.notes[:0] = client.notes
    return found


def _read(baskets: Any, options: dict[str, Any]) -> tuple[LocalClient, dict[str, Any]]:
    reading = {key: value for key, value in options.items() if key in _READING}
    rest = {key: value for key, value in options.items() if key not in _READING}
    if not reading and isinstance(baskets, list) and len(baskets) >= _LEAST_BASKETS_TO_COMPILE:
        from stream_lism.mining.frequent.lists import baskets_of_lists

        baskets = baskets_of_lists(baskets) or baskets
    return LocalClient(baskets, **reading), rest
