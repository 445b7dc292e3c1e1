"""What chance predicts of a pair, and how surprising its count is.

Like the measures, these take numbers or arrays alike.
"""

from math import pi

from stream_lism.mining.links.measures import Log, Values

# At twice what chance predicts, the paper's pointwise mutual information turns positive.
LEAST_LIFT = 2.0

# Two baskets prove nothing: the second may be the first one bought again. And a pair of fewer
# shoppers than this would publish what they bought.
LEAST_SHOPPERS = 3

# An intent that is half of a feed cannot be seen twice as often as that feed predicts. So two
# items are also linked by being this well correlated.
LEAST_CORRELATION = 0.6

# A pair's count of shoppers starts to level off at the first share of all shoppers. From the
# second, it is no few people's habit, and its baskets alone tell its lift.
SATURATING_SHARES = 0.2, 0.4
LEAST_TO_SATURATE = 10


def unsaturated(
    shoppers: Values, together: Values, by_shoppers: Values, by_baskets: Values, everyone: float
) -> Values:
    """A pair's shoppers, raised if it has so many that more baskets could hardly add to them.

    Given time, regular customers buy every popular pair once. `by_shoppers` and `by_baskets` are
    what the marginals of each kind predict, and `together` is the pair's baskets.
    """
    low, high = SATURATING_SHARES
    share = larger(0, 1 - larger(0, (high - shoppers / everyone) / (high - low)))
    share *= shoppers >= LEAST_TO_SATURATE
    at_basket_lift = together * by_shoppers / larger(by_baskets, by_shoppers)
    return shoppers + share * larger(0, at_basket_lift - shoppers)


def by_marginals(marginals: tuple[Values, Values], total: float) -> Values:
    return marginals[0] * marginals[1] / (2 * total)


def expected_count(
    marginals: tuple[Values, Values],
    total: float,
    occurrences: tuple[Values, Values],
    baskets: float,
    shoppers_per_basket: Values = 1,
) -> Values:
    """The larger of two predictions of the count of two unrelated items.

    That from marginals allows for items that favour large baskets. That from basket counts
    allows for an item, such as a carrier bag, that is in small baskets too. It is turned into
    shoppers at the rate of the pair's own baskets.
    """
    by_pairs = by_marginals(marginals, total)
    by_baskets = occurrences[0] * occurrences[1] / baskets * shoppers_per_basket
    return larger(by_pairs, by_baskets)


def surprise(count: Values, expected: Values, log: Log) -> Values:
    """Minus the log of the Poisson chance of `count` or more, for a count above `expected`.

    The tail is bounded by a geometric series, with Stirling's factorial, so counts may be
    fractional. From twice `expected` up, the chance is overstated by less than a tenth.
    """
    term = count * log(count / expected) - count + expected + log(2 * pi * count) / 2
    return term + 1 / (12 * count + 1) + log(1 - expected / (count + 1))


def evidence(count: Values, expected: Values, phi: Values, baskets: Values, log: Log) -> Values:
    """The surprise of a pair seen twice as often as chance or well correlated; 0 for any other."""
    lifted = surprise(larger(count, expected), expected, log) * (count >= LEAST_LIFT * expected)
    return larger(lifted, correlation_surprise(count, phi, baskets, log))


def correlation(together: Values, occurrences: tuple[Values, Values], baskets: float) -> Values:
    """The phi coefficient of two items over the baskets; 0 if either is in all of them."""
    first, second = occurrences
    spread = abs(first * (baskets - first) * second * (baskets - second)) ** 0.5
    varies = spread > 1e-10 * baskets**2
    return varies * (together * baskets - first * second) / (spread + (1 - varies))


def correlation_surprise(count: Values, phi: Values, baskets: Values, log: Log) -> Values:
    """Minus the log of the normal chance of `phi` in independent baskets; 0 if it is too low."""
    # With a smaller count than this, the normal approximation is too bold.
    enough = (count >= 5) | (count >= baskets / 10)
    squared = baskets * larger(phi, LEAST_CORRELATION) ** 2
    return enough * (phi >= LEAST_CORRELATION) * (squared + log(2 * pi * squared)) / 2


def larger(a: Values, b: Values) -> Values:
    return a * (a >= b) + b * (a < b)
