"""Running a source for a few seconds through the sensor, and noting all that went wrong."""

import shlex
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from statistics import median
from threading import Event

from rotorwave.core.errors import InputError
from rotorwave.core.progress import progress
from rotorwave.links import Link
from rotorwave.monitoring.doctor.gain_search import GainChoice, find_gain
from rotorwave.monitoring.events import Status
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.source_names import soapy_arguments
from rotorwave.monitoring.sources import Replay, Source, open_source
from rotorwave.monitoring.sources.soapy import SoapySource, UnusableRadioError, open_soapy
from rotorwave.monitoring.sources.soapy_radio import describe_gain
from rotorwave.monitoring.sources.source import SourceLostError
from rotorwave.pipeline.problems import Problem

# Long enough to compare the samples with the clock.
_DURATION_S = 4.0
# A level that leaves room for strong packets, and is far above the steps of 8 bits.
_GOOD_LEVEL_DBFS = -25.0
_LEAST_CHANGE_DB = 6.0
# A radio that is given no tuning is tried in the first of these that it reaches.
_USUAL_BANDS = ("2.4", "900")


@dataclass(frozen=True, kw_only=True)
class Trial:
    """``gain`` is the one that was in use, and ``suggested_gain`` the one to give to a radio.

    Where rotorwave does not set the gain, ``gain_change_db`` is the least change that is needed.
    ``round_s`` is the time to visit every centre, where there are several.
    """

    source: str
    simulated: bool
    sample_rate_hz: float
    centers_hz: tuple[float | None, ...]
    bandwidth_hz: float | None
    round_s: float | None
    duration_s: float = 0.0
    gain: str | None = None
    suggested_gain: str | None = None
    gain_change_db: float | None = None
    level_dbfs: float | None = None
    noise_floor_dbfs: float | None = None
    clip_ratio: float | None = None
    dropped_samples: int = 0
    load: float | None = None
    links_heard: tuple[str, ...] = ()
    blind_spots: dict[str, str] = field(default_factory=dict)
    partial_coverage: dict[str, str] = field(default_factory=dict)
    # The command that watches a radio as it was tried, at the suggested gain.
    command: str | None = None
    problems: tuple[Problem, ...] = ()


def try_source(settings: Settings, links: Mapping[str, Link], stop: Event) -> Trial:
    with closing(_open(settings)) as source:
        choice = _choose_gain(source, stop) if isinstance(source, SoapySource) else None
        steps = len(source.centers_hz) > 1 and not isinstance(source, Replay)
        round_s = len(source.centers_hz) * (settings.dwell_s + settings.settle_s) if steps else None
        duration_s = settings.duration or max(_DURATION_S, round_s or 0)
        sensor = Sensor(source, replace(settings, duration=duration_s), links, stop=stop)
        statuses, failure = _listen(sensor, duration_s)
    trial = Trial(
        source=source.name,
        simulated=source.simulated,
        sample_rate_hz=source.sample_rate_hz,
        centers_hz=source.centers_hz,
        bandwidth_hz=source.bandwidth_hz,
        round_s=round_s,
    )
    trial = _with_statuses(trial, statuses, source, failure)
    if isinstance(source, SoapySource):
        return _with_radio(trial, source, choice)
    return replace(trial, gain_change_db=_gain_change_db(trial))


def _open(settings: Settings) -> Source:
    name = settings.source or ""
    if (arguments := soapy_arguments(name)) is None:
        return open_source(settings, paced=False)
    if settings.freq or settings.band:
        return open_soapy(name, arguments, settings)
    try:
        return open_soapy(name, arguments, replace(settings, band=_USUAL_BANDS[:1]))
    except UnusableRadioError:
        return open_soapy(name, arguments, replace(settings, band=_USUAL_BANDS[1:]))


def _choose_gain(source: SoapySource, stop: Event) -> GainChoice | None:
    """A radio that was given no gain is then tried at this one."""
    try:
        with progress("Finding a gain", None):
            choice = find_gain(source, stop)
    except SourceLostError:
        # The sensor will meet the same trouble, and tell of it.
        return None
    if choice and source.settings.gain is None:
        source.settings = replace(source.settings, gain=(("", choice.gain_db),))
    return choice


