"""The links and aircraft that ship with the package."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import MappingProxyType

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.links.parser import parse_links
from rotorwave.links.schema import Aircraft, Link, Mode

_LINK_FILES = ("dji", "hobby", "long_range", "wifi", "household", "cellular")


def _read(name: str) -> str:
    return (files("rotorwave.links") / "data" / f"{name}.toml").read_text(encoding="utf-8")


@cache
def link_table() -> Mapping[str, Link]:
    """Every link, by name."""
    return MappingProxyType(parse_links("\n".join(map(_read, _LINK_FILES))))


def read_link_file(path: PathLike) -> tuple[str, dict[str, Link]]:
    """A file's text, with its line endings as they are, and its links."""
    try:
        text = Path(path).read_bytes().decode("utf-8-sig")
        plain = text.replace("\r\n", "\n").replace("\r", "\n")
        return text, parse_links(plain)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: is not UTF-8 text. Save it as UTF-8, as TOML must be."
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not TOML. {error}. {_advice(plain, error)}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    """A word processor's spaces and quotation marks look like the right ones, so name them."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            name = unicodedata.name(character, "special character").lower()
            return f"Replace the {name} there with a plain character."
    return "Correct that line."


def load_links(path: PathLike) -> Mapping[str, Link]:
    """The built-in links and those of a TOML file, which replace any of the same name."""
    _, own = read_link_file(path)
    if not own:
        raise InputError(f"{path}: holds no link. Add one, as docs/links.md shows.")
    links = {**link_table(), **own}
    for link in own.values():
        if link.looks_like is not None and link.looks_like not in links:
            raise InputError(
                f"{path}: {link.name}.looks_like is {link.looks_like!r}; "
                f"use one of {', '.join(links)}."
            )
    return MappingProxyType(links)


@cache
def aircraft_table() -> Mapping[str, Aircraft]:
    """Every aircraft, by name."""
    return MappingProxyType(
        {
            name: Aircraft(name=name, modes=tuple(map(find_mode, modes)))
            for name, modes in tomllib.loads(_read("aircraft")).items()
        }
    )


def find_mode(name: str, links: Mapping[str, Link] | None = None) -> Mode:
    """Look up ``link:mode``, or the usual mode of ``link``, in ``links`` or the built-in table.

    Examples
    --------
    >>> find_mode("expresslrs:250hz").timing.period_s
    0.004
    """
    link_name, _, mode_name = name.partition(":")
    links = links or link_table()
    if link_name not in links:
        raise InputError(f"There is no link named {link_name!r}; use one of {', '.join(links)}.")
    modes = {mode.name: mode for mode in links[link_name].modes}
    if not mode_name:
        return links[link_name].modes[0]
    if mode_name not in modes:
        raise InputError(f"{link_name} has no mode {mode_name!r}; use one of {', '.join(modes)}.")
    return modes[mode_name]
