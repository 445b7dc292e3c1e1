"""Bounding the attributes and values that a deployment stores, whatever its feeds send."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.labels import NO_LABEL, Labels
from stream_lism.storage.redis.connection import Store

MAX_STORED_ATTRIBUTES = 64
MAX_STORED_VALUES = 100_000

_AT_ONCE = 1_000

# The hash has the number of attributes under "", the number of each one's values under its name,
# and a field for each value. ARGV: the two limits, the attribute, and values to admit.
_ADMIT = """
local name, admitted = '+' .. ARGV[3], {}
local values = tonumber(redis.call('HGET', KEYS[1], name) or 0)
if values == 0 then
  if tonumber(redis.call('HGET', KEYS[1], '') or 0) >= tonumber(ARGV[1]) then return {} end
  redis.call('HINCRBY', KEYS[1], '', 1)
end
for at = 4, #ARGV do
  local field = '=' .. #ARGV[3] .. ':' .. ARGV[3] .. ARGV[at]
  if values < tonumber(ARGV[2]) then values = values + redis.call('HSETNX', KEYS[1], field, '') end
  if redis.call('HEXISTS', KEYS[1], field) == 1 then admitted[#admitted + 1] = ARGV[at] end
end
redis.call('HSET', KEYS[1], name, values)
return admitted
"""


class AttributeLimits:
    """Admits attributes and their values in order of arrival, up to the limits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._admitted: dict[str, set[str]] = {}

    def apply(self, baskets: Baskets) -> tuple[Baskets, list[str]]:
        """The baskets without the values that are past a limit, and a warning for each limit."""
        attributes, warnings = dict(baskets.attributes), set[str]()
        for name, labels in baskets.attributes.items():
            admitted, values = self._admitted.get(name, set()), labels.values.tolist()
            if unknown := [value for value in values if value not in admitted]:
                admitted |= self._admit(name, unknown)
            if admitted:
                self._admitted[name] = admitted
            if admitted.issuperset(unknown):
                continue
            allowed = labels.among(np.fromiter(map(admitted.__contains__, values), bool))
            attributes[name] = Labels(labels.values, np.where(allowed, labels.codes, NO_LABEL))
            warnings.add(
                f"the attribute {name} has over {MAX_STORED_VALUES:,} values; new ones are left out"
                if admitted
                else f"there are over {MAX_STORED_ATTRIBUTES} attributes; new ones are left out"
            )
        return replace(baskets, attributes=attributes) if warnings else baskets, sorted(warnings)

    def clear(self) -> None:
        self._admitted.clear()

    def _admit(self, name: str, values: Sequence[str]) -> set[str]:
        admitted: set[str] = set()
        limits = MAX_STORED_ATTRIBUTES, MAX_STORED_VALUES
        for first in range(0, len(values), _AT_ONCE):
            arguments = *limits, name, *values[first : first + _AT_ONCE]
            reply = self._store.redis.eval(_ADMIT, 1, self._store.keys.attributes, *arguments)
            admitted.update(value.decode() for value in reply)
        return admitted
