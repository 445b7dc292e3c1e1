"""Why a pair is linked or not, told from its counts and from what mining noted of its items.

Queries import this, so it needs no numpy.
"""

from math import exp, log
from typing import NamedTuple

from msgspec import Struct

from stream_lism.mining.links import chance
from stream_lism.mining.links.measures import Scale
from stream_lism.model.items import LARGEST_ORDINARY_BASKET
from stream_lism.model.recommending import Related
from stream_lism.model.results import Explanation, PairCounts, Stage


class Calibration(Struct, frozen=True):
    """The thresholds and totals of one run of mining.

    `with_bulk` tells whether it read bulk orders. `total` is that of the first consistencies.
    `hidden` sums the counts of the pairs that exclusions took out, and `repeats` the times that a
    shopper bought a pair again. `shoppers` is their number, or 0 if it counted baskets.
    `shared_cards` are the digests of the stored cards that counted as no shopper.
    """

    method: str = "auto"
    scale: Scale = Scale()
    with_bulk: bool = False
    min_count: float = 0
    min_surprise: float = 0
    min_consistency: float = 0
    total: float = 0
    hidden: float = 0
    repeats: float = 0
    shoppers: float = 0
    shared_cards: tuple[int, ...] = ()


class ItemProfile(Struct, frozen=True, omit_defaults=True):
    """What mining found out about one item.

    `links` holds the consistency of all of its edges and `related` the best of them. `marginal`,
    `hidden` and `repeats` are its share of the calibration's `total`, `hidden` and `repeats`.
    """

    name: str
    related: tuple[Related, ...] = ()
    links: dict[str, float] = {}
    marginal: float = 0
    hidden: float = 0
    excluded: bool = False
    repeats: float = 0


class Counted(NamedTuple):
    """A pair's counts in the `whole` of a `scope` and in the baskets that are `mined`.

    `ever` is how many baskets hold it, within the scope or not.
    """

    whole: PairCounts
    mined: PairCounts
    ever: float
    scope: str = ""


class _Weighed(NamedTuple):
    """A pair as mining sees it. `seen` counts shoppers if it knows them."""

    seen: float = 0
    expected: float = 0
    consistency: float = 0

    @property
    def lift(self) -> float:
        return self.seen / self.expected if self.expected else 0.0


def explain(
    a: str,
    b: str,
    counts: Counted,
    first: ItemProfile,
    second: ItemProfile,
    calibration: Calibration,
) -> Explanation:
    """Retrace the stages for one pair. `counts` may be newer than the profiles."""
    whole, mined = counts.whole, counts.mined
    weighed, after = _weighed(mined, first, second, calibration), first.links.get(b, 0.0)
    stage, verdict = _obstacle(a, b, first, second, whole) or _verdict(
        counts, weighed, after, calibration
    )
    expected = mined.together / weighed.lift if weighed.lift else weighed.expected
    return Explanation(
        items=(a, b),
        names=(first.name, second.name),
        count=whole.together,
        occurrences=whole.occurrences,
        baskets=whole.baskets,
        expected=round(expected, 6),
        lift=round(weighed.lift, 6),
        measure=calibration.scale.measure,
        consistency_before=round(weighed.consistency, 6),
        consistency_after=after,
        kept=after > 0,
        stage=stage,
        verdict=" ".join([verdict, *_left_out(counts)]) if a != b else verdict,
        shoppers=(mined.shoppers or 0) if calibration.shoppers else None,
        left_out=_in_bulk(counts),
        count_ever=counts.ever,
    )


