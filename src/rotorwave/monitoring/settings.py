"""The settings of a sensor, from flags, the environment and a config file, in that order."""

import difflib
import json
import math
import os
import re
import socket
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, time
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, escape_name
from rotorwave.core.units import parse_hz, parse_rate_hz
from rotorwave.monitoring.incidents.friends import FriendlyWindow
from rotorwave.monitoring.source_names import is_stream
from rotorwave.recordings.sample_format import SampleFormat

# Each stage's name and gain in dB. A stage with no name stands for all of them.
Gain = tuple[tuple[str, float], ...]
AUTOMATIC_GAIN: Gain = ()
MAX_NAME_LENGTH = 64
# Where the channels that each name stands for lie. The link table says which they are.
BANDS_HZ = {
    "433": (400e6, 470e6),
    "868": (840e6, 895e6),
    "915": (895e6, 960e6),
    "900": (840e6, 960e6),
    "2.4": (2300e6, 2600e6),
    "5.3": (5100e6, 5635e6),
    "5.8": (5635e6, 6100e6),
    "all": (0.0, math.inf),
}

_Parse = Callable[[Any, str], Any]
_SECRETS = ("mqtt_username", "mqtt_password", "cot_key_password", "token", "notify")
# These describe the config file's own source, and say nothing about another.
_RADIO_KEYS = (
    *("rate", "freq", "band", "format", "channel", "gain", "bandwidth", "stream_args"),
    *("live", "pace", "loop"),
)
_TUNING_KEYS = {"freq", "band"}
# The names that the rest of the Python interface uses.
_ALIASES = {"sample_rate_hz": "rate", "center_frequency_hz": "freq", "sample_format": "format"}
_SECONDS = {"ms": 1e-3, "min": 60, "s": 1, "m": 60, "h": 3600}
_MAX_CONFIG_BYTES = 1 << 20
_FOLDER_NAME_BYTES = 255
_RATES_HZ = (1e3, 1e10)
# Below this, a centre other than zero has lost its unit.
_LOWEST_CENTER_HZ = 1e5


def _text(value: Any, name: str) -> str:
    # The value is not quoted, since it may be a password.
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(f"{name} must be text in quotes, and not empty.")
    if any(character < " " for character in str(value)):
        raise InputError(
            f"{name} holds a tab or a line break. In TOML a backslash between double quotes "
            "starts one: put a Windows path in single quotes."
        )
    return str(value)


def parse_name(value: Any, name: str) -> str:
    text = _text(str(value) if type(value) is int else value, name).strip()
    if len(text) > MAX_NAME_LENGTH or len(escape_name(text).encode()) > _FOLDER_NAME_BYTES:
        raise InputError(f"{name} is too long. Give at most {MAX_NAME_LENGTH} plain characters.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"{name} is not valid text. Check the terminal's encoding.")
    return text


def _path(value: Any, name: str) -> Path:
    return Path(os.path.expanduser(_text(value, name)))  # noqa: PTH111


def _switch(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} is {value!r}. Write true or false, without quotes.")
    return value


def _number(least: float, most: float, kind: type = float) -> _Parse:
    def parse(value: Any, name: str) -> Any:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not least <= number <= most or kind(number) != number:
            noun = "a whole number" if kind is int else "a number"
            raise InputError(f"{name} is {value!r}. Give {noun} from {least:g} to {most:g}.")
        return kind(number)

    return parse


def _duration(value: Any, name: str) -> float:
    unit = next((unit for unit in _SECONDS if str(value).endswith(unit)), "")
    try:
        return _number(1e-6, 1e9)(str(value).removesuffix(unit), name) * _SECONDS.get(unit, 1)
    except InputError:
        raise InputError(f"{name} is {value!r}. Give a time such as 10, 90s, 5min or 3h.") from None


def _rate(value: Any, name: str) -> float:
    rate_hz = parse_rate_hz(value, name=name)
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise InputError(f"{name} is {value!r}, which no radio runs at. Write it like 20M.")
    return rate_hz


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.split(",")
    return list(value) if isinstance(value, list | tuple) else [value]


def _centers(value: Any, name: str) -> tuple[float, ...]:
    centers_hz = tuple(parse_hz(part, name=name) for part in _listed(value))
    # "2,44G" is a decimal comma, and "2412,2437M" lacks a unit.
    if len(centers_hz) > 1 and min(centers_hz) < 1e6:
        raise InputError(
            f"{name} is {value!r}. Give each centre its unit, as in 2412M,2437M, "
            "and write decimals with a point."
        )
    if any(hz and hz < _LOWEST_CENTER_HZ for hz in centers_hz):
        raise InputError(f"{name} is {value!r}, which no radio tunes to. Write it like 2440M.")
    return centers_hz


def _bands(value: Any, name: str) -> tuple[str, ...]:
    bands = []
    for part in _listed(value):
        number = re.sub(r"\s*[mg]?(hz)?$", "", str(part).strip().lower())
        bands.append({"2400": "2.4", "5300": "5.3", "5800": "5.8"}.get(number, number))
    if not (bands and BANDS_HZ.keys() >= set(bands)):
        raise InputError(
            f"{name} is {value!r}. Give one or more of {', '.join(BANDS_HZ)}, as in 900,2.4,5.8, "
            "with a point in each decimal."
        )
    return tuple(dict.fromkeys(bands))


def _arguments(value: Any, name: str) -> str:
    if not all(re.fullmatch(r"\s*\w+\s*=.+", part) for part in _text(value, name).split(",")):
        raise InputError(f"{name} is {value!r}. Write it as KEY=VALUE,KEY=VALUE.")
    return str(value)


def _format(value: Any, name: str) -> SampleFormat:
    return SampleFormat.parse(_text(value, name))


def _gain(value: Any, name: str) -> Gain:
    if str(value).lower() == "auto":
        return AUTOMATIC_GAIN
    stages = [str(part).rpartition("=") for part in _listed(value)]
    try:
        gain = tuple(
            (stage.strip(), _number(-200, 200)(db.lower().strip().removesuffix("db"), name))
            for stage, _, db in stages
        )
    except InputError:
        gain = ()
    if len(gain) != 1 and not (gain and all(stage for stage, _ in gain)):
        raise InputError(f"{name} is {value!r}. Give dB such as 30, or LNA=24,VGA=20, or auto.")
    return gain


def _position(value: Any, name: str) -> tuple[float, float]:
    parts = _listed(value)
    if len(parts) != 2:
        raise InputError(f"{name} is {value!r}. Give latitude and longitude, as in 48.137,11.575.")
    return (
        _number(-90, 90)(parts[0], f"The latitude in {name}"),
        _number(-180, 180)(parts[1], f"The longitude in {name}"),
    )


def _store(value: Any, name: str) -> Path | bool:
    return value if isinstance(value, bool) else _path(value, name)


def _urls(value: Any, name: str) -> tuple[str, ...]:
    # Commas belong to a URL, as between its recipients.
    texts = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(url for text in texts for url in _text(text, name).split()))


