"""Learning a site from its drone-free background, through the same pipeline that will watch it."""

import math
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from scipy import special

from rotorwave.core.errors import InputError, warn
from rotorwave.core.progress import Advance
from rotorwave.core.units import format_band, format_count, format_duration
from rotorwave.detection import Detection, Emitter
from rotorwave.detection.detector import SearchedBatch
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import Link
from rotorwave.monitoring.alerts import MODEL, SLOT_S, most_votes, slot_of
from rotorwave.monitoring.events import Clear, Event, Observer, Status
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.situation import Heard
from rotorwave.monitoring.sources.source import Source
from rotorwave.pipeline.calibration import (
    STANDING_MARGIN_DB,
    Calibration,
    Site,
    StandingEmitter,
    SuspectFigures,
)
from rotorwave.pipeline.reception import floor_dbfs

if TYPE_CHECKING:
    from rotorwave.models.model import Model

CONFIDENCE = 0.95
# An emitter is standing if it is heard in this share of all tenths of a second.
_STANDING_SHARE = 0.25
# No threshold is raised past this share of the votes that a real link collects.
_HIGHEST_THRESHOLD = 0.5
_THRESHOLD_MARGIN = 1.1
# Nothing but a drone in flight sends this, so it is never learned as part of a site.
_PROOF_OF_A_DRONE = "dji-droneid"
# The other problems are about the work, and say nothing against the background.
_SIGNAL_PROBLEMS = (
    "saturated",
    "gain-too-low",
    "bad-samples",
    "out-of-band",
    "rate-too-low",
    "blinded",
)


class Thresholds(NamedTuple):
    raise_votes: dict[str, float]
    alarms: int
    supported_per_hour: float


def most_per_hour(alarms: int, duration_s: float) -> float:
    """The Poisson rate that would give so few alarms only one time in twenty."""
    return float(special.gammaincinv(alarms + 1, CONFIDENCE)) * 3600 / duration_s


def choose_thresholds(
    peaks: Sequence[tuple[float, str]], duration_s: float, *, per_hour: float, highest: float
) -> Thresholds:
    """Silence the weakest alarms, given as (peak votes, link), until the rate is supported.

    A threshold that is fitted to an alarm is as likely to be passed again as that alarm was to
    occur, so each link that gets one still counts as one alarm.
    """
    raised: dict[str, float] = {}
    for peak, link in sorted(peaks):
        left = sum(other > raised.get(name, 0) for other, name in peaks)
        if most_per_hour(left + len(raised), duration_s) <= per_hour:
            break
        if raised.get(link, 0) < peak <= highest / _THRESHOLD_MARGIN:
            raised[link] = math.ceil(100 * _THRESHOLD_MARGIN * peak) / 100
    left = sum(peak > raised.get(link, 0) for peak, link in peaks)
    return Thresholds(raised, left, most_per_hour(left + len(raised), duration_s))


@dataclass
class _Spell:
    """An emitter for as long as the sensor kept it, with the tenths of a second that it was on."""

    emitter: Emitter
    slots: int = 0
    # Detections come up to a few seconds out of order.
    recent_slots: deque[int] = field(default_factory=lambda: deque(maxlen=64))


class _Survey:
    """All that was heard at one tuning."""

    def __init__(self) -> None:
        self.duration_s = self.floor_sum_dbfs = 0.0
        self.alarms: list[tuple[Heard, str]] = []
        self._spells: dict[tuple[int, int], _Spell] = {}

    def add(self, source_number: int, found: Detection) -> None:
        if spell := self._spells.get(key := (source_number, found.emitter.id)):
            spell.emitter.add(found)
        else:
            spell = self._spells[key] = _Spell(Emitter.of(found))
        if (slot := slot_of(found)) not in spell.recent_slots:
            spell.recent_slots.appendleft(slot)
            spell.slots += 1

    @property
    def standing(self) -> tuple[StandingEmitter, ...]:
        """Spells that one entry would explain count together, as do those of several recordings."""
        slots: Counter[StandingEmitter] = Counter()
        for spell in sorted(self._spells.values(), key=lambda spell: -spell.emitter.peak_snr_db):
            emitter = spell.emitter
            typical = replace(emitter.best, emitter=emitter.identity)
            known = next((entry for entry in slots if entry.explains(typical)), None)
            slots[known or _entry_for(emitter)] += spell.slots
        least = _STANDING_SHARE * self.duration_s / SLOT_S
        return tuple(
            entry
            for entry, count in slots.most_common()
            # A suspect in a drone-free background is the site's own, however seldom it is on.
            if entry.suspect
            or (count >= max(2, least) and not (entry.link == UNKNOWN and entry.hops))
        )


def _entry_for(emitter: Emitter) -> StandingEmitter:
    return StandingEmitter(
        emitter.link,
        emitter.drone,
        emitter.latest.hops,
        round(emitter.low_hz),
        round(emitter.high_hz),
        emitter.peak_snr_db,
        SuspectFigures.of(emitter.measurements) if emitter.suspect else None,
    )


