"""Why a pair is linked or not, told from its counts and from what mining noted of its items.

Queries import this, so it needs no numpy.
"""

from math import exp, log

from msgspec import Struct

from stream_lism.mining.links import chance
from stream_lism.mining.links.measures import Scale
from stream_lism.model.recommending import Related
from stream_lism.model.results import Explanation, PairCounts, Stage


class Calibration(Struct, frozen=True):
    """The thresholds and totals of one run of mining.

    `with_bulk` tells whether it read bulk orders. `total` is that of the first consistencies,
    and `hidden` sums the counts of the pairs that exclusions took out.
    """

    method: str = "auto"
    scale: Scale = Scale()
    with_bulk: bool = False
    min_count: float = 0
    min_surprise: float = 0
    min_consistency: float = 0
    total: float = 0
    hidden: float = 0


class ItemProfile(Struct, frozen=True, omit_defaults=True):
    """What mining found out about one item.

    `links` holds the consistency of all of its edges and `related` the best of them. `marginal`
    and `hidden` are its share of the calibration's `total` and `hidden`.
    """

    name: str
    related: tuple[Related, ...] = ()
    links: dict[str, float] = {}
    marginal: float = 0
    hidden: float = 0
    excluded: bool = False


def explain(
    a: str,
    b: str,
    counts: PairCounts,
    first: ItemProfile,
    second: ItemProfile,
    calibration: Calibration,
) -> Explanation:
    """Retrace the stages for one pair. `counts` may be newer than the profiles."""
    seen = counts.together if a != b else 0
    marginals, total = counts.marginals, counts.total
    if not (first.excluded or second.excluded):
        marginals = max(marginals[0] - first.hidden, seen), max(marginals[1] - second.hidden, seen)
        total = max(total - calibration.hidden, *marginals)
    expected = before = 0.0
    if total and counts.baskets:
        expected = chance.expected_count(marginals, total, counts.occurrences, counts.baskets)
    if seen:
        if calibration.method == "auto":
            total *= 2
        elif first.marginal and second.marginal:
            marginals = max(first.marginal, seen), max(second.marginal, seen)
            total = max(calibration.total, *marginals)
        before = calibration.scale.consistency(seen, *marginals, total, log)
    after = first.links.get(b, 0.0)
    stage, verdict = _obstacle(a, b, first, second, counts) or _verdict(
        counts, expected, before, after, calibration
    )
    return Explanation(
        items=(a, b),
        names=(first.name, second.name),
        count=seen,
        occurrences=counts.occurrences,
        baskets=counts.baskets,
        expected=round(expected, 6),
        lift=round(seen / expected, 6) if expected else 0.0,
        measure=calibration.scale.measure,
        consistency_before=round(before, 6),
        consistency_after=after,
        kept=after > 0,
        stage=stage,
        verdict=verdict,
    )


def _obstacle(
    a: str, b: str, first: ItemProfile, second: ItemProfile, counts: PairCounts
) -> tuple[Stage, str] | None:
    """What keeps the two from being weighed as a pair at all."""
    if a == b:
        return "unknown", "An item is never paired with itself."
    for profile, occurrences in zip((first, second), counts.occurrences, strict=True):
        if profile.excluded:
            return "excluded", f"Left out: {profile.name} is excluded."
        if not occurrences and b not in first.links:
            return "unknown", f"Not a pair: {profile.name} is in no basket that was mined."
    return None


def _verdict(
    counts: PairCounts, expected: float, before: float, after: float, calibration: Calibration
) -> tuple[Stage, str]:
    seen, least = counts.together, calibration.min_consistency
    times = f"together in {_amount(seen)} basket{'' if seen == 1 else 's'}"
    against = f"{times}, where chance predicts {_amount(expected)}"
    if after:
        change = f"consistency {before:.3f} before denoising and {after:.3f} after"
        return "denoising", f"Kept: {against}; {change}."
    if not seen:
        return "count", "Dropped at counting: they have never been in one basket."
    if seen < calibration.min_count:
        return "count", f"Dropped at counting: {times}, and {calibration.min_count:g} are needed."
    if calibration.method == "auto" and (doubt := _doubt(counts, expected, calibration)):
        return "evidence", f"Dropped for lack of evidence: {against}. {doubt}"
    if before <= least:
        return (
            "consistency",
            f"Dropped: {against}; consistency {before:.3f} is not above {least:g}.",
        )
    if calibration.method == "auto":
        return "pending", f"Not linked yet: {against}, which has become enough since the snapshot."
    return "denoising", (
        f"Dropped by denoising: consistency began at {before:.3f}, and fell to {least:g} or less "
        "once the noisy pairs were taken out of the counts."
    )


def _doubt(counts: PairCounts, expected: float, calibration: Calibration) -> str | None:
    """Why the pair fails the test of evidence, if it does."""
    phi = chance.correlation(counts.together, counts.occurrences, counts.baskets)
    surprise = chance.evidence(counts.together, expected, phi, counts.baskets, log)
    if not surprise:
        return "A link needs twice that."
    if surprise >= calibration.min_surprise:
        return None
    return (
        f"Luck does that with probability {exp(-surprise):.2g}; among this many pairs a "
        f"link needs {exp(-calibration.min_surprise):.2g} or less."
    )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
