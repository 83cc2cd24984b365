"""The calibration file: a site's standing emitters and thresholds, for each centre frequency."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, get_args

from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import PathLike, atomic_path
from rotorwave.core.units import format_hz, format_rate
from rotorwave.detection import Detection
from rotorwave.detection.measurements import Measurements, Modulation, ModulationKind
from rotorwave.pipeline import calibration_v1
from rotorwave.pipeline.likeness import alike

if TYPE_CHECKING:
    from rotorwave.models.model import Model

FORMAT, FORMAT_VERSION = "rotorwave-calibration", 2
# A signal this much stronger than a standing emitter ever was is something else.
STANDING_MARGIN_DB = 6.0
# Centres are the same if they differ by less than this share of the sample rate.
_SAME_CENTER = 0.01
_MAX_BYTES = 1 << 24


@dataclass(frozen=True)
class SuspectFigures:
    """What tells one of the site's own suspects from a stranger."""

    bandwidth_hz: float
    continuous: bool
    burst_lengths_s: tuple[float, ...]
    period_s: float | None
    channel_spacing_hz: float | None
    modulation: ModulationKind | None
    symbol_rate_hz: float | None

    @classmethod
    def of(cls, measured: Measurements) -> "SuspectFigures":
        modulation = measured.modulation
        return cls(
            measured.bandwidth_hz,
            measured.continuous,
            measured.burst_lengths_s or tuple(filter(None, [measured.burst_s])),
            measured.period_s,
            measured.channel_spacing_hz,
            modulation.kind if modulation else None,
            modulation.symbol_rate_hz if modulation else None,
        )

    def fit(self, measured: Measurements) -> bool:
        known = Measurements(
            self.bandwidth_hz,
            self.continuous,
            burst_lengths_s=self.burst_lengths_s,
            period_s=self.period_s,
            channel_spacing_hz=self.channel_spacing_hz,
            modulation=Modulation(self.modulation, self.symbol_rate_hz)
            if self.modulation
            else None,
        )
        return alike(known, measured)


@dataclass(frozen=True)
class StandingEmitter:
    """``drone`` says that its link is a drone's, as a neighbour's video camera's may be."""

    link: str
    drone: bool
    hops: bool
    low_hz: float
    high_hz: float
    strongest_snr_db: float
    suspect: SuspectFigures | None = None

    def explains(self, found: Detection) -> bool:
        if found.link != self.link or (found.suspect and not self.suspect):
            return False
        if self.suspect:
            if not self.suspect.fit(found.emitter.measurements):
                return False
            # Its clock and its packets know it wherever it stands. A video link shows too little.
            if self.hops and self.suspect.period_s and found.emitter.measurements.period_s:
                return True
        shared_hz = min(self.high_hz, found.high_hz) - max(self.low_hz, found.low_hz)
        return (
            found.hops == self.hops
            and (self.hops or shared_hz > 0.5 * (found.high_hz - found.low_hz))
            and found.snr_db <= self.strongest_snr_db + STANDING_MARGIN_DB
        )


@dataclass(frozen=True)
class Site:
    """What was learned at one tuning.

    ``raise_votes`` holds the links whose threshold had to be raised. With them, the background
    shows with 95% confidence no more than ``supported_per_hour`` false alarms an hour.
    """

    center_frequency_hz: float | None
    sample_rate_hz: float
    duration_s: float
    noise_floor_dbfs: float
    standing: tuple[StandingEmitter, ...]
    raise_votes: dict[str, float]
    alarms: int
    supported_per_hour: float

    @property
    def tuning(self) -> str:
        return describe_tuning(self.center_frequency_hz, self.sample_rate_hz)

    def screen(self, found: Detection) -> Detection:
        if not any(emitter.explains(found) for emitter in self.standing):
            return found
        evidence = f"{found.evidence}; always on the air at this site"
        return replace(found, drone=False, suspect=False, standing=True, evidence=evidence)


