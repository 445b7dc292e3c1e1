"""How itemsets are found."""

from typing import Literal

from pydantic import Field

from stream_lism.settings.section import Section

Method = Literal["auto", "paper"]
Measure = Literal["npmi", "pmi", "cosine", "jaccard"]


class MiningSettings(Section):
    """The default method needs none of these."""

    method: Method = Field(
        "auto",
        description="`auto` calibrates itself to the feed; `paper` uses two fixed thresholds "
        "and lists every maximal clique.",
    )
    measure: Measure = Field("npmi", description="How a pair's consistency is measured.")
    min_count: float | None = Field(
        None,
        ge=0,
        description="The fewest baskets that a pair must share; unset, 5 for `paper`, while "
        "`auto` goes by evidence.",
    )
    min_consistency: float | None = Field(
        None,
        ge=0,
        description="A pair's consistency must be above this; unset, 0.1 for `paper` and 0 for "
        "`auto`.",
    )
    min_size: int = Field(2, ge=2, description="The fewest items in an itemset.")
    smoothing: float = Field(
        0, ge=0, description="Laplace smoothing: what is added to the count of every pair."
    )
    max_itemsets: int = Field(
        200_000, ge=1, description="The most itemsets to keep; past it the result is truncated."
    )
    max_seconds: float = Field(
        30, gt=0, description="The longest search for cliques; past it the result is truncated."
    )