class _Surveyor(Observer):
    def __init__(self, advance: Advance) -> None:
        self.surveys: dict[tuple[float | None, float], _Survey] = defaultdict(_Survey)
        self.simulated: set[bool] = set()
        self._advance, self._number = advance, 0

    def begin(self, source: Source) -> None:
        self._source, self._number = source, self._number + 1
        self._said: set[str] = set()
        self.simulated.add(source.simulated)

    def on_batch(self, center_hz: float | None, batch: SearchedBatch) -> None:
        survey = self.surveys[center_hz, self._source.sample_rate_hz]
        duration_s = batch.stop_s - batch.start_s
        survey.duration_s += duration_s
        survey.floor_sum_dbfs += duration_s * floor_dbfs(batch)
        self._advance(duration_s)

    def on_detections(self, center_hz: float | None, detections: list[Detection]) -> None:
        for found in detections:
            if found.link == _PROOF_OF_A_DRONE:
                raise InputError(
                    f"{self._source.name}: holds a DJI drone's DroneID at {found.start_s:.1f} s, "
                    "so it is not drone-free. Leave it out, or record when nothing is flying."
                )
            self.surveys[center_hz, self._source.sample_rate_hz].add(self._number, found)

    def on_event(self, event: Event) -> None:
        source = self._source
        if isinstance(event, Clear):
            survey = self.surveys[event.emitter.center_frequency_hz, source.sample_rate_hz]
            survey.alarms.append((event.emitter, source.name))
        elif isinstance(event, Status):
            for problem in event.problems:
                relevant = source.endless or problem.code in (*_SIGNAL_PROBLEMS, "model")
                if relevant and problem.code not in self._said:
                    self._said.add(problem.code)
                    warn(f"{source.name}: {problem.message}")


def learn_calibration(
    sources: Iterable[Source],
    settings: Settings,
    links: Mapping[str, Link],
    *,
    per_hour: float,
    model: "Model | None",
    advance: Advance,
    stop: threading.Event,
) -> Calibration:
    surveyor = _Surveyor(advance)
    for source in sources:
        surveyor.begin(source)
        for _ in Sensor(source, settings, links, model=model, stop=stop).events([surveyor]):
            pass
        if stop.is_set():
            break
    if not surveyor.surveys:
        raise InputError("The background is too short to hold a burst. Record for longer.")
    marks = surveyor.simulated
    return Calibration(
        per_hour,
        settings.window_s,
        settings.clear_votes,
        model.fingerprint if model else None,
        "mixed" if len(marks) > 1 else "simulated" if True in marks else "real",
        tuple(
            _conclude(survey, center_hz, rate_hz, settings, per_hour)
            for (center_hz, rate_hz), survey in surveyor.surveys.items()
        ),
    )


def _conclude(
    survey: _Survey, center_hz: float | None, rate_hz: float, settings: Settings, per_hour: float
) -> Site:
    standing, duration_s = survey.standing, survey.duration_s
    alarms = [
        (heard, MODEL if heard.by_model else heard.link, name)
        for heard, name in survey.alarms
        if not any(_is_from(emitter, heard) for emitter in standing)
    ]
    highest = _HIGHEST_THRESHOLD * most_votes(settings.window_s)
    peaks = [(heard.peak_votes, link) for heard, link, _ in alarms]
    chosen = choose_thresholds(peaks, duration_s, per_hour=per_hour, highest=highest)
    floor = round(survey.floor_sum_dbfs / duration_s, 1)
    site = Site(center_hz, rate_hz, duration_s, floor, standing, *chosen)

    for emitter in (emitter for emitter in standing if emitter.drone):
        where = "any channel" if emitter.hops else format_band(emitter.low_hz, emitter.high_hz)
        warn(
            f"{emitter.link}, a drone link, is on the air all through the background. It will "
            f"raise no alert on {where} at an SNR up to "
            f"{emitter.strongest_snr_db + STANDING_MARGIN_DB:.0f} dB. If that was a drone, "
            "calibrate again without it."
        )
    if count := sum(bool(emitter.suspect) for emitter in standing):
        warn(
            f"The background at {site.tuning} holds {format_count(count, 'suspect')}: signals with "
            "the same measurements will not be reported. If one was a drone, calibrate again "
            "without it."
        )
    if chosen.supported_per_hour > per_hour:
        if chosen.alarms:
            heard, _, name = max(alarms, key=lambda alarm: alarm[0].peak_votes)
            cure = "Train the model on" if heard.by_model else "If a drone was near, leave out"
            warn(
                f"{name}: {heard.title} at {heard.start_s:.0f} s is too clear for any threshold to "
                f"pass over ({format_count(chosen.alarms, 'such alarm')}). {cure} this recording."
            )
        needed_s = duration_s * chosen.supported_per_hour / per_hour
        warn(
            f"{format_duration(duration_s)} of background at {site.tuning} is too short to support "
            f"{per_hour:g} false alarms an hour. It shows only that there are fewer than "
            f"{chosen.supported_per_hour:,.4g}. That rate needs {format_duration(needed_s)} "
            "with no further alarm."
        )
    return replace(site, supported_per_hour=round(chosen.supported_per_hour, 4))


def _is_from(emitter: StandingEmitter, heard: Heard) -> bool:
    middle_hz = (heard.low_hz + heard.high_hz) / 2
    return (
        not heard.by_model
        and emitter.link == heard.link
        and (emitter.hops or emitter.low_hz <= middle_hz <= emitter.high_hz)
    )
