"""What every group of settings has in common."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from stream_lism.model.errors import SettingsError


class Section(BaseModel):
    """A frozen group of settings in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def updated(self, **changes: object) -> Self:
        """A checked copy with the changes that are not None."""
        given = {key: value for key, value in changes.items() if value is not None}
        kept = {key: getattr(self, key) for key in self.model_fields_set}
        try:
            return self.model_validate(kept | given)
        except ValidationError as error:
            raise settings_error(error) from None


def settings_error(error: ValidationError) -> SettingsError:
    """Name each wrong setting, but never its value, which may be a secret."""
    problems = (
        f"{'.'.join(map(str, problem['loc']))}: "
        + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
        for problem in error.errors()
    )
    return SettingsError("; ".join(problems).removeprefix(": ").replace("Value error, ", ""))
