"""Paths into a message, compiled to structs so that the parser skips every other field."""

import re
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec

from stream_lism.model.errors import SettingsError

STEP = r"[^.\[\]\"\\\x00-\x1f]+(\[\])?"
PATH = re.compile(rf"{STEP}(\.{STEP})*")


@dataclass
class Shape:
    """The part of a message that some paths reach: a value, or an object of further shapes."""

    kind: Any = Any
    missing: Any = None
    is_list: bool | None = None
    fields: dict[str, "Shape"] = field(default_factory=dict)

    def add(self, path: str, kind: Any = Any, missing: Any = None) -> "Shape":
        """Reach one more path, and give its shape. `Any` leaves the type to other uses."""
        if not PATH.fullmatch(path):
            raise SettingsError(f"feed: {path!r} is not a path such as order.lines[]")
        shape = self
        steps = path.split(".")
        for depth, step in enumerate(steps, 1):
            if shape.kind is not Any:
                raise SettingsError(f"feed: {path} goes through a path that is read as a value")
            shape = shape.fields.setdefault(step.removesuffix("[]"), Shape())
            is_list = step.endswith("[]")
            if is_list or kind is not Any or depth < len(steps):
                if shape.is_list not in (None, is_list):
                    raise SettingsError(f"feed: {step} in {path} is read both as a list and not")
                shape.is_list = is_list
        if kind is not Any and shape.fields:
            raise SettingsError(f"feed: {path} is read as a value, but other paths go through it")
        if shape.kind is Any:
            shape.kind, shape.missing = kind, missing
        return shape

    def struct(self) -> type:
        fields = [
            (_attribute(name), shape._annotation(), msgspec.field(default=shape.missing, name=name))
            for name, shape in self.fields.items()
        ]
        return msgspec.defstruct("Message", fields, gc=False)

    def _annotation(self) -> Any:
        kind = self.struct() | None if self.fields else self.kind
        return list[kind] | None if self.is_list else kind  # type: ignore[valid-type]


def column(objects: list[Any], path: str, missing: Any = None) -> list[Any]:
    """What each decoded object holds at a path that passes through no list."""
    for step in path.removesuffix("[]").split("."):
        name = _attribute(step)
        try:
            objects = list(map(attrgetter(name), objects))
        except AttributeError:
            objects = list(map(getattr, objects, repeat(name), repeat(missing)))
    return objects


def split_at_list(path: str) -> tuple[str, str]:
    """The innermost list that a path passes through ("" for none), and the path from there.

    >>> split_at_list("events[].params.items[]")
    ('events[]', 'params.items[]')
    """
    outer, through, inner = path.rpartition("[].")
    return outer + through.removesuffix("."), inner


def _attribute(name: str) -> str:
    """A JSON key may be any text, and an attribute may not."""
    return "_" + name.encode().hex()
