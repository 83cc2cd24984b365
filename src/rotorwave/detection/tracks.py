"""Evidence for one mode, gathered over many bursts.

A track that has enough is *confirmed*, and then claims the bursts that agree with it.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence, Set

import numpy as np

from rotorwave.core.units import format_count, format_duration, format_rounded
from rotorwave.detection import timing
from rotorwave.detection.bursts import Burst
from rotorwave.detection.signatures import SHOWN, Signature, WaveformTest
from rotorwave.links import schema

MEMORY_S = 2.5
_MAX_BURSTS = 64
_REFIT_S = 0.25

# Evidence needed from timing: with a chirp, with a symbol clock that no everyday signal has,
# and with nothing else to go on.
_WITH_CHIRP, _WITH_CLOCK, _TIMING_ALONE = 2.0, 9.0, 22.0
# A symbol clock that is too faint in each burst still counts if it averages this.
_FAINT_CLOCK = 4.0
_BLUETOOTH_SLOT_S = 625e-6
_MIN_GRID_AGREEMENT = 0.6
# Of the hops that should fall in the band, this share must have been seen.
_MIN_FILL = 0.15

# A prefix test scores about 4 on another signal. No one burst can bring enough.
_PREFIX_TOLL, _PREFIX_LIMITS, _PREFIX_NEEDED = 5.5, (-2.0, 15.0), 22.0
_SUBFRAME_S = 1e-3


class Track(ABC):
    """``support`` is the evidence over what is needed, so 1 or more confirms the track."""

    def __init__(self, signature: Signature, everyday_tests: Set[WaveformTest]) -> None:
        self.signature = signature
        self.test = signature.tests[0]
        self.distinctive = self.test not in everyday_tests
        self.support = 0.0
        self.waveform = self.pattern = ""
        self._bursts: deque[Burst] = deque(maxlen=_MAX_BURSTS)

    @property
    def confirmed(self) -> bool:
        return self.support >= 1

    def update(self, bursts: Sequence[Burst], now_s: float) -> None:
        """Take the new bursts that have this mode's shape, and forget old ones."""
        count = len(self._bursts)
        while self._bursts and self._bursts[0].stop_s < now_s - MEMORY_S:
            self._bursts.popleft()
        fresh = [burst for burst in bursts if self._counts(burst)]
        self._bursts += fresh
        if len(self._bursts) < 2:
            self.support = 0.0
        elif fresh or (self.confirmed and len(self._bursts) < count):
            self._weigh(now_s)

    def contradicted(self, burst: Burst) -> bool:
        """Whether the burst was shown to have another waveform."""
        own = burst.score(self.test)
        known = self.signature.mode.waveform_known
        return any(
            finding.score >= SHOWN
            and test != self.test
            and (finding.score > 2 * own if finding.exclusive else own < SHOWN)
            and (known or (finding.exclusive and self._is_everyday(test, burst)))
            for test, finding in burst.findings.items()
        )

    @staticmethod
    def _is_everyday(test: WaveformTest, burst: Burst) -> bool:
        return any(test in s.tests and not s.link.drone for s in burst.fits)

    def _describe_waveform(self, bursts: Sequence[Burst], *, least: float) -> None:
        best = max(bursts, key=lambda burst: burst.score(self.test))
        self.waveform = best.findings[self.test].text if best.score(self.test) >= least else ""

    @abstractmethod
    def _counts(self, burst: Burst) -> bool: ...

    @abstractmethod
    def _weigh(self, now_s: float) -> None: ...

    @abstractmethod
    def claims(self, burst: Burst) -> bool: ...


