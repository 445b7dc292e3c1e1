"""Explaining a pair from a result of mining, with no client."""

from stream_lism.mining.links.explanation import ItemProfile, explain


def explained(mined, a, b):
    profiles = (mined.profile(item) or ItemProfile(item) for item in (a, b))
    counts = mined._window.everything if mined.calibration.with_bulk else mined._window.ordinary
    return explain(a, b, counts.of_pair(a, b), *profiles, mined.calibration)
