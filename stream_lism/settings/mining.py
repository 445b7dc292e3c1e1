"""How itemsets are found."""

from typing import Literal, Self

from pydantic import Field, model_validator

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
        description="The fewest baskets that a pair must share; unset, 5 for `paper`. `auto` goes "
        "by evidence, and where shoppers are known counts them and needs at least 3.",
    )
    min_consistency: float | None = Field(
        None,
        ge=0,
        description="A pair's consistency must be above this; unset, 0.1 for `paper` and 0 for "
        "`auto`.",
    )
    min_size: int = Field(2, ge=2, description="The fewest items in an itemset.")
    max_size: int | None = Field(
        None,
        ge=2,
        description="The most items in an itemset; unset, `auto` stops at 15 unless a larger "
        "group stands apart. `paper` leaves out larger cliques.",
    )
    smoothing: float = Field(
        0, ge=0, description="Laplace smoothing: what is added to the count of every pair."
    )
    max_itemsets: int = Field(
        200_000, ge=1, description="The most itemsets to keep; past it the result is truncated."
    )
    max_seconds: float = Field(
        30, gt=0, description="The longest search for cliques; past it the result is truncated."
    )

    @model_validator(mode="after")
    def _sizes_in_order(self) -> Self:
        if self.max_size is not None and self.max_size < self.min_size:
            raise ValueError(f"max_size ({self.max_size}) is below min_size ({self.min_size})")
        return self
