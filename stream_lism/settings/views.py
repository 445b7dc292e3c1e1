"""Scopes that the worker keeps current beside the main results."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, model_validator

from stream_lism.model.scope import Scope
from stream_lism.settings.section import Section
from stream_lism.settings.servers import TopicName

# The worker keeps this view at the level that has the missions, unless one is defined so.
MISSIONS_VIEW = "missions"
MOST_VIEWS = 500

ViewName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
_Value = str | int


class ViewSettings(Section):
    """What is unset here is as in the main results. Dates take the place of their window."""

    level: str | tuple[str, ...] | None = Field(
        None, description="The catalogue columns to count items by, or `item`."
    )
    where: dict[str, _Value | tuple[_Value, ...]] | str | tuple[str, ...] | None = Field(
        None, description="Only baskets with these attributes, such as `{ store = [367, 406] }`."
    )
    first_day: date | None = Field(None, alias="from", description="The first day.")
    last_day: date | None = Field(None, alias="to", description="The last day.")
    window_days: int | None = Field(None, ge=1, description="Count only this many newest days.")
    half_life_days: float | None = Field(
        None, gt=0, description="The age in days at which a basket counts half."
    )
    topic: TopicName | None = Field(
        None, description="Its output topic; unset, `kafka.output_topic`, a dot and its name."
    )

    @model_validator(mode="after")
    def _is_a_scope(self) -> Self:
        self.scope()
        return self

    def scope(self) -> Scope:
        return Scope.of(**self.model_dump(exclude={"topic"}))