def _weighed(
    counts: PairCounts, first: ItemProfile, second: ItemProfile, calibration: Calibration
) -> _Weighed:
    count, marginals, total = counts.together, counts.marginals, counts.total
    if not (first.excluded or second.excluded):
        marginals = (
            max(marginals[0] - first.hidden, count),
            max(marginals[1] - second.hidden, count),
        )
        total = max(total - calibration.hidden, *marginals)
    if not (total and counts.baskets):
        return _Weighed()
    if calibration.shoppers:
        by_baskets, count = chance.by_marginals(marginals, total), counts.shoppers or 0
        one, other = marginals[0] - first.repeats, marginals[1] - second.repeats
        marginals = max(one, count), max(other, count)
        total = max(total - calibration.repeats, *marginals) or total
        if count:
            predictions = chance.by_marginals(marginals, total), by_baskets
            count = chance.unsaturated(count, counts.together, *predictions, calibration.shoppers)
    rate = count / counts.together if count else 1
    expected = chance.expected_count(marginals, total, counts.occurrences, counts.baskets, rate)
    if not count:
        return _Weighed(0, expected)
    if calibration.method == "auto":
        total *= 2
    elif first.marginal and second.marginal:
        marginals = max(first.marginal, count), max(second.marginal, count)
        total = max(calibration.total, *marginals)
    return _Weighed(count, expected, calibration.scale.consistency(count, *marginals, total, log))


def _in_bulk(counts: Counted) -> float:
    return round(max(counts.whole.together - counts.mined.together, 0), 6)


def _left_out(counts: Counted) -> list[str]:
    """A sentence for each kind of basket that holds the pair, and was not weighed in full."""
    told = []
    if in_bulk := _in_bulk(counts):
        told.append(
            f"Left out: {_counted(in_bulk, 'basket')} of more than {LARGEST_ORDINARY_BASKET} "
            "items, taken as restocking orders."
        )
    if counts.ever > counts.whole.together + 1e-6:
        told.append(
            f"This covers {counts.scope}; in all, they are in {_counted(counts.ever, 'basket')}."
        )
    return told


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
            return "unknown", f"Not a pair: {profile.name} is in no basket of this scope."
    return None


def _verdict(
    counts: Counted, weighed: _Weighed, after: float, calibration: Calibration
) -> tuple[Stage, str]:
    """The first rule that the pair fails, or that it is kept."""
    mined, before, least = counts.mined, weighed.consistency, calibration.min_consistency
    times, unit, seen = (
        f"together in {_counted(mined.together, 'basket')}",
        "basket",
        mined.together,
    )
    if calibration.shoppers:
        unit, seen = "shopper", mined.shoppers or 0
        times += f" of {_counted(seen, unit)}"
    # Rounding must not show a lift that fails as the one that passes.
    lift = min(weighed.lift, 1.99) if weighed.lift < chance.LEAST_LIFT else weighed.lift
    against = f"{times}, {_amount(lift)} times what chance predicts"
    if after:
        change = f"consistency {before:.3f} before denoising and {after:.3f} after"
        return "denoising", f"Kept: {against}; {change}."
    if not seen:
        somewhere = counts.ever or counts.whole.together
        where = "are in no basket that was mined" if somewhere else "have never been in one basket"
        return "count", f"Dropped at counting: they {where}."
    if seen < calibration.min_count:
        needed = _counted(calibration.min_count, unit)
        return "count", f"Dropped at counting: {times}, and a link needs {needed}."
    if calibration.method == "auto":
        phi = chance.correlation(mined.together, mined.occurrences, mined.baskets)
        independent = mined.baskets * weighed.seen / mined.together
        surprise = chance.evidence(weighed.seen, weighed.expected, phi, independent, log)
        if not surprise and weighed.lift < chance.LEAST_LIFT:
            return "lift", f"Dropped as too weak: {against}, and a link needs twice."
        if surprise < calibration.min_surprise:
            return "evidence", (
                f"Dropped for lack of evidence: {against}. Luck does that with probability "
                f"{exp(-surprise):.2g}; among this many pairs a link needs "
                f"{exp(-calibration.min_surprise):.2g} or less."
            )
    if before <= least:
        reason = f"consistency {before:.3f} is not above {least:g}"
        return "consistency", f"Dropped: {against}; {reason}."
    if calibration.method == "auto":
        return "pending", f"Not linked yet: {against}, which has become enough since the snapshot."
    return "denoising", (
        f"Dropped by denoising: consistency began at {before:.3f}, and fell to {least:g} or less "
        "once the noisy pairs were taken out of the counts."
    )


def _counted(value: float, unit: str) -> str:
    return f"{_amount(value)} {unit}{'' if value == 1 else 's'}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
