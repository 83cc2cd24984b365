"""How well a stream is received: the problems that `scan` and `watch` have in common."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from rotorwave.core.units import format_duration, power_to_db
from rotorwave.detection import Detection
from rotorwave.detection.coverage import (
    TOO_SHORT,
    Coverage,
    coverage_of,
    describe_ranges,
    drone_bands_hz,
)
from rotorwave.detection.detector import SearchedBatch
from rotorwave.links import Link
from rotorwave.pipeline.blinding import BlindingCheck
from rotorwave.pipeline.blocks import Block, Stream
from rotorwave.pipeline.calibration import Calibration, Site, describe_tuning
from rotorwave.pipeline.detectors import MAX_CENTERS
from rotorwave.pipeline.levels import LevelMeter
from rotorwave.pipeline.problems import Problem
from rotorwave.pipeline.wrong_format import format_problem
from rotorwave.recordings.sample_format import Values

# Levels are measured over this much signal at a time.
_INTERVAL_S = 0.5
# Fewer samples, at the end of a stream, are too few to measure.
_LEAST_SAMPLES = 4096
# Bytes that slip change the level by far more than this.
_LEVEL_STEP_DB = 6.0
_FLOOR_CHANGE_DB = 10.0
# A drone's own video may fill the band. It explains that for so long after it was last heard.
_VIDEO_EXPLAINS_S = 1.0
# A recording says nothing if the receiver was deaf for this share of it.
_DEAF_SHARE = 0.5


def floor_dbfs(batch: SearchedBatch) -> float:
    """The power that noise at the floor's usual level would have over the whole band."""
    return power_to_db(float(np.sort(batch.floor, axis=None)[batch.floor.size // 2]))


class _Center:
    """The reception at one centre frequency."""

    def __init__(self, stream: Stream, center_hz: float | None, site: Site | None) -> None:
        self.level_problem: Problem | None = None
        self.floor_dbfs: float | None = None
        self.video_until_s = -math.inf
        self.samples = 0
        self.meter = LevelMeter(stream.sample_format)
        floor = 10 ** (min(site.noise_floor_dbfs, 300) / 10) if site else None
        self.blinding = BlindingCheck(stream.sample_format, floor)
        self._format, self._site = stream.sample_format, site
        self._tuning = describe_tuning(center_hz, stream.sample_rate_hz)
        self._format_problem: Problem | None = None
        self._checked_dbfs: float | None = None
        self._time_s = 0.0

    @property
    def blinded(self) -> bool:
        return bool(self.blinding.cause) and self._time_s > self.video_until_s

    def add_batch(self, batch: SearchedBatch) -> None:
        self._time_s, self.floor_dbfs = batch.stop_s, round(floor_dbfs(batch), 1)
        self.blinding.add(batch)

    def assess_levels(self, latest: Values) -> None:
        problem, level_dbfs, checked_dbfs = (
            self.meter.problem(),
            self.meter.level_dbfs,
            self._checked_dbfs,
        )
        steady = level_dbfs and checked_dbfs and abs(level_dbfs - checked_dbfs) < _LEVEL_STEP_DB
        if problem or self._format_problem or not steady:
            self._format_problem, self._checked_dbfs = (
                format_problem(latest, self._format),
                level_dbfs,
            )
        self.level_problem = self._format_problem or problem

    def floor_problems(self) -> Iterator[Problem]:
        if self.level_problem and self.level_problem.code == "bad-samples":
            return
        if self.blinded and self.blinding.sure:
            yield Problem(
                "blinded",
                f"Blinded at {self._tuning}: {self.blinding.cause}. Look for a jammer or a strong "
                "transmitter nearby. If you have raised the gain, start again.",
                deaf=True,
            )
        if (site := self._site) and self.floor_dbfs is not None:
            change_db = self.floor_dbfs - site.noise_floor_dbfs
            if abs(change_db) > _FLOOR_CHANGE_DB:
                yield Problem(
                    "floor-changed",
                    f"The noise floor at {site.tuning} is {change_db:+.0f} dB from its "
                    "calibration. Look for a changed gain, a loose antenna or interference.",
                )


class Reception:
    """`problems` are those of the moment, and `summary` those of the whole stream."""

    def __init__(
        self, stream: Stream, links: Mapping[str, Link], calibration: Calibration | None
    ) -> None:
        self.samples = 0
        # The latest that was searched.
        self.floor_dbfs: float | None = None
        self._stream, self._links, self._calibration = stream, links, calibration
        self._centers: dict[float | None, _Center] = {}
        self._levels = LevelMeter(stream.sample_format)
        self._latest: Values | None = None
        self._coverage: tuple[object, Coverage, Problem | None] | None = None
        self._worst: dict[str, Problem] = {}
        self._lasted_s: dict[tuple[str, bool], float] = defaultdict(float)

    def add_block(self, block: Block) -> None:
        center, meter = self._at(block.center_hz), LevelMeter(self._stream.sample_format)
        meter.add(block.values)
        self._levels.merge(meter)
        center.meter.merge(meter)
        center.samples += len(block.values)
        first, self.samples = not self.samples, self.samples + len(block.values)
        if first or len(block.values) >= _LEAST_SAMPLES:
            self._latest = block.values
        if center.samples >= _INTERVAL_S * self._stream.sample_rate_hz:
            self._end_interval(center)
        elif first and len(block.values) >= _LEAST_SAMPLES:
            center.assess_levels(block.values)

    def add_batch(self, center_hz: float | None, batch: SearchedBatch) -> None:
        center = self._at(center_hz)
        center.add_batch(batch)
        self.floor_dbfs = center.floor_dbfs
        self._note(center.floor_problems(), batch.stop_s - batch.start_s)

    def add_detections(self, center_hz: float | None, detections: Iterable[Detection]) -> None:
        for found in detections:
            if found.continuous and found.drone:
                self._at(center_hz).video_until_s = found.stop_s + _VIDEO_EXPLAINS_S

    def finish(self) -> None:
        for center in self._centers.values():
            if center.samples >= min(_LEAST_SAMPLES, self.samples):
                self._end_interval(center)

    def take_levels(self) -> LevelMeter:
        """Of the samples since the last call."""
        levels, self._levels = self._levels, LevelMeter(self._stream.sample_format)
        return levels

    def hears(self, center_hz: float | None) -> bool:
        """Whether silence at this centre now means that nothing is there."""
        center = self._at(center_hz)
        return not (center.blinded or (center.level_problem and center.level_problem.deaf))

    def problems(self) -> list[Problem]:
        by_code: dict[str, Problem] = {}
        for center in self._centers.values():
            for problem in filter(None, [center.level_problem, *center.floor_problems()]):
                if problem.code not in by_code or problem.deaf:
                    by_code[problem.code] = problem
        return list(by_code.values())

    def summary(self) -> list[Problem]:
        duration_s, problems = self.samples / self._stream.sample_rate_hz, []
        deaf_s = sum(lasted_s for (_, deaf), lasted_s in self._lasted_s.items() if deaf)
        for code, problem in self._worst.items():
            message, lasted_s = problem.message, self._lasted_s[code, problem.deaf]
            if lasted_s < 0.9 * duration_s:
                message += (
                    f" This holds for {format_duration(round(lasted_s, 3))} of the recording."
                )
            deaf = problem.deaf and deaf_s >= _DEAF_SHARE * duration_s
            problems.append(replace(problem, message=message, deaf=deaf))
        return problems

    def coverage(self, duration_s: float = math.inf) -> tuple[Coverage, Problem | None]:
        """What the tuning can show, with the problem if that is no drone link at all."""
        stream = self._stream
        # A flowgraph's tags may give the centres that its address did not.
        stated: list[float | None] = [hz for hz in stream.centers_hz if hz is not None]
        centers_hz = stated or [hz for hz in self._centers if hz is not None] or [None]
        key = frozenset(centers_hz), stream.bandwidth_hz, duration_s
        if not self._coverage or key != self._coverage[0]:
            coverage = coverage_of(
                self._links,
                sample_rate_hz=stream.sample_rate_hz,
                centers_hz=centers_hz,
                bandwidth_hz=stream.bandwidth_hz,
                duration_s=duration_s,
            )
            self._coverage = key, coverage, self._tuning_problem(coverage, centers_hz[0])
        return self._coverage[1:]

    def _tuning_problem(self, coverage: Coverage, center_hz: float | None) -> Problem | None:
        if coverage.any_link_in_view:
            return None
        tuning = describe_tuning(center_hz, self._stream.sample_rate_hz)
        if TOO_SHORT in coverage.blind_spots.values():
            message = "The recording is too short to show any drone link. Record for longer."
            return Problem("too-short", message, deaf=True)
        if coverage.in_a_drone_band:
            narrow = (self._stream.bandwidth_hz or math.inf) < self._stream.sample_rate_hz / 2
            cure = "Widen --bandwidth." if narrow else "Raise --rate."
            return Problem("rate-too-low", f"No drone link fits in {tuning}. {cure}", deaf=True)
        bands = describe_ranges(drone_bands_hz(self._links))
        message = f"Tuned outside the drone bands: {tuning}. Drones use {bands}."
        return Problem("out-of-band", message, deaf=True)

    def _at(self, center_hz: float | None) -> _Center:
        if not (center := self._centers.pop(center_hz, None)):
            rate_hz, calibration = self._stream.sample_rate_hz, self._calibration
            site = calibration.site(center_hz, rate_hz) if calibration else None
            center = _Center(self._stream, center_hz, site)
        self._centers[center_hz] = center
        if len(self._centers) > MAX_CENTERS:
            del self._centers[next(iter(self._centers))]
        return center

    def _end_interval(self, center: _Center) -> None:
        if self._latest is None:
            return
        center.assess_levels(self._latest)
        duration_s = center.samples / self._stream.sample_rate_hz
        self._note(filter(None, [center.level_problem]), duration_s)
        center.meter, center.samples = LevelMeter(self._stream.sample_format), 0

    def _note(self, problems: Iterable[Problem], duration_s: float) -> None:
        for problem in problems:
            self._lasted_s[problem.code, problem.deaf] += duration_s
            if problem.code not in self._worst or problem.deaf > self._worst[problem.code].deaf:
                self._worst[problem.code] = problem
