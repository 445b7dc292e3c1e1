"""Which stretch of event time counts, chosen when the counts are read."""

from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from stream_lism.model.scope import Scope
from stream_lism.settings.section import Section


class WindowSettings(Section):
    """Both measures end at the newest UTC day that has baskets. By default all history counts."""

    days: int | None = Field(None, ge=1, description="Count only this many newest days.")
    half_life_days: float | None = Field(
        None, gt=0, description="The age in days at which a basket counts half."
    )
    time_zone: str = Field(
        "UTC", description="The zone of dates, weekdays, weeks and months, such as Europe/Oslo."
    )

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("no such time zone; give a name such as America/Chicago") from None
        return name

    @property
    def everything(self) -> bool:
        return self.days is None and self.half_life_days is None

    def scope(self, **parts: Any) -> Scope:
        """A scope with this window, and the other parts that `Scope.of` takes."""
        window: dict[str, Any] = {"window_days": self.days, "half_life_days": self.half_life_days}
        return Scope.of(**window | parts, time_zone=self.time_zone)

    def weight(self, age_in_days: int) -> float:
        """What one basket of this age counts for: 0 outside the window."""
        if self.days is not None and age_in_days >= self.days:
            return 0
        return 1 if self.half_life_days is None else 0.5 ** (age_in_days / self.half_life_days)
