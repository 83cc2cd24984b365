"""Settings as dataclass fields that check what users give them through --set."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, Self

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_rate_hz

_SWITCH_WORDS = {
    **dict.fromkeys(("on", "true", "yes", "1"), True),
    **dict.fromkeys(("off", "false", "no", "0"), False),
}


def setting(default: Any, low: float, high: float = math.inf) -> Any:
    """A number that users may set, within these limits."""
    return field(default=default, metadata={"limits": (low, high)})


def choice(default: Any, *others: Any) -> Any:
    """One of a few words or numbers."""
    return field(default=default, metadata={"choices": {str(x): x for x in (default, *others)}})


def switch(default: bool) -> Any:
    return field(default=default, metadata={"choices": _SWITCH_WORDS})


@dataclass(frozen=True)
class Configurable:
    """A subclass changes a default with a plain value, and keeps the rule of its parent."""

    @classmethod
    def setting_names(cls) -> list[str]:
        return [item.name for item in fields(cls)]

    @classmethod
    def configure(cls, settings: Mapping[str, Any]) -> Self:
        """Make one from values or from their text, checking each. None leaves the default."""
        return cls(**cls._checked(settings))

    def updated(self, settings: Mapping[str, Any]) -> Self:
        return replace(self, **self._checked(settings))

    def changed_settings(self) -> dict[str, Any]:
        values = ((item, getattr(self, item.name)) for item in fields(self))
        return {item.name: value for item, value in values if value != item.default}

    @classmethod
    def _checked(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        rules = {
            name: item
            for parent in reversed(cls.__mro__)
            for name, item in getattr(parent, "__dataclass_fields__", {}).items()
            if item.metadata
        }
        return {
            name: (_chosen if "choices" in rules[name].metadata else _number)(rules[name], value)
            for name, value in settings.items()
            if value is not None
        }


def _chosen(item: "Field[Any]", value: Any) -> Any:
    choices = item.metadata["choices"]
    # Where a choice includes on and off, True and False mean those.
    word = ("off", "on")[value] if isinstance(value, bool) else str(value).strip().lower()
    if word not in choices:
        listed = "on, off" if choices is _SWITCH_WORDS else ", ".join(choices)
        raise InputError(f"{item.name} is {value!r}. Give one of: {listed}.")
    return choices[word]


def _number(item: "Field[Any]", value: Any) -> Any:
    low, high = item.metadata["limits"]
    try:
        number = parse_rate_hz(value, name=item.name) if item.name.endswith("_hz") else float(value)
    except (TypeError, ValueError):
        number = math.nan
    whole = item.type is int
    if not (math.isfinite(number) and low <= number <= high) or (whole and not number.is_integer()):
        limits = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise InputError(f"{item.name} is {value!r}. Give a {'whole ' * whole}number {limits}.")
    return int(number) if whole else number
