"""Write a link as an entry that a person can read and edit."""

import dataclasses
import itertools
from decimal import Decimal
from pathlib import Path
from typing import Any, get_args

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, atomic_path
from rotorwave.links.parser import parse_links
from rotorwave.links.schema import Hopping, Link, Mode, Timing, Waveform
from rotorwave.links.table import read_link_file

_KINDS = (*get_args(Waveform), *get_args(Timing))
_LINE_LENGTH = 100


def format_link(link: Link, *, comment: str = "") -> str:
    """The link's entry as TOML, without the keys that have their default value.

    Figures are written as they are, so round them first. ``comment`` goes under the heading.

    Examples
    --------
    >>> from rotorwave.links import link_table
    >>> print(format_link(link_table()["microwave-oven"]).split("\\n\\n")[1])
    [microwave-oven.modes.50hz]
    bandwidth_hz = 10e6
    waveform = { kind = "SweptTone", sweep_hz = 10e6 }
    timing = { kind = "Frames", period_s = 20e-3, slots = [{ durations_s = [8.5e-3] }] }
    bands = [{ first_hz = 2450e6, spacing_hz = 1e6, count = 6 }]
    length_tolerance = 0.4
    period_tolerance = 0.01
    """
    import tomlkit

    name = tomlkit.key(link.name).as_string()
    printable = ("".join(filter(str.isprintable, line)) for line in comment.splitlines())
    lines = [f"[{name}]", *(f"# {line}".rstrip() for line in printable)]
    own = {key: value for key, value in _stated(link).items() if key not in ("name", "modes")}
    if link.title == link.description:
        own.pop("title", None)
    lines += _assignments(own)
    for index, mode in enumerate(link.modes):
        lines += ["", f"[{name}.modes.{tomlkit.key(mode.name).as_string()}]"]
        figures = _changes(mode, link.modes[0]) if index else _stated(mode)
        lines += _assignments({k: v for k, v in figures.items() if k not in ("link", "name")})
    return "\n".join([*lines, ""])


def save_link(link: Link, path: PathLike, *, comment: str = "", replace: bool = False) -> None:
    """Add the link to a file, which is made if need be and keeps its other entries and comments.

    An entry of the same name is an error, unless it is to be replaced.
    """
    entry = format_link(link, comment=comment)
    parse_links(entry)  # Refuses now what could not be loaded later.
    text, links = read_link_file(path) if Path(path).exists() else ("", {})
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if link.name not in links:
        text = f"{text.rstrip()}\n\n\n{entry}" if text.strip() else entry
    elif replace:
        text = _replaced(text, link.name, entry)
    else:
        raise InputError(
            f"{path}: already has a link named {link.name!r}. "
            "Choose another name, or delete that entry."
        )
    with atomic_path(Path(path).resolve()) as temporary:
        temporary.write_text(text, encoding="utf-8", newline=newline)


def _replaced(text: str, name: str, entry: str) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    # To the parser, the comments above the next entry are the end of this one.
    for key, old in document.body:
        if key is not None and key.key == name:
            backwards = reversed(old.as_string().splitlines(keepends=True))
            tail = itertools.takewhile(lambda line: line.strip()[:1] in ("", "#"), backwards)
            entry += "".join(reversed(list(tail)))
    document[name] = tomlkit.parse(entry)[name]
    # It would add a blank line between those comments and their entry.
    return document.as_string().replace(f"{entry}\n", entry, 1)


def _stated(table: Any) -> dict[str, Any]:
    """The keys that the table cannot leave out. With its kind or rule, it inherits nothing."""
    kind = {"kind": type(table).__name__} if isinstance(table, _KINDS) else {}
    rule = {"rule": table.rule} if isinstance(table, Hopping) else {}
    values = ((field, getattr(table, field.name)) for field in dataclasses.fields(table))
    return kind | rule | {field.name: value for field, value in values if value != field.default}


def _changes(mode: Mode, first: Mode) -> dict[str, Any]:
    changes = {key: value for key, value in vars(mode).items() if value != getattr(first, key)}
    if changes.get("min_bandwidth_hz", 0) is None:
        # TOML has no null, and this says the same.
        changes["min_bandwidth_hz"] = mode.bandwidth_hz
    return changes


def _assignments(values: dict[str, Any], prefix: str = "") -> list[str]:
    """One line for each key, or for each of its parts where that would be too long."""
    lines = []
    for key, value in values.items():
        line = f"{prefix}{key} = {_inline(value, key)}"
        if len(line) > _LINE_LENGTH and dataclasses.is_dataclass(value):
            lines += _assignments(_stated(value), f"{prefix}{key}.")
        elif len(line) > _LINE_LENGTH and isinstance(value, tuple):
            lines += [f"{prefix}{key} = [", *(f"    {_inline(x, key)}," for x in value), "]"]
        else:
            lines.append(line)
    return lines


def _inline(value: Any, key: str) -> str:
    import tomlkit

    if dataclasses.is_dataclass(value):
        pairs = (f"{name} = {_inline(item, name)}" for name, item in _stated(value).items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(_inline(item, key) for item in value)}]"
    if key.endswith(("_hz", "_s")):
        return _in_usual_units(float(value))
    # NumPy's scalars have item(), which gives Python's.
    return tomlkit.item(value.item() if hasattr(value, "item") else value).as_string()


def _in_usual_units(value: float) -> str:
    """Exactly the value, in megahertz, kilohertz, milliseconds or microseconds."""
    digits = Decimal(repr(value))
    exponent = min(max(-6, digits.adjusted() // 3 * 3), 6) if value else 0
    return f"{digits.scaleb(-exponent).normalize():f}{f'e{exponent}' if exponent else ''}"
