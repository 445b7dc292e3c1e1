"""What a column holds, going by its name."""

import re
from collections.abc import Sequence
from enum import Enum

_BASKET = (
    "(?:sales?|pos)?"
    "(?:invoice|order|transaction|trans|txn|trx|tx|receipt|basket|ticket|bill|cart|sale|purchase)"
)
_NUMBER = "(?:no|number|num|nr|nbr|code|key|ref|reference)"
_PRODUCT = "(?:product|prod|article|stock|material|goods)"
_ITEM = "(?:line)?item"


class ColumnRole(Enum):
    """Each value holds patterns for a name's letters and digits, the most telling first."""

    ID = (
        f"{_BASKET}id|tid",
        f"{_BASKET}{_NUMBER}",
        _BASKET,
        f"(?:session|visit|trip|check)(?:id|{_NUMBER})?",
        "id",
    )
    CUSTOMER = (f"(?:customer|member|user|client|household|shopper)(?:id|{_NUMBER})?",)
    TILL = (f"(?:store|shop|branch|outlet|till|register|terminal|pos|lane)(?:id|name|{_NUMBER})?",)
    ITEM = (
        f"{_PRODUCT}(?:id|{_NUMBER})",
        f"(?:{_PRODUCT}|{_ITEM})?sku(?:id|{_NUMBER})?",
        f"{_ITEM}(?:id|code|key)",
        "upc|ean|gtin|barcode|plu|asin|isbn",
    )
    NAME = (
        f"(?:{_PRODUCT}|{_ITEM}|sku)(?:name|title)",
        f"product|article|{_ITEM}",
        f"(?:{_PRODUCT}|{_ITEM})?(?:description|desc|detail)",
    )
    # Often the line's position on the receipt, so never preferred to a name.
    ITEM_NUMBER = (f"{_ITEM}{_NUMBER}",)
    LIST = (
        f"(?:{_BASKET}|purchased)?(?:{_ITEM}|product|article|sku)(?:s|ids|names|s?list|set)"
        "(?:purchased|bought)?",
    )
    QUANTITY = (
        f"(?:{_ITEM}|product|order|sales?|line)?(?:quantity|qty)(?:ordered|sold|purchased)?",
        "units(?:sold)?",
    )
    DATE = (
        f"{_BASKET}(?:date|datetime|timestamp|dt|day)|(?:ordered|purchased|sold)(?:at|on)",
        "date|datetime|timestamp|ts|businessdate",
        "created(?:at|on|date)?|day",
    )
    CLOCK = (f"(?:{_BASKET}|event)?time(?:ofday)?",)


_PATTERNS = {role: [re.compile(pattern) for pattern in role.value] for role in ColumnRole}
_ANY = re.compile("|".join(pattern for role in ColumnRole for pattern in role.value))
_REMARK = re.compile(r"\([^()]*\)|[\W_]")


def plain(name: str) -> str:
    """A name's letters and digits, so that "Order ID" is order_id and "Time (UTC)" is time."""
    return _REMARK.sub("", name.casefold())


def has_role(name: str) -> bool:
    return bool(_ANY.fullmatch(plain(name)))


def columns_for(role: ColumnRole, names: Sequence[str]) -> list[int]:
    """The positions of the names that fit the role best."""
    plains = [plain(name) for name in names]
    for pattern in _PATTERNS[role]:
        if found := [at for at, name in enumerate(plains) if pattern.fullmatch(name)]:
            return found
    return []
