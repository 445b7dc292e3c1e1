"""Find the shopping intents behind baskets, in a file or in a live feed.

Names load on first use, so a service that only needs `Client` never imports the mining libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stream_lism.model.analysis import Bundle as Bundle
    from stream_lism.model.analysis import Comparison as Comparison
    from stream_lism.model.analysis import Series as Series
    from stream_lism.model.analysis import Tags as Tags
    from stream_lism.model.analysis import Trend as Trend
    from stream_lism.model.changes import Change as Change
    from stream_lism.model.errors import DamageError as DamageError
    from stream_lism.model.errors import InputError as InputError
    from stream_lism.model.errors import LismError as LismError
    from stream_lism.model.errors import NoSnapshotError as NoSnapshotError
    from stream_lism.model.errors import OutageError as OutageError
    from stream_lism.model.errors import SettingsError as SettingsError
    from stream_lism.model.recommending import Related as Related
    from stream_lism.model.recommending import Substitute as Substitute
    from stream_lism.model.recommending import Unavailable as Unavailable
    from stream_lism.model.results import Explanation as Explanation
    from stream_lism.model.results import Intent as Intent
    from stream_lism.model.results import Itemset as Itemset
    from stream_lism.model.results import Link as Link
    from stream_lism.model.results import Neighbour as Neighbour
    from stream_lism.model.results import Presence as Presence
    from stream_lism.model.results import Share as Share
    from stream_lism.model.results import SnapshotInfo as SnapshotInfo
    from stream_lism.model.results import Status as Status
    from stream_lism.model.results import Suggestion as Suggestion
    from stream_lism.model.scope import Scope as Scope
    from stream_lism.model.tables import Found as Found
    from stream_lism.query.client import Client as Client
    from stream_lism.query.functions import frequent as frequent
    from stream_lism.query.functions import mine as mine
    from stream_lism.query.functions import rules as rules
    from stream_lism.query.local_client import LocalClient as LocalClient
    from stream_lism.query.subscriber import Subscriber as Subscriber
else:
    _NAMES = {
        "model.analysis": "Bundle Comparison Series Tags Trend",
        "model.changes": "Change",
        "model.errors": "DamageError InputError LismError NoSnapshotError OutageError "
        "SettingsError",
        "model.recommending": "Related Substitute Unavailable",
        "model.scope": "Scope",
        "model.tables": "Found",
        "model.results": "Explanation Intent Itemset Link Neighbour Presence Share SnapshotInfo "
        "Status Suggestion",
        "query.client": "Client",
        "query.functions": "frequent mine rules",
        "query.local_client": "LocalClient",
        "query.subscriber": "Subscriber",
    }
    _MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
