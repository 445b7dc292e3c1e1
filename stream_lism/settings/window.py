"""Which stretch of event time counts, chosen when the counts are read."""

from pydantic import PositiveFloat, PositiveInt

from stream_lism.settings.section import Section


class WindowSettings(Section):
    """Both measures end at the newest UTC day that has baskets. By default all history counts."""

    days: PositiveInt | None = None
    half_life_days: PositiveFloat | None = None

    @property
    def everything(self) -> bool:
        return self.days is None and self.half_life_days is None

    def weight(self, age_in_days: int) -> float:
        """What one basket of this age counts for: 0 outside the window."""
        if self.days is not None and age_in_days >= self.days:
            return 0
        return 1 if self.half_life_days is None else 0.5 ** (age_in_days / self.half_life_days)
