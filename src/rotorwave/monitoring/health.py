"""How the sensor is doing, and why it may be seeing nothing."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rotorwave.core.units import format_duration, power_to_db
from rotorwave.detection.coverage import OUT_OF_BAND, blind_spots
from rotorwave.detection.detector import SearchedBatch
from rotorwave.links import Link
from rotorwave.monitoring.intake import SILENCE_S, Intake
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.calibration import Calibration, describe_tuning
from rotorwave.pipeline.detectors import MAX_CENTERS
from rotorwave.pipeline.levels import LevelMeter
from rotorwave.pipeline.problems import Problem

# A neighbour's strongest packets may clip without harm.
_MOST_CLIPPED = 0.01
# A loss is reported for this long, so that one that keeps coming back reads as one problem.
_LOSS_SHOWN_S = 10.0
_BEHIND_S = 1.0
_FLOOR_CHANGE_DB = 10.0


def floor_dbfs(look: SearchedBatch) -> float:
    """The power that noise at the floor's usual level would have over the whole band."""
    return power_to_db(float(np.median(look.floor)))


class Health:
    def __init__(
        self, intake: Intake, links: Mapping[str, Link], calibration: Calibration | None
    ) -> None:
        self.samples = 0
        self._intake, self._source = intake, intake.source
        self._links, self._calibration = links, calibration
        self._center_hz = self._source.centers_hz[0]
        self._floors_dbfs: dict[float | None, float] = {}
        self._blind_spots: tuple[object, dict[str, str]] = None, {}
        self._losses, self._lost_at_s = (0, 0), -math.inf
        self._behind_s = 0.0
        self._meter, self._worked_s, self._covered_s = (
            LevelMeter(self._source.sample_format),
            0.0,
            0.0,
        )
        self._reported = self._meter, 0.0, 0.0

    def add(self, block: Block, *, worked_s: float) -> None:
        covered_s = len(block.values) / self._source.sample_rate_hz
        self.samples += len(block.values)
        self._center_hz = block.center_hz
        self._meter.add(block.values)
        self._worked_s, self._covered_s = self._worked_s + worked_s, self._covered_s + covered_s
        self._behind_s = max(0.0, self._behind_s + worked_s - covered_s)

    def add_look(self, center_hz: float | None, look: SearchedBatch) -> None:
        self._floors_dbfs.pop(center_hz, None)
        self._floors_dbfs[center_hz] = round(floor_dbfs(look), 1)
        if len(self._floors_dbfs) > MAX_CENTERS:
            del self._floors_dbfs[next(iter(self._floors_dbfs))]

    def report(self, *, last: bool) -> dict[str, Any]:
        """A status's fields about the signal and the source. Begins a new interval."""
        intake = self._intake
        # Between two blocks the old levels still stand.
        if self._covered_s or (intake.silent_s > SILENCE_S and not last):
            self._reported = self._meter, self._worked_s, self._covered_s
        self._meter, self._worked_s, self._covered_s = (
            LevelMeter(self._source.sample_format),
            0.0,
            0.0,
        )
        meter, worked_s, covered_s = self._reported
        problems = [
            *self._source_problems(),
            meter.problem(most_clipped=_MOST_CLIPPED),
            *self._tuning_problems(),
        ]
        return {
            "samples": self.samples,
            "dropped_samples": intake.dropped_samples,
            "overflows": intake.overflows,
            "outages": intake.outages,
            "sample_rate_hz": self._source.sample_rate_hz,
            "center_frequency_hz": self._center_hz,
            "level_dbfs": meter.level_dbfs,
            "noise_floor_dbfs": next(reversed(self._floors_dbfs.values()), None),
            "clip_ratio": meter.clip_ratio,
            "load": round(worked_s / covered_s, 2) if covered_s else None,
            "backlog_s": round(intake.backlog_s, 3),
            "blind_spots": self._unseen(),
            "problems": [problem for problem in problems if problem],
        }

    def _source_problems(self) -> Iterator[Problem]:
        intake, name = self._intake, self._source.name
        if trouble := intake.trouble:
            message = f"No samples from {name}: {trouble}. Trying again. {self._source.advice}"
            yield Problem("no-samples", message.strip())
        elif intake.silent_s > SILENCE_S:
            message = f"No samples from {name} for {intake.silent_s:.0f} s. {self._source.advice}"
            yield Problem("no-samples", message.strip())
        if (losses := (intake.dropped_samples, intake.overflows)) != self._losses:
            self._losses, self._lost_at_s = losses, time.monotonic()
        if time.monotonic() < self._lost_at_s + _LOSS_SHOWN_S:
            yield Problem(
                "dropping",
                f"Not keeping up: {intake.describe_losses()} so far. "
                "Lower --rate, or free the cores.",
            )
        if self._behind_s > _BEHIND_S and not self._source.live:
            yield Problem(
                "behind",
                f"{format_duration(round(self._behind_s, 1))} behind real time. Nothing is lost "
                "here, but a radio would have to wait: for one, give --live or lower --rate.",
            )

    def _tuning_problems(self) -> Iterator[Problem]:
        rate_hz, unseen = self._source.sample_rate_hz, self._unseen()
        tuning = describe_tuning(self._center_hz, rate_hz)
        if len(unseen) == sum(link.drone and not link.looks_like for link in self._links.values()):
            if OUT_OF_BAND in unseen.values():
                advice = "Drones use 2400–2483 MHz, 5650–5925 MHz and 868 or 915 MHz."
                yield Problem("out-of-band", f"Tuned outside the drone bands: {tuning}. {advice}")
            else:
                yield Problem("rate-too-low", f"No drone link fits in {tuning}. Raise --rate.")
        for center_hz, now_dbfs in self._floors_dbfs.items():
            site = self._calibration and self._calibration.site(center_hz, rate_hz)
            if site and abs(change_db := now_dbfs - site.noise_floor_dbfs) > _FLOOR_CHANGE_DB:
                yield Problem(
                    "floor-changed",
                    f"The noise floor at {site.tuning} is {change_db:+.0f} dB from its "
                    "calibration. Look for a changed gain, a loose antenna or interference.",
                )
                return

    def _unseen(self) -> dict[str, str]:
        # A flowgraph's tags may give the centres that its address did not.
        stated: list[float | None] = [hz for hz in self._source.centers_hz if hz is not None]
        centers_hz = frozenset(stated or self._floors_dbfs or [self._center_hz])
        if centers_hz != self._blind_spots[0]:
            unseen = blind_spots(
                self._links,
                sample_rate_hz=self._source.sample_rate_hz,
                centers_hz=list(centers_hz),
                duration_s=math.inf,
            )
            self._blind_spots = centers_hz, unseen
        return self._blind_spots[1]
