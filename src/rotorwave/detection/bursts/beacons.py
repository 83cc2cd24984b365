"""Finding DroneID, which one burst is enough for, and so may not wait for its emitter's turn."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rotorwave.detection.bursts.any_root import find_roots, has_varying_roots
from rotorwave.detection.bursts.burst import Burst, Sighting
from rotorwave.detection.bursts.edges import CONTRAST
from rotorwave.detection.bursts.grid import Batch, CellGrid, part_of, read_batches
from rotorwave.detection.bursts.zadoff_chu import (
    MIN_VISIBLE_SHARE,
    NEEDED_SCORE,
    Chirp,
    Match,
    ReferenceSearch,
    has_chirp,
)
from rotorwave.detection.token_bucket import TokenBucket
from rotorwave.dsp.types import Floats
from rotorwave.links.schema import Frames, Mode, Ofdm

# Samples searched for a chirp regardless of their energy, at once and then per second. This covers
# all of a 20 MS/s stream; beyond it, only bursts of about the right shape are sure to be searched.
_BLIND_SAMPLES = (32e6, 20.5e6)
_CHIRPS_PER_BATCH = 4
# Boxes tested for varying roots, at once and then per second: those of the very shape, and others.
_ROOT_TESTS, _SPARE_ROOT_TESTS = (100.0, 30.0), (20.0, 5.0)
# A box may hold a beacon if it has between these shares of its length.
_LEAST_LENGTH, _MOST_LENGTH = 0.3, 3.0
# In a spliced capture beacons follow each other so closely that one box holds several.
_SPLICED_S = 0.05

Batches = tuple[Batch, ...]
# What each search found in one batch, by its place among them.
Chirps = dict[int, list[Chirp]]


class Beacons:
    """The modes that their Zadoff-Chu symbols identify."""

    def __init__(self, modes: Sequence[Mode], grid: CellGrid) -> None:
        self._grid, self._rate_hz = grid, grid.sample_rate_hz
        known: dict[object, list[Mode]] = {}
        varying: dict[object, Mode] = {}
        for mode in modes:
            waveform = mode.waveform
            if (
                isinstance(waveform, Ofdm)
                and self._rate_hz >= MIN_VISIBLE_SHARE * mode.bandwidth_hz
            ):
                if has_chirp(waveform):
                    known.setdefault((mode.link, waveform.reference_roots), []).append(mode)
                elif has_varying_roots(waveform) and _length_s(mode):
                    varying.setdefault(waveform, mode)
        self._searches = [_KnownRoots(group, self._rate_hz) for group in known.values()]
        self._varying, self._root_tests = list(varying.values()), TokenBucket(*_ROOT_TESTS)
        self._spare_root_tests = TokenBucket(*_SPARE_ROOT_TESTS)
        self._blind = TokenBucket(*_BLIND_SAMPLES)
        self._found: list[Burst] = []
        self._floor: Floats = np.ones(grid.bins, np.float32)

    def may_search(self, batch: Batch) -> bool:
        return self._blind.take(len(batch.values), time_s=batch.stop / self._rate_hz)

    def search(self, batch: Batch) -> Chirps:
        """The chirps that hold, and those too near the batch's ends to tell. Any thread may."""
        return {n: search.in_batch(batch) for n, search in enumerate(self._searches)}

    def find(
        self,
        batch: Batch,
        chirps: Sequence[Chirps],
        bursts: Sequence[Burst],
        batches: Batches,
        floor: Floats,
    ) -> tuple[list[Sighting], list[Burst]]:
        """The beacons, and the bursts that are no part of one.

        ``chirps`` are what `search` found in the batch and in the one that follows.
        """
        self._floor = floor
        oldest_s = batches[0].start / self._rate_hz - _SPLICED_S
        self._found = [beacon for beacon in self._found if beacon.stop_s > oldest_s]
        found: list[Sighting] = []
        for n, search in enumerate(self._searches):
            for chirp in (chirp for some in chirps for chirp in some.get(n, ())):
                if chirp.sample < batch.stop + search.length_s * self._rate_hz:
                    found += self._follow(search, chirp, batches)
            for burst in _large(bursts, search.reference.width_hz, search.length_s):
                if self._may_hold_one(search, burst):
                    found += self._search_box(search, burst, batches)
        for mode in self._varying:
            for burst in _large(bursts, mode.bandwidth_hz, _length_s(mode)):
                found += self._test_roots(mode, burst, batches)
        return found, self._without_beacons(bursts)

    def _without_beacons(self, bursts: Sequence[Burst]) -> list[Burst]:
        if not self._found:
            return list(bursts)
        first_s = min(beacon.start_s for beacon in self._found) - self._grid.column_s
        last_s = max(beacon.stop_s for beacon in self._found) + self._grid.column_s
        return [
            burst
            for burst in bursts
            if burst.stop_s < first_s or burst.start_s > last_s or self._share_found(burst) <= 0.5
        ]

    def _share_found(self, burst: Burst) -> float:
        """How much of a box the beacons explain, with their skirts and aliases."""
        share, slack_s = 0.0, self._grid.column_s
        for beacon in self._found:
            if burst.start_s > beacon.stop_s + slack_s or burst.stop_s < beacon.start_s - slack_s:
                continue
            start_s, stop_s = beacon.start_s - slack_s, beacon.stop_s + slack_s
            outlasts = burst.start_s < start_s - slack_s or burst.stop_s > stop_s + slack_s
            same_time = max(burst.start_s - start_s, stop_s - burst.stop_s) < 3 * slack_s
            # The chirp gathers a beacon's power for a column or two.
            lasts = burst.duration_s > 3 * slack_s and not same_time
            stronger = lasts and burst.snr > CONTRAST * (1 + beacon.snr)
            if burst.width_hz < 0.3 * beacon.width_hz and (outlasts or stronger):
                continue
            skirt_hz = beacon.width_hz * (0.5 if burst.snr < beacon.snr / 10 else 0.05)
            for alias_hz in (0, -self._rate_hz, self._rate_hz)[: 3 if beacon.cut else 1]:
                low_hz, high_hz = beacon.low_hz + alias_hz, beacon.high_hz + alias_hz
                padded = Burst(start_s, stop_s, low_hz - skirt_hz, high_hz + skirt_hz, 0.0)
                share += burst.share_inside(padded)
        return share

    def _may_hold_one(self, search: "_KnownRoots", burst: Burst) -> bool:
        width, length = (
            burst.width_hz / search.reference.width_hz,
            burst.duration_s / search.length_s,
        )
        if width >= 1.4:
            return 0.8 < length < 1.15
        if length > 1 and any(
            abs(burst.start_s - found.start_s) < _SPLICED_S
            and abs(burst.center_hz - found.center_hz) < 0.1 * found.width_hz
            for found in self._found
        ):
            return True
        return 0.6 < length < 1.4 or (not burst.whole and length < _MOST_LENGTH)

    def _search_box(self, search: "_KnownRoots", burst: Burst, batches: Batches) -> list[Sighting]:
        start, stop = (round(s * self._rate_hz) for s in (burst.start_s, burst.stop_s))
        part = part_of(batches, start, stop)
        most, found = 1 + max(1, round(burst.duration_s / search.length_s)), []
        # Some programs save I and Q the other way round, which mirrors the spectrum.
        for mirrored in (False, True)[: 1 + (burst.width_hz < 1.2 * search.reference.width_hz)]:
            if (1 - self._share_found(burst)) * burst.duration_s > search.length_s / 4:
                for chirp in search.reference.chirps(part, most=most, mirrored=mirrored):
                    found += self._follow(search, chirp, batches)
        return found

    def _follow(self, search: "_KnownRoots", chirp: Chirp, batches: Batches) -> list[Sighting]:
        time_s = chirp.sample / self._rate_hz
        if any(found.start_s < time_s < found.stop_s for found in self._found):
            return []
        if not (match := search.reference.verify(batches, chirp)):
            return []
        snr_at = partial(self._snr, search.reference, match.center_hz, batches)
        mode = search.mode_of(match, snr_at)
        # Echoes and clock errors spoil a strong burst's correlation, but not its energy.
        snr = max(match.snr, snr_at(match.sample)) if match.snr > 1 else match.snr
        start_s = match.sample / self._rate_hz - _lead_in_s(mode)
        burst = self._add(mode, start_s, match.center_hz, snr, batches)
        roots = " and ".join(map(str, _waveform_of(mode).reference_roots[:2]))
        gains = " and ".join(f"{10 * np.log10(score):.0f}" for score in match.scores)
        evidence = (
            f"{_describe(mode, burst)}; Zadoff-Chu roots {roots} verified, {gains} dB above chance"
            f"{', with I and Q swapped' * chirp.mirrored}"
        )
        return [Sighting(burst, mode, sum(match.scores) / NEEDED_SCORE, evidence)]

    def _snr(
        self, search: ReferenceSearch, center_hz: float, batches: Batches, start: int
    ) -> float:
        """Of the symbol that begins at this sample, by its energy."""
        count = round(search.useful_s * self._rate_hz)
        offsets_hz = np.fft.fftfreq(count, 1 / self._rate_hz)
        inside = np.abs(offsets_hz - center_hz) < search.width_hz / 2
        bins = np.rint(offsets_hz[inside] / self._grid.bin_hz).astype(int) + self._grid.bins // 2
        spectrum = np.fft.fft(read_batches(batches, start, start + count).astype(complex))
        noise = count * float(self._floor.take(bins, mode="clip").sum(dtype=float))
        return float(np.square(np.abs(spectrum[inside])).sum()) / noise - 1 if noise else 0.0

    def _test_roots(self, mode: Mode, box: Burst, batches: Batches) -> list[Sighting]:
        width, length = box.width_hz / mode.bandwidth_hz, box.duration_s / _length_s(mode)
        exact = box.whole and 0.8 < width < 1.15 and abs(length - 1) < 0.12
        if not (
            (box.cut or box.flanked or width > 0.7)
            and width < 1.25
            and (0.75 if box.whole else 0.4) < length < 1.25
            and self._share_found(box) <= 0.5
            and (self._root_tests if exact else self._spare_root_tests).take(1, time_s=box.stop_s)
            and (found := find_roots(box, batches, _waveform_of(mode), self._rate_hz))
        ):
            return []
        inner_hz = box.low_hz if box.center_hz > 0 else box.high_hz
        center_hz = inner_hz + np.copysign(mode.bandwidth_hz / 2, box.center_hz)
        # The box's own ends are surer than the symbols' places, which differ between aircraft.
        start_s = box.start_s if box.whole and abs(length - 1) < 0.1 else found.start_s
        burst = self._add(mode, start_s, center_hz if box.cut else box.center_hz, box.snr, batches)
        roots = ", ".join(map(str, found.roots))
        evidence = f"{_describe(mode, burst)}; pairs of Zadoff-Chu symbols, of roots {roots}"
        return [Sighting(burst, mode, found.support, evidence)]

    def _add(
        self, mode: Mode, start_s: float, center_hz: float, snr: float, batches: Batches
    ) -> Burst:
        """Note a beacon, and return the part of it that was heard."""
        stop_s, half_hz = start_s + (_length_s(mode) or 2 * _lead_in_s(mode)), mode.bandwidth_hz / 2
        edge_hz, center_hz = self._rate_hz / 2, float(center_hz)
        cut = abs(center_hz) + half_hz > edge_hz
        whole = Burst(start_s, stop_s, center_hz - half_hz, center_hz + half_hz, snr, cut=cut)
        self._found.append(whole)
        return replace(
            whole,
            start_s=max(start_s, batches[0].start / self._rate_hz),
            stop_s=min(stop_s, batches[-1].stop / self._rate_hz),
            low_hz=max(whole.low_hz, -edge_hz),
            high_hz=min(whole.high_hz, edge_hz),
        )