class WaveformTrack(Track):
    """For a waveform that no everyday signal has, such as OcuSync's: a few bursts must show it."""

    _centers_hz: Sequence[float] = ()

    def _counts(self, burst: Burst) -> bool:
        # Mobile networks share OcuSync's numerology, but send whole subframes.
        subframes = burst.duration_s / _SUBFRAME_S
        cellular = subframes > 1.5 and abs(subframes - round(subframes)) < 0.03
        return (
            self.distinctive
            and self.test in burst.findings
            and (burst.steady or ((burst.whole or self.signature.hops) and not cellular))
            and not self.contradicted(burst)
        )

    def _weigh(self, now_s: float) -> None:
        bursts = list(self._bursts)
        scores = np.array([burst.score(self.test) for burst in bursts])
        gains = (scores - _PREFIX_TOLL).clip(*_PREFIX_LIMITS)
        # The best unbroken run, so that another emitter's bursts before or after do not dilute it.
        total = np.append(0, gains.cumsum())
        self.support = float((total - np.minimum.accumulate(total)).max()) / _PREFIX_NEEDED
        showing = [burst for burst, gain in zip(bursts, gains, strict=True) if gain > 2]
        self._centers_hz = [burst.center_hz for burst in showing]
        self._describe_waveform(bursts, least=0)
        self.pattern = f"seen in {format_count(len(showing), 'burst')}"

    def claims(self, burst: Burst) -> bool:
        signature = self.signature
        shown = burst.score(self.test) >= SHOWN
        if signature not in burst.fits or self.contradicted(burst):
            return False
        if shown or signature.hops:
            # A strong burst that was examined in vain is another's.
            return shown or not (burst.findings and burst.snr > 5)
        reach_hz = 0.1 * signature.mode.bandwidth_hz
        return any(abs(burst.center_hz - hz) < reach_hz for hz in self._centers_hz)


