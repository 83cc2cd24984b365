"""Tracks for links whose waveform others share: their bursts must also keep the right time."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from rotorwave.core.units import format_duration, format_rounded
from rotorwave.detection import timing
from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.signatures import SHOWN, Signature
from rotorwave.detection.tracks import Track
from rotorwave.dsp.types import Doubles
from rotorwave.links import schema

# Surprise needed of the timing: with a chirp, with a symbol clock that no everyday signal has,
# and with nothing else to go on.
_WITH_CHIRP, _WITH_CLOCK, _TIMING_ALONE = 2.0, 9.0, 20.0
# A grid of channels makes up for some of the last, but never for more than this leaves.
_WITH_GRID = 14.0
# Being free to choose a length and a strength is worth this much surprise.
_NARROWING_TOLL, _ALIKE_DB = 2.0, 3.0
# A symbol clock that is too faint in each burst still counts if it averages this.
_FAINT_CLOCK = 4.0
_MIN_GRID_AGREEMENT = 0.6
# A clock that is plain to see asks for looks until it has this many recent ones.
_LOOKS_WANTED = 3
# Of the hops that should fall in the band, this share must have been seen.
_MIN_FILL = 0.15
# Of the bursts with one length and strength. It leaves room for a second handset.
_MIN_ON_TIME = 0.4
# How often the clock is fitted: while there is hope of confirming it, and otherwise.
_HOPEFUL_REFIT_S, _REFIT_S = 0.1, 0.3


def _grid_surprise(centers_hz: Doubles, visits: Doubles, spacing_hz: float) -> float:
    """Of so many channels keeping to a grid. Everyday hoppers keep to whole megahertz."""
    if not spacing_hz or timing.agreement(centers_hz, 1e6) > 0.7:
        return 0.0
    return len(visits) * timing.agreement(centers_hz, spacing_hz) ** 2


class ClockTrack(Track):
    def __init__(self, signature: Signature, table: Sequence[Signature]) -> None:
        super().__init__(signature, table)
        mode = signature.mode
        assert isinstance(mode.timing, schema.Frames)
        self._period_s = mode.timing.period_s
        self._dwell = mode.timing.slots_per_hop
        starts_s = [slot.start_s for slot in signature.slots]
        self._offsets_s = tuple(slot.start_s for slot in signature.slots if not slot.reply)
        even_s = np.linspace(0, self._period_s, len(starts_s), endpoint=False)
        if len(self._offsets_s) > 1 and np.allclose(starts_s, even_s):
            self._period_s, self._offsets_s = self._period_s / len(starts_s), (0.0,)
        span_hz = np.ptp(mode.bands[0].centers_hz) if signature.hops else 0
        self._share_in_view = min(1.0, 0.8 * signature.grid.sample_rate_hz / max(span_hz, 1))
        self._channels_in_view = self._share_in_view * (
            mode.hopping.used or len(mode.bands[0].centers_hz)
        )
        self._lattice: timing.Lattice | None = None
        self._requests = 0
        self._tolerance_s = self._due_s = self._center_hz = 0.0

    def _counts(self, burst: Burst) -> bool:
        if burst.start_hidden or burst.steady:
            return False
        signature, duration_s = self.signature, burst.duration_s
        return any(abs(duration_s - s) <= signature.slack_s(s) for s in signature.lengths_s)

    def asks_for(self, burst: Burst) -> bool:
        wanted = self._requests > 0 and self._counts(burst) and self._on_lattice(burst.start_s)
        self._requests -= wanted
        return wanted

    def _is_due(self, now_s: float) -> bool:
        return now_s >= self._due_s

    def _weigh(self, now_s: float) -> None:
        bursts = [burst for burst in self._bursts if not self.contradicted(burst)]
        self.support, self._requests, self._due_s = 0.0, 0, now_s + _HOPEFUL_REFIT_S
        if len(bursts) < 2:
            return
        # A weak, narrow burst's start is known only to the time that it takes to notice it.
        snr = statistics.median(burst.snr for burst in bursts)
        blur_s = 3 * (1 + 1 / snr) ** 2 / self.signature.mode.bandwidth_hz
        self._tolerance_s = max(self.signature.grid.column_s, 40e-6, min(blur_s, 200e-6))
        lattice, members = self._fit(bursts)
        hopeful = _WITH_CHIRP <= lattice.surprise < _TIMING_ALONE
        for alike in self._narrowed(bursts, members) if hopeful else ():
            if 2 <= len(alike) < 0.8 * len(bursts):
                closer, chosen = self._fit(alike)
                if (surprise := closer.surprise - _NARROWING_TOLL) > lattice.surprise:
                    lattice, members = closer._replace(surprise=surprise), chosen
        self._lattice = lattice
        if lattice.surprise >= _WITH_CLOCK:
            # The newer half only, so that looks are renewed before the old ones are forgotten.
            since_s = statistics.median(burst.start_s for burst in members)
            seen = (b for b in self._bursts if b.findings and b.start_s >= since_s)
            self._requests = _LOOKS_WANTED - sum(self._on_lattice(b.start_s) for b in seen)
        if lattice.surprise >= _WITH_CHIRP:
            self.support = lattice.surprise / self._needed(members, lattice, now_s)
        if self.confirmed or (not self.support and len(bursts) > 12 and self._requests <= 0):
            self._due_s = now_s + _REFIT_S

    def _narrowed(self, bursts: list[Burst], members: list[Burst]) -> list[list[Burst]]:
        """One transmitter's bursts have one length and, unless they fade, one strength."""
        length_s = statistics.median_low(burst.duration_s for burst in members)
        snr_db = statistics.median(burst.snr_db for burst in members)
        alike = [b for b in bursts if abs(b.duration_s - length_s) < 1.5 * self._tolerance_s]
        return [alike, [burst for burst in alike if abs(burst.snr_db - snr_db) < _ALIKE_DB]]

    def _fit(self, bursts: list[Burst]) -> tuple[timing.Lattice, list[Burst]]:
        lattice = timing.fit_lattice(
            np.array([burst.start_s for burst in bursts]),
            period_s=self._period_s,
            offsets_s=self._offsets_s,
            tolerance_s=self._tolerance_s,
        )
        return lattice, [bursts[index] for index in lattice.members]

    def _needed(self, members: list[Burst], lattice: timing.Lattice, now_s: float) -> float:
        """The surprise that these bursts need, which is infinite if they are surely another's."""
        scores = [burst.score(self.test) for burst in members if burst.findings]
        shown = sum(score >= SHOWN for score in scores) >= 2 or (
            len(scores) >= 5 and statistics.median(scores) >= _FAINT_CLOCK
        )
        centers_hz = np.array([burst.center_hz for burst in members])
        visits = timing.visits(centers_hz, apart_hz=0.4 * self.signature.mode.bandwidth_hz)
        chirps = isinstance(self.signature.mode.waveform, schema.Lora)
        if not self._hops_enough(visits, members, now_s, briefly=chirps and shown):
            return math.inf
        spacing_hz = self._grid_spacing_hz(members)
        if shown and self.distinctive:
            needed = _WITH_CHIRP if chirps else _WITH_CLOCK
        elif spacing_hz is None or self._is_another_transmitter(members, lattice, shown=shown):
            return math.inf
        else:
            needed = max(_TIMING_ALONE - _grid_surprise(centers_hz, visits, spacing_hz), _WITH_GRID)

        self.members = members
        self._center_hz = statistics.median(centers_hz.tolist())
        self._describe_waveform(members, least=_FAINT_CLOCK if shown else math.inf)
        period = format_duration(float(f"{lattice.period_s:.4g}"))
        self.pattern = f"{len(members)} bursts on a {period} clock"
        if self.signature.hops and len(visits) > 1:
            self.pattern += f", over {len(visits)} channels"
            if spacing_hz:
                self.pattern += f" of a {format_rounded(spacing_hz, digits=4)} grid"
        return needed

    def _hops_enough(
        self, visits: Doubles, members: list[Burst], now_s: float, *, briefly: bool
    ) -> bool:
        """Toys, mice and sensors keep a clock too, but stay on one channel.

        With ``briefly`` one hop will do, once the transmitter is seen to have left.
        """
        if not self.signature.hops:
            return True
        frames = (now_s - members[-1].start_s) / self._period_s
        if briefly and visits.max() <= self._dwell:
            stays = sum(burst.score(self.test) >= SHOWN for burst in self._bursts) > len(members)
            in_one_hop = np.ptp([b.start_s for b in members]) < self._dwell * self._period_s
            left = in_one_hop and frames > 2 * self._dwell and not stays
            if len(visits) > 1 or (left and all(burst.whole for burst in members)):
                return True
            self._changed = not stays
        # One fewer than on average, since a list of channels may be sparse just here.
        expected = min(3, int(self._channels_in_view) - 1)
        if expected < 2:
            return self._share_in_view * np.ptp([b.start_s for b in members]) * 4 > (
                (len(members) - self._dwell) * self._period_s / len(self._offsets_s)
            )
        return len(visits) >= expected and visits.max() <= 0.7 * len(members)

    def _grid_spacing_hz(self, members: list[Burst]) -> float | None:
        """That of the mode's grid of channels; 0 if it has none, and None if they are off it."""
        spacings_hz = [band.spacing_hz for band in self.signature.mode.bands if band.spacing_hz]
        if not (spacings_hz and self.signature.hops):
            return 0.0
        whole_hz = np.array([burst.center_hz for burst in members if not burst.cut] or [0.0])
        agreement, spacing_hz = max((timing.agreement(whole_hz, hz), hz) for hz in spacings_hz)
        return spacing_hz if agreement >= _MIN_GRID_AGREEMENT else None

    def _is_another_transmitter(
        self, members: list[Burst], lattice: timing.Lattice, *, shown: bool
    ) -> bool:
        """The doubts that timing alone must overcome."""
        examined = [burst for burst in members if burst.findings]
        others = sum(self._on_lattice(b.start_s) for b in self._bursts if self.contradicted(b))
        # The waveform was there to be seen, and was not.
        refuted = (
            self.signature.mode.waveform_known
            and not shown
            and sum(burst.whole and burst.snr > 30 for burst in examined) >= 3
        )
        return bool(
            refuted
            or 2 * others > len(examined)
            or len(examined) < 2
            or len(members) < _MIN_FILL * self._share_in_view * np.ptp(lattice.frames)
            or self._keeps_a_faster_clock(members)
            or not self._are_one_transmitters(members)
            or self._passes_for_bluetooth(members)
            or timing.favours_bluetooth_slots(lattice.frames, self._period_s)
            or timing.keeps_a_slower_clock(lattice.frames)
        )

    def _are_one_transmitters(self, members: list[Burst]) -> bool:
        """Whether they look alike, and most bursts that look like them keep the clock too.

        Pieces of wider bursts differ in length, and a transmitter with another clock meets this
        one with only some of its bursts. Bluetooth LE sends several in a row on one channel.
        """
        own = set(members)
        same_length, same_strength = self._narrowed(list(self._bursts), members)
        clear = sum(burst in own and not (burst.cut or burst.flanked) for burst in same_length)
        untimely = [burst for burst in same_strength if not self._on_lattice(burst.start_s)]
        in_a_row = sum(
            any(
                abs(other.start_s - burst.start_s) < 3 * burst.duration_s
                and abs(other.center_hz - burst.center_hz) < burst.width_hz / 2
                for other in untimely
            )
            for burst in members
        )
        on_time = len(untimely) <= (1 - _MIN_ON_TIME) * len(same_strength)
        return on_time and 3 * clear >= len(members) > 3 * in_a_row

    def _keeps_a_faster_clock(self, members: list[Burst]) -> bool:
        """Whether about as many like bursts fall halfway between them."""
        halfway_s = [offset_s + self._period_s / 2 for offset_s in self._offsets_s]
        alike = self._narrowed(list(self._bursts), members)[0]
        between = sum(self._on_lattice(burst.start_s, halfway_s) for burst in alike)
        return between > max(2, 0.4 * len(members))

    @staticmethod
    def _passes_for_bluetooth(members: list[Burst]) -> bool:
        """Whether Bluetooth could send the same shapes at the same times on the same channels."""
        everyday = sum(any(s.hops and not s.link.drone for s in b.fits) for b in members)
        return (
            2 * everyday > len(members)
            and timing.agreement(np.array([burst.center_hz for burst in members]), 1e6) > 0.7
            and timing.keeps_bluetooth_slots(np.array([burst.start_s for burst in members]))
        )

    def _on_lattice(self, start_s: float, offsets_s: Sequence[float] = ()) -> bool:
        assert self._lattice
        since_s, period_s = start_s - self._lattice.origin_s, self._lattice.period_s
        return any(
            abs(math.remainder(since_s - offset_s, period_s)) <= 2.5 * self._tolerance_s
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
            for sent in reversed(self._bursts)
        )
