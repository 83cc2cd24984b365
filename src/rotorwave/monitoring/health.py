"""How the sensor and its source are doing, beside the problems that the pipeline finds."""

import math
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from rotorwave.core.units import format_duration
from rotorwave.monitoring.intake import SILENCE_S, Intake
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.problems import Problem
from rotorwave.pipeline.reception import Reception

# A loss is reported for this long, so that one that keeps coming back reads as one problem.
_LOSS_SHOWN_S = 10.0
_BEHIND_S = 1.0
# A sensor is blinded by losing this share of so many seconds of its stream, or of at least one.
_BLINDING_LOSS, _LOSS_WINDOW_S, _LEAST_LOSS_WINDOW_S = 0.5, 10.0, 1.0


class Health:
    def __init__(self, intake: Intake, reception: Reception) -> None:
        self._intake, self._source, self._reception = intake, intake.source, reception
        self._center_hz = self._source.centers_hz[0]
        self._losses, self._lost_at_s = (0, 0), -math.inf
        # The samples that were kept and that were dropped, as counted at each recent block.
        self._counts = deque([(0, 0)])
        self._behind_s = self._worked_s = self._covered_s = 0.0
        self._reported = reception.take_levels(), 0.0, 0.0

    @property
    def overwhelmed(self) -> bool:
        return self._lost_share() > _BLINDING_LOSS

    def add(self, block: Block, *, worked_s: float) -> None:
        rate_hz, counts = self._source.sample_rate_hz, self._counts
        covered_s = len(block.values) / rate_hz
        self._center_hz = block.center_hz
        self._worked_s, self._covered_s = self._worked_s + worked_s, self._covered_s + covered_s
        self._behind_s = max(0.0, self._behind_s + worked_s - covered_s)
        counts.append(self._intake.counts)
        while sum(counts[-1]) - sum(counts[1]) > _LOSS_WINDOW_S * rate_hz:
            counts.popleft()

    def report(self, *, last: bool) -> dict[str, Any]:
        """A status's fields about the signal and the source. Begins a new interval."""
        intake, reception = self._intake, self._reception
        # Between two blocks the old levels still stand.
        if self._covered_s or (intake.silent_s > SILENCE_S and not last):
            self._reported = reception.take_levels(), self._worked_s, self._covered_s
        self._worked_s = self._covered_s = 0.0
        (meter, worked_s, covered_s), (coverage, _) = self._reported, reception.coverage()
        return {
            "samples": reception.samples,
            "dropped_samples": intake.dropped_samples,
            "overflows": intake.overflows,
            "outages": intake.outages,
            "sample_rate_hz": self._source.sample_rate_hz,
            "center_frequency_hz": self._center_hz,
            "level_dbfs": meter.level_dbfs,
            "noise_floor_dbfs": reception.floor_dbfs,
            "clip_ratio": meter.clip_ratio,
            "load": round(worked_s / covered_s, 2) if covered_s else None,
            "backlog_s": round(intake.backlog_s, 3),
            "blind_spots": coverage.blind_spots,
            "partial_coverage": coverage.partial,
        }

    def problems(self) -> Iterator[Problem]:
        intake, name, advice = self._intake, self._source.name, self._source.advice
        if trouble := intake.trouble:
            message = f"No samples from {name}: {trouble}. Trying again. {advice}"
            yield Problem("no-samples", message.strip(), deaf=True)
        elif intake.silent_s > SILENCE_S:
            message = f"No samples from {name} for {intake.silent_s:.0f} s. {advice}"
            yield Problem("no-samples", message.strip(), deaf=True)
        else:
            yield from intake.problems()
        if (losses := (intake.dropped_samples, intake.overflows)) != self._losses:
            self._losses, self._lost_at_s = losses, time.monotonic()
        cure = "Lower --rate, or free the cores."
        if time.monotonic() < self._lost_at_s + _LOSS_SHOWN_S:
            yield Problem("dropping", f"Not keeping up: {intake.describe_losses()} so far. {cure}")
        if self.overwhelmed:
            message = (
                f"Blinded by overload: {self._lost_share():.0%} of the samples are lost. {cure}"
            )
            yield Problem("blinded", message, deaf=True)
        if self._behind_s > _BEHIND_S and not self._source.live:
            yield Problem(
                "behind",
                f"{format_duration(round(self._behind_s, 1))} behind real time. Nothing is lost "
                "here, but a radio would have to wait: for one, give --live or lower --rate.",
            )

    def _lost_share(self) -> float:
        kept, lost = (
            now - then for now, then in zip(self._intake.counts, self._counts[0], strict=True)
        )
        enough = kept + lost >= _LEAST_LOSS_WINDOW_S * self._source.sample_rate_hz
        return lost / (kept + lost) if enough else 0.0