def _moment(value: Any, name: str) -> datetime | time:
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d?\d:\d\d(:\d\d)?", text):
            return time(*map(int, text.split(":")))  # type: ignore[arg-type]
        if ":" in text:
            return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        pass
    raise InputError(f'{name} has the time {text!r}. Write it as "09:30" or "2027-01-04 09:30".')


def _friendly_window(value: Any, name: str) -> FriendlyWindow:
    if not isinstance(value, dict):
        return FriendlyWindow(_text(value, name).strip())
    if value.keys() - {"aircraft"} != {"from", "until"}:
        raise InputError(
            f'{name} needs windows like {{ aircraft = "expresslrs", from = "09:00", '
            'until = "10:30" }, where aircraft may be left out.'
        )
    start, stop = (_moment(value[key], name) for key in ("from", "until"))
    backwards = isinstance(start, datetime) and isinstance(stop, datetime) and stop < start
    if type(start) is not type(stop) or start == stop or backwards:
        raise InputError(
            f"{name} has a window from {value['from']} until {value['until']}. "
            "Give two times of day, or two dates with times, the earlier first."
        )
    aircraft = _text(value["aircraft"], name).strip() if "aircraft" in value else None
    return FriendlyWindow(aircraft, start, stop)


def _friendly(value: Any, name: str) -> tuple[FriendlyWindow, ...]:
    return tuple(_friendly_window(entry, name) for entry in _listed(value))


def _setting(parse: _Parse, default: Any = None) -> Any:
    return field(default=default, metadata={"parse": parse})


