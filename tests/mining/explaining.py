"""Explaining a pair from a result of mining, with no client."""

from stream_lism.mining.links.explanation import ItemProfile, explain


def explained(mined, a, b):
    profiles = (mined.profile(item) or ItemProfile(item) for item in (a, b))
    return explain(a, b, mined._statistics.counts.of_pair(a, b), *profiles, mined.calibration)