class _KnownRoots:
    """For the modes of one link that share their reference symbols and differ in length."""

    def __init__(self, modes: Sequence[Mode], rate_hz: float) -> None:
        distinct = {_lead_in_s(mode): mode for mode in reversed(modes)}
        self._modes = [distinct[lead_in_s] for lead_in_s in sorted(distinct, reverse=True)]
        self.reference = ReferenceSearch(_waveform_of(self._modes[0]), rate_hz)
        self.length_s, self._rate_hz = _length_s(self._modes[0]) or 1e-3, rate_hz

    def in_batch(self, batch: Batch) -> list[Chirp]:
        margin = round(self.length_s * self._rate_hz)
        return [
            chirp
            for chirp in self.reference.chirps(batch, most=_CHIRPS_PER_BATCH)
            if not batch.start + margin < chirp.sample < batch.stop - margin
            or self.reference.verify((batch,), chirp)
        ]

    def mode_of(self, match: Match, snr_at: Callable[[int], float]) -> Mode:
        """The longest mode whose first symbol is on the air."""
        halfway = (1 + snr_at(match.sample)) * (1 + match.snr / 2) / (1 + match.snr)
        for mode in self._modes[:-1]:
            first = match.sample - round(_lead_in_s(mode) * self._rate_hz)
            # In a weak burst one symbol's power says nothing, and the usual mode is the best guess.
            if match.snr < 0.5 or 1 + snr_at(first) > 0.7 * halfway:
                return mode
        return self._modes[-1]