@dataclass(frozen=True, repr=False)
class Settings:
    """Each is a key of the config file. docs/watch.md says what they mean."""

    source: str | None = _setting(_text)
    rate: float | None = _setting(_rate)
    freq: tuple[float, ...] = _setting(_centers, ())
    band: tuple[str, ...] = _setting(_bands, ())
    format: SampleFormat | None = _setting(_format)
    channel: int | None = _setting(_number(0, 1024, int))
    gain: Gain | None = _setting(_gain)
    antenna: str | None = _setting(_text)
    bandwidth: float | None = _setting(_rate)
    stream_args: str | None = _setting(_arguments)
    # Longer than the 0.6 s between DroneID's bursts.
    dwell_s: float = _setting(_number(0.01, 3600), 0.7)
    settle_s: float = _setting(_number(0, 5), 0.05)
    live: bool = _setting(_switch, False)
    pace: bool | None = _setting(_switch)
    loop: bool = _setting(_switch, False)
    duration: float | None = _setting(_duration)
    buffer_mb: float = _setting(_number(1, 65_536), 256.0)
    seed: int = _setting(_number(0, 2**31 - 1, int), 0)

    links: Path | None = _setting(_path)
    calibration: Path | None = _setting(_path)
    model: Path | None = _setting(_path)
    model_always: bool = _setting(_switch, False)
    window_s: float = _setting(_number(0.5, 600), 4.0)
    raise_votes: float = _setting(_number(0.01, 1000), 0.5)
    model_raise_votes: float = _setting(_number(0.01, 1000), 3.0)
    clear_votes: float = _setting(_number(0.01, 1000), 0.2)
    status_s: float = _setting(_number(0.1, 3600), 1.0)
    close_s: float = _setting(_number(0.5, 3600), 60.0)
    friendly: tuple[FriendlyWindow, ...] = _setting(_friendly, ())

    name: str = _setting(parse_name, "")
    position: tuple[float, float] | None = _setting(_position)
    store: Path | bool | None = _setting(_store)
    keep_days: float = _setting(_number(1, 36_500), 400.0)
    notify: tuple[str, ...] = _setting(_urls, ())
    log: Path | None = _setting(_path)
    mqtt: str | None = _setting(_text)
    mqtt_username: str | None = _setting(_text)
    mqtt_password: str | None = _setting(_text)
    mqtt_ca: Path | None = _setting(_path)
    home_assistant: bool = _setting(_switch, True)
    cot: str | None = _setting(_text)
    cot_ca: Path | None = _setting(_path)
    cot_server_name: str | None = _setting(_text)
    cot_cert: Path | None = _setting(_path)
    cot_key: Path | None = _setting(_path)
    cot_key_password: str | None = _setting(_text)
    clips: Path | None = _setting(_path)
    clip_s: float = _setting(_number(0.01, 30), 1.0)
    clips_quota_mb: float = _setting(_number(0.01, 1e9), 2000.0)
    serve: bool = _setting(_switch, False)
    host: str = _setting(_text, "127.0.0.1")
    port: int = _setting(_number(0, 65_535, int), 8750)
    token: str | None = _setting(_text)

    @classmethod
    def gather(
        cls,
        config: PathLike | None = None,
        defaults: Mapping[str, Any] | None = None,
        /,
        **given: Any,
    ) -> "Settings":
        """A setting that is given as None is left to the environment, the file or its default."""
        flags = _parse(
            {_ALIASES.get(key, key): value for key, value in given.items() if value is not None},
            describe=lambda key: f"--{key.replace('_', '-')}",
        )
        secrets = _parse(
            {key: value for key in _SECRETS if (value := os.environ.get(variable_of(key)))},
            describe=variable_of,
        )
        filed = _read_config(Path(config)) if config else {}
        if flags.keys() & _TUNING_KEYS:
            filed = {key: value for key, value in filed.items() if key not in _TUNING_KEYS}
        if "source" in flags and filed.get("source", flags["source"]) != flags["source"]:
            filed = {key: value for key, value in filed.items() if key not in _RADIO_KEYS}
        settings = cls(
            **{"name": socket.gethostname(), **(defaults or {}), **filed, **secrets, **flags}
        )
        settings._check_votes()
        return settings

    def _check_votes(self) -> None:
        from rotorwave.monitoring.alerts import most_votes

        for key in ("raise_votes", "model_raise_votes"):
            if not self.clear_votes <= getattr(self, key) < most_votes(self.window_s):
                raise InputError(
                    f"{key} is {getattr(self, key):g}. It must be at least clear_votes "
                    f"({self.clear_votes:g}), and under the {most_votes(self.window_s):g} votes "
                    "that window_s can hold."
                )


def variable_of(key: str) -> str:
    return f"ROTORWAVE_{key.upper()}"


def _parse(values: Mapping[str, Any], *, describe: Callable[[str], str]) -> dict[str, Any]:
    parsers = {item.name: item.metadata["parse"] for item in fields(Settings)}
    for key in (key for key in values if key not in parsers):
        near = difflib.get_close_matches(key.lower(), parsers, n=1)
        hint = f"Did you mean {near[0]}?" if near else "docs/watch.md lists them."
        raise InputError(f"{key!r} is not a setting. {hint}")
    if values.keys() >= _TUNING_KEYS:
        raise InputError(f"{describe('band')} chooses the centres. Give it or {describe('freq')}.")
    return {key: parsers[key](value, describe(key)) for key, value in values.items()}


def _read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            content = stream.read(_MAX_CONFIG_BYTES + 1)
        if len(content) > _MAX_CONFIG_BYTES:
            raise InputError("is too large to be a config file. Check the path.")
        # Windows programs write a byte-order mark, or UTF-16.
        table = tomllib.loads(content.decode(json.detect_encoding(content)))
        for key in (key for key, value in table.items() if isinstance(value, dict)):
            raise InputError(f"has a section [{key}]. Write every setting at the top, in none.")
        values = _parse(table, describe=str)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path}: is not TOML. {error}. Text goes in straight quotes, as in rate = "20M", '
            "and a Windows path in single ones."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: holds a number or list too long to read. Remove it.") from None
    # A service's working folder is rarely that of its config file.
    if "source" in values and not is_stream(values["source"]):
        values["source"] = str(path.parent / _path(values["source"], "source"))
    return {
        key: path.parent / value if isinstance(value, Path) else value
        for key, value in values.items()
    }
