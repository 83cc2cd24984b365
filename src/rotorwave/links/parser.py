"""Turn TOML text into typed links, saying which key is wrong when it does not fit."""

import dataclasses
import tomllib
from functools import cache
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from rotorwave.core.errors import InputError
from rotorwave.links.schema import Link
from rotorwave.links.validation import check_link

_field_types = cache(get_type_hints)


def parse_links(text: str) -> dict[str, Link]:
    """Read links from TOML, in which a mode lists only how it differs from an earlier one."""
    links = {}
    for name, entry in tomllib.loads(text).items():
        tables = entry.get("modes", {}) if isinstance(entry, dict) else None
        if not (isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
            raise InputError(f"{name} is not a link; write [{name}], then [{name}.modes.NAME].")
        modes = _complete_modes(tables, link=name)
        links[name] = _convert({**entry, "name": name, "modes": modes}, Link, where=name)
        check_link(links[name])
    return links


def _complete_modes(tables: dict[str, dict[str, Any]], *, link: str) -> list[dict[str, Any]]:
    """Give each mode what it leaves out, from the mode that it is ``like`` or else the first."""
    modes: dict[str, dict[str, Any]] = {}
    for name, table in tables.items():
        base = next(iter(modes.values()), {})
        if "like" in table:
            if not modes:
                raise InputError(f"{link}.modes.{name} is the first mode; remove its like.")
            base = _choose(table.pop("like"), modes, where=f"{link}.modes.{name}.like")
        modes[name] = {**_overlay(base, table), "link": link, "name": name}
    return list(modes.values())


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge tables key by key; a table that restates its ``kind`` or ``rule`` starts afresh."""
    merged = dict(base)
    for key, value in changes.items():
        inherits = isinstance(value, dict) and not {"kind", "rule"} & value.keys()
        inherits = inherits and isinstance(base.get(key, {}), dict)
        merged[key] = {**base.get(key, {}), **value} if inherits else value
    return merged


def _convert(value: Any, expected: Any, *, where: str) -> Any:
    origin, options = get_origin(expected), get_args(expected)
    if origin is tuple:
        return _convert_list(value, options, where=where)
    if origin is Literal:
        return _choose(value, {option: option for option in options}, where=where)
    if NoneType in options:
        return _convert(value, options[0], where=where)
    if options or dataclasses.is_dataclass(expected):
        return _convert_table(value, expected, where=where)
    if type(value) is expected or (expected is float and type(value) is int):
        return expected(value)
    raise InputError(f"{where} is {value!r}; give a value of type {expected.__name__}.")


def _convert_list(value: Any, item_types: tuple[Any, ...], *, where: str) -> tuple[Any, ...]:
    any_length = item_types[-1] is Ellipsis
    if not isinstance(value, list) or not (any_length or len(value) == len(item_types)):
        raise InputError(f"{where} is {value!r}; give a list{'' if any_length else ' of two'}.")
    return tuple(
        _convert(item, item_types[0], where=f"{where}[{index}]") for index, item in enumerate(value)
    )


def _convert_table(value: Any, expected: Any, *, where: str) -> Any:
    if not isinstance(value, dict):
        raise InputError(f"{where} is {value!r}; give a table.")
    table = dict(value)
    if kinds := {kind.__name__: kind for kind in get_args(expected)}:
        expected = _choose(table.pop("kind", None), kinds, where=f"{where}.kind")
    for field in dataclasses.fields(expected):
        if field.default is dataclasses.MISSING and field.name not in table:
            raise InputError(f"{where} has no {field.name}; add it.")
    types = _field_types(expected)
    return expected(
        **{
            key: _convert(
                item, _choose(key, types, where=f"A key of {where}"), where=f"{where}.{key}"
            )
            for key, item in table.items()
        }
    )


def _choose(name: Any, options: dict[str, Any], *, where: str) -> Any:
    if not isinstance(name, str) or name not in options:
        raise InputError(f"{where} is {name!r}; use one of {', '.join(options)}.")
    return options[name]