class TimingTrack(Track):
    """For a waveform that others share: bursts of the right shape must also keep the right time."""

    def __init__(self, signature: Signature, everyday_tests: Set[WaveformTest]) -> None:
        super().__init__(signature, everyday_tests)
        assert isinstance(signature.mode.timing, schema.Frames)
        self._period_s = signature.mode.timing.period_s
        starts_s = [slot.start_s for slot in signature.slots]
        self._offsets_s = tuple(slot.start_s for slot in signature.slots if not slot.reply)
        even_s = np.linspace(0, self._period_s, len(starts_s), endpoint=False)
        if len(self._offsets_s) > 1 and np.allclose(starts_s, even_s):
            self._period_s, self._offsets_s = self._period_s / len(starts_s), (0.0,)
        self._lattice: timing.Lattice | None = None
        self._tolerance_s = self._fitted_s = self._center_hz = 0.0

    def _counts(self, burst: Burst) -> bool:
        signature = self.signature
        return not (burst.start_hidden or burst.steady) and any(
            abs(burst.duration_s - s) <= signature.slack_s(s) for s in signature.lengths_s
        )

    def _weigh(self, now_s: float) -> None:
        if self.confirmed and now_s < self._fitted_s + _REFIT_S:
            return
        bursts = [burst for burst in self._bursts if not self.contradicted(burst)]
        self.support, self._fitted_s = 0.0, now_s
        if len(bursts) < 2:
            return
        # A weak, narrow burst's start is known only to the time that it takes to notice it.
        snr = float(np.median([burst.snr for burst in bursts]))
        blur_s = 12 * (1 + 1 / snr) ** 2 / self.signature.mode.bandwidth_hz / 4
        self._tolerance_s = max(self.signature.grid.column_s, 40e-6, min(blur_s, 200e-6))
        self._lattice = lattice = timing.fit_lattice(
            np.array([burst.start_s for burst in bursts]),
            period_s=self._period_s,
            offsets_s=self._offsets_s,
            tolerance_s=self._tolerance_s,
        )
        if lattice.surprise >= _WITH_CHIRP:
            members = [bursts[index] for index in lattice.members]
            self.support = lattice.surprise / self._needed(members, lattice)

    def _needed(self, members: list[Burst], lattice: timing.Lattice) -> float:
        """The surprise that these bursts need, which is infinite if they are surely another's."""
        signature, mode = self.signature, self.signature.mode
        scores = [burst.score(self.test) for burst in members if burst.findings]
        shown = sum(score >= SHOWN for score in scores) >= 2 or (
            len(scores) >= 5 and float(np.median(scores)) >= _FAINT_CLOCK
        )
        verified = shown and self.distinctive
        self._describe_waveform(members, least=_FAINT_CLOCK if shown else math.inf)
        centers_hz = np.array([burst.center_hz for burst in members])
        self._center_hz = float(np.median(centers_hz))
        channels_hz = timing.distinct_channels(centers_hz, apart_hz=0.4 * mode.bandwidth_hz)
        spacings_hz = [band.spacing_hz for band in mode.bands if band.spacing_hz]
        whole_hz = np.array([burst.center_hz for burst in members if not burst.cut] or [0.0])
        agreement, spacing_hz = max(
            ((timing.grid_agreement(whole_hz, hz), hz) for hz in spacings_hz), default=(1.0, 0.0)
        )
        on_grid = agreement >= _MIN_GRID_AGREEMENT or not signature.hops
        period = format_duration(float(f"{lattice.period_s:.4g}"))
        self.pattern = f"{len(members)} bursts on a {period} clock"
        if signature.hops and len(channels_hz) > 1:
            self.pattern += f", over {len(channels_hz)} channels"
            if on_grid and spacing_hz:
                self.pattern += f" of a {format_rounded(spacing_hz, digits=4)} grid"

        if verified and isinstance(mode.waveform, schema.Lora):
            return _WITH_CHIRP
        if signature.hops and len(channels_hz) < min(3, self._channels_in_view):
            return math.inf
        if verified:
            return _WITH_CLOCK
        others = sum(self._on_lattice(b.start_s) for b in self._bursts if self.contradicted(b))
        # The waveform was there to be seen, and was not.
        refuted = (
            mode.waveform_known
            and not shown
            and sum(bool(b.findings) and b.whole and b.snr > 30 for b in members) >= 3
        )
        if (
            not on_grid
            or refuted
            or 2 * others > len(scores)
            or len(scores) < 2
            or self._passes_for_bluetooth(members)
            or timing.keeps_a_slower_clock(lattice.frames)
            or len(members) < _MIN_FILL * self._share_in_view * np.ptp(lattice.frames)
        ):
            return math.inf
        return _TIMING_ALONE

    def _passes_for_bluetooth(self, members: list[Burst]) -> bool:
        """Whether Bluetooth could send the same shapes at the same times on the same channels."""
        slots = self._period_s / _BLUETOOTH_SLOT_S
        if abs(slots / round(slots) - 1) > 2 * timing.PERIOD_TOLERANCE if slots > 0.5 else True:
            return False
        everyday = [any(s.hops and not s.link.drone for s in b.fits) for b in members]
        centers_hz = np.array([burst.center_hz for burst in members])
        return 2 * sum(everyday) > len(members) and timing.grid_agreement(centers_hz, 1e6) > 0.8

    @property
    def _channels_in_view(self) -> int:
        band, rate_hz = self.signature.mode.bands[0], self.signature.grid.sample_rate_hz
        used = self.signature.mode.hopping.used or len(band.centers_hz)
        # One fewer than on average, since a list of channels may be sparse just here.
        return max(1, int(used * self._share_in_view) - 1) if rate_hz else used

    @property
    def _share_in_view(self) -> float:
        span_hz = np.ptp(self.signature.mode.bands[0].centers_hz) if self.signature.hops else 0
        return min(1.0, 0.8 * self.signature.grid.sample_rate_hz / max(span_hz, 1))

    def _on_lattice(self, start_s: float, offsets_s: Sequence[float] | None = None) -> bool:
        assert self._lattice
        period_s = self._lattice.period_s
        return any(
            abs(math.remainder(start_s - self._lattice.origin_s - offset_s, period_s))
            <= 2.5 * self._tolerance_s
            for offset_s in offsets_s or self._offsets_s
        )

    def claims(self, burst: Burst) -> bool:
        signature = self.signature
        if burst.steady or not signature.fits_width(burst) or self.contradicted(burst):
            return False
        if not signature.hops and abs(burst.center_hz - self._center_hz) > burst.width_hz / 2:
            return False
        for slot in signature.slots:
            for length_s in slot.durations_s:
                excess_s = burst.duration_s - length_s
                fits = abs(excess_s) <= signature.slack_s(length_s)
                if slot.reply and fits and self._answers(burst):
                    return True
                if (fits or (excess_s < 0 and not burst.whole)) and (
                    self._on_lattice(burst.start_s, [slot.start_s])
                    or self._on_lattice(burst.stop_s - length_s, [slot.start_s])
                ):
                    return True
        return False

    def _answers(self, burst: Burst) -> bool:
        """Whether it follows a burst of this track on that burst's channel, as telemetry does."""
        return any(
            0 < burst.start_s - sent.start_s < self._period_s
            and abs(burst.center_hz - sent.center_hz) < sent.width_hz
            for sent in self._bursts
        )


def track_for(signature: Signature, everyday_tests: Set[WaveformTest]) -> Track:
    mode = signature.mode
    by_waveform = isinstance(mode.waveform, schema.Ofdm) and mode.waveform_known
    steady_clock = isinstance(mode.timing, schema.Frames) and not mode.timing.jitter_s
    return (TimingTrack if steady_clock and not by_waveform else WaveformTrack)(
        signature, everyday_tests
    )
