"""Writes the settings' tables in docs/settings.md, and config/stream-lism.toml, from the models.

Run `python -m scripts.settings_reference` after changing a setting.
"""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from stream_lism.settings.feed import FeedSettings, SourceSettings
from stream_lism.settings.loading import Settings
from stream_lism.settings.section import Section

ROOT = Path(__file__).resolve().parent.parent
PAGE, EXAMPLE = ROOT / "docs/settings.md", ROOT / "config/stream-lism.toml"
MARK = "<!-- From here on, written by scripts/settings_reference.py. -->\n"
PREAMBLE = """\
# Every setting, commented out at its default. Use it with: stream-lism run --config FILE
# A setting with nothing after its = is unset by default.
"""


def sections(
    model: type[Section] = Settings, name: str = ""
) -> Iterator[tuple[str, dict[str, FieldInfo]]]:
    groups = {}
    # A source has every setting of [feed] too, and those are listed once.
    inherited = FeedSettings.model_fields if model is SourceSettings else {}
    fields = {key: field for key, field in model.model_fields.items() if key not in inherited}
    for key, field in fields.items():
        # A mapping of groups has one for each name that the user chooses.
        is_mapping = get_origin(field.annotation) is dict
        *names, kind = get_args(field.annotation) if is_mapping else [field.annotation]
        if isinstance(kind, type) and issubclass(kind, Section):
            groups[key] = f"{name}.{key}{'.NAME' if names else ''}".lstrip("."), kind
    if name:
        own = fields.items()
        yield name, {field.alias or key: field for key, field in own if key not in groups}
    for title, group in groups.values():
        yield from sections(group, title)


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return ""
    value = to_jsonable_python(field.get_default(call_default_factory=True))
    # With these separators, a JSON object is also an inline table of TOML.
    return "" if value is None else json.dumps(value, separators=(", ", " = "))


def page() -> str:
    lines = [PAGE.read_text().partition(MARK)[0] + MARK.rstrip()]
    for name, fields in sections():
        lines += ["", f"## `[{name}]`", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        for key, field in fields.items():
            default = f"`{default_of(field)}`" if default_of(field) else "unset"
            meaning = (field.description or "").replace("|", "\\|")
            lines.append(f"| `{key}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def example() -> str:
    lines = [PREAMBLE.rstrip()]
    for name, fields in sections():
        lines += ["", f"# [{name}]" if "NAME" in name else f"[{name}]"]
        for key, field in fields.items():
            lines += (f"## {line}" for line in textwrap.wrap(field.description or "", 97))
            lines.append(f"# {key} = {default_of(field)}".rstrip())
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
    EXAMPLE.write_text(example())