@dataclass(frozen=True)
class Calibration:
    """Its thresholds hold only for its ``window_s``, ``clear_votes`` and ``model``."""

    false_alarms_per_hour: float
    window_s: float
    clear_votes: float
    model: str | None
    origin: str
    sites: tuple[Site, ...]

    @property
    def supported(self) -> bool:
        """Whether the background was long and quiet enough to vouch for the rate asked for."""
        return all(site.supported_per_hour <= self.false_alarms_per_hour for site in self.sites)

    def was_made_with(self, model: "Model") -> bool:
        return self.model in (model.fingerprint, calibration_v1.model_mark(model.to_json()))

    def site(self, center_hz: float | None, sample_rate_hz: float) -> Site | None:
        for site in self.sites:
            known_hz = site.center_frequency_hz
            if math.isclose(site.sample_rate_hz, sample_rate_hz, rel_tol=1e-4) and (
                known_hz == center_hz
                if known_hz is None or center_hz is None
                else abs(known_hz - center_hz) < _SAME_CENTER * sample_rate_hz
            ):
                return site
        return None

    def check_covers(
        self, name: str, centers_hz: Iterable[float | None], sample_rate_hz: float
    ) -> None:
        """Refuse a source that it says nothing about, and warn of one that it knows in part."""
        centers_hz = list(dict.fromkeys(centers_hz))
        missing = [
            describe_tuning(hz, sample_rate_hz)
            for hz in centers_hz
            if not self.site(hz, sample_rate_hz)
        ]
        if len(missing) == len(centers_hz):
            raise InputError(
                f"{name}: is at {missing[0]}, but the calibration was made at "
                f"{'; '.join(site.tuning for site in self.sites)}. Calibrate at this tuning."
            )
        if missing:
            warn(f"{name}: the calibration has nothing for {'; '.join(missing)}.")

    def to_json(self) -> dict[str, Any]:
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        return {**header, "supported": self.supported, **asdict(self)}

    def save(self, path: PathLike) -> None:
        with atomic_path(path) as partial:
            partial.write_text(json.dumps(self.to_json(), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> "Calibration":
        content = read_calibration(path)
        if (version := content.get("format_version")) not in (1, FORMAT_VERSION):
            raise InputError(
                f"{path}: has format version {version!r}, and this rotorwave reads up to "
                f"{FORMAT_VERSION}. Update rotorwave, or run calibrate again."
            )
        try:
            if version == 1:
                calibration_v1.migrate(content)
            if not content["sites"]:
                raise ValueError("it has no site")
            return cls(
                _positive(content["false_alarms_per_hour"]),
                _positive(content["window_s"]),
                _positive(content["clear_votes"]),
                _typed(content["model"], str, NoneType),
                _typed(content["origin"], str),
                tuple(map(_site, content["sites"])),
            )
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            what = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path}: is damaged ({what}). Run calibrate again.") from error


def describe_tuning(center_hz: float | None, sample_rate_hz: float) -> str:
    center = "an unknown centre" if center_hz is None else format_hz(center_hz)
    return f"{center}, {format_rate(sample_rate_hz)}"


def read_calibration(path: PathLike) -> dict[str, Any]:
    """The content of a calibration file of any version."""
    try:
        with Path(path).open("rb") as stream:
            content = json.loads(stream.read(_MAX_BYTES))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path}: is not a whole calibration file. rotorwave calibrate makes one.")
    return content


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _positive(value: Any) -> float:
    if _number(value) <= 0:
        raise ValueError(f"{value!r} is not above zero")
    return float(value)


def _typed(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise ValueError(f"{value!r} is not a {kinds[0].__name__}")
    return value


def _suspect_figures(entry: dict[str, Any]) -> SuspectFigures:
    if entry["modulation"] not in (None, *get_args(ModulationKind)):
        raise ValueError(f"{entry['modulation']!r} is not a modulation")
    return SuspectFigures(
        _positive(entry["bandwidth_hz"]),
        _typed(entry["continuous"], bool),
        tuple(map(_positive, entry["burst_lengths_s"])),
        modulation=entry["modulation"],
        **{
            key: None if entry[key] is None else _positive(entry[key])
            for key in ("period_s", "channel_spacing_hz", "symbol_rate_hz")
        },
    )


def _site(entry: dict[str, Any]) -> Site:
    center_hz = entry["center_frequency_hz"]
    return Site(
        center_frequency_hz=None if center_hz is None else _number(center_hz),
        standing=tuple(
            StandingEmitter(
                _typed(emitter["link"], str),
                _typed(emitter["drone"], bool),
                _typed(emitter["hops"], bool),
                _number(emitter["low_hz"]),
                _number(emitter["high_hz"]),
                _number(emitter["strongest_snr_db"]),
                None if emitter["suspect"] is None else _suspect_figures(emitter["suspect"]),
            )
            for emitter in entry["standing"]
        ),
        raise_votes={link: _number(votes) for link, votes in entry["raise_votes"].items()},
        alarms=int(_number(entry["alarms"])),
        noise_floor_dbfs=_number(entry["noise_floor_dbfs"]),
        **{
            key: _positive(entry[key])
            for key in ("sample_rate_hz", "duration_s", "supported_per_hour")
        },
    )