def _listen(sensor: Sensor, duration_s: float) -> tuple[list[Status], InputError | None]:
    statuses: list[Status] = []
    try:
        with progress("Listening", duration_s) as advance:
            for status in (event for event in sensor.events() if isinstance(event, Status)):
                advance(status.time_s - (statuses[-1].time_s if statuses else 0))
                statuses.append(status)
    except InputError as error:
        if not statuses:
            raise
        return statuses, error
    return statuses, None


def _with_statuses(
    trial: Trial, statuses: list[Status], source: Source, failure: InputError | None
) -> Trial:
    last = statuses[-1]
    # A stream may take a moment to begin, and a file does not have to keep up.
    heard = [status for status in statuses if status.samples or status is last]
    problems = {problem.code: problem for status in heard for problem in status.problems}
    if isinstance(source, Replay):
        problems.pop("behind", None)
    if failure:
        problems.setdefault("no-samples", Problem("no-samples", str(failure), deaf=True))
    if last.samples and last.center_frequency_hz is None:
        message = "The centre frequency is unknown, so what is out of view is too. Give --freq."
        problems.setdefault("unknown-center", Problem("unknown-center", message))

    def usual(key: str) -> float | None:
        values = [value for status in heard if (value := getattr(status, key)) is not None]
        return round(median(values), 5) if values else None

    return replace(
        trial,
        duration_s=last.samples / last.sample_rate_hz,
        level_dbfs=usual("level_dbfs"),
        noise_floor_dbfs=usual("noise_floor_dbfs"),
        clip_ratio=max((s.clip_ratio for s in heard if s.clip_ratio is not None), default=None),
        dropped_samples=last.dropped_samples,
        load=usual("load"),
        links_heard=tuple(sorted({one.link for status in heard for one in status.emitters})),
        blind_spots=last.blind_spots,
        partial_coverage=last.partial_coverage,
        problems=tuple(problems.values()),
    )


def _with_radio(trial: Trial, source: SoapySource, choice: GainChoice | None) -> Trial:
    settings, problems, gain = source.settings, list(trial.problems), source.tuning.gain
    in_use = None if gain is None else describe_gain(gain)
    suggested = f"{choice.gain_db:g}" if choice else None
    if choice and choice.limit == "clipping":
        message = (
            f"A strong signal clips above --gain {suggested}, which is too little for the weakest "
            "drones. Move the antenna away from nearby transmitters, or put a filter before it."
        )
        problems.append(Problem("strong-signal", message))
    elif choice and choice.limit:
        message = (
            "The noise floor hardly rises even at the highest gain. Check the antenna, its cable "
            "and its port, or add an amplifier."
        )
        problems.append(Problem("no-antenna-noise", message))
    flags = {
        "rate": f"{source.sample_rate_hz / 1e6:.10g}M",
        "band": ",".join(settings.band),
        "freq": ",".join(f"{hz / 1e6:.10g}M" for hz in settings.freq),
        "channel": settings.channel,
        "bandwidth": settings.bandwidth and f"{settings.bandwidth / 1e6:.10g}M",
        "stream-args": settings.stream_args,
        "gain": suggested or (settings.gain is not None and in_use),
    }
    words = [word for key, value in flags.items() if value for word in (f"--{key}", str(value))]
    return replace(
        trial,
        gain=in_use,
        suggested_gain=suggested,
        command=shlex.join(["rotorwave", "watch", source.name, *words]),
        problems=tuple(problems),
    )


def _gain_change_db(trial: Trial) -> float | None:
    codes = {problem.code for problem in trial.problems}
    if trial.level_dbfs is None or "bad-samples" in codes:
        return None
    change_db = round(_GOOD_LEVEL_DBFS - trial.level_dbfs)
    if "saturated" in codes:
        return min(change_db, -_LEAST_CHANGE_DB)
    return max(change_db, _LEAST_CHANGE_DB) if "gain-too-low" in codes else None
