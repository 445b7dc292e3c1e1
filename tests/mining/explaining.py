"""Explaining a pair from a result of mining, with no client."""

from stream_lism.mining.links.explanation import Counted, ItemProfile, explain


def explained(mined, a, b):
    profiles = (mined.profile(item) or ItemProfile(item) for item in (a, b))
    whole, read = (
        mined._window.of_pair(a, b, bulk=bulk) for bulk in (True, mined.calibration.with_bulk)
    )
    return explain(a, b, Counted(whole, read, whole.together), *profiles, mined.calibration)