def _large(bursts: Sequence[Burst], width_hz: float, length_s: float) -> list[Burst]:
    """Those that are large enough to hold much of a beacon."""
    least_hz, least_s = MIN_VISIBLE_SHARE * width_hz, _LEAST_LENGTH * length_s
    return [b for b in bursts if b.high_hz - b.low_hz > least_hz and b.stop_s - b.start_s > least_s]


def _lead_in_s(mode: Mode) -> float:
    """From the start of a burst to the useful part of its first reference symbol."""
    waveform = _waveform_of(mode)
    symbol_s = 1 / waveform.subcarrier_spacing_hz + waveform.prefix_s
    first_prefix_s = max(waveform.prefix_s, waveform.long_prefix_s)
    return waveform.reference_symbols[0] * symbol_s + first_prefix_s


def _describe(mode: Mode, burst: Burst) -> str:
    spacing_khz = _waveform_of(mode).subcarrier_spacing_hz / 1e3
    return f"OFDM, {spacing_khz:.1f} kHz subcarriers, {burst.shape}"


def _waveform_of(mode: Mode) -> Ofdm:
    assert isinstance(mode.waveform, Ofdm)
    return mode.waveform


def _length_s(mode: Mode) -> float:
    """Of its longest burst, or 0 if the table gives none."""
    slots = mode.timing.slots if isinstance(mode.timing, Frames) else ()
    return max((length_s for slot in slots for length_s in slot.durations_s), default=0.0)
