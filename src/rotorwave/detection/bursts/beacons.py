"""Finding DroneID, which one burst is enough for, and so may not wait for a closer look."""

from collections.abc import Sequence

import numpy as np

from rotorwave.detection.bursts.burst import Burst, Sighting
from rotorwave.detection.bursts.grid import Batch, CellGrid, read_batches
from rotorwave.detection.bursts.zadoff_chu import (
    MIN_VISIBLE_SHARE,
    NEEDED_SCORE,
    Lead,
    Match,
    ReferenceSearch,
    has_chirp,
)
from rotorwave.detection.token_bucket import TokenBucket
from rotorwave.detection.waveforms.snippet import Snippet
from rotorwave.links.schema import Frames, Mode, Ofdm

# Samples searched for a chirp regardless of their energy, at once and then per second. This covers
# all of a 20 MS/s stream; beyond it, only bursts of about the right shape are sure to be searched.
_BLIND_SAMPLES = (32e6, 20.5e6)
_LEADS_PER_BLOCK = 4
# In a spliced capture beacons follow each other so closely that one box holds several.
_SPLICED_S = 0.05


class BeaconFinder:
    """For the modes of one link that share their reference symbols and differ in length."""

    def __init__(self, modes: Sequence[Mode], grid: CellGrid) -> None:
        self._modes = sorted(modes, key=lambda s: -self._lead_in_s(s))
        self._waveform = _waveform_of(self._modes[0])
        self._search = ReferenceSearch(self._waveform, grid.sample_rate_hz)
        self._length_s = max(_lengths_s(self._modes[0]), default=1e-3)
        self._rate_hz = grid.sample_rate_hz
        self._samples = TokenBucket(*_BLIND_SAMPLES)
        self._found: list[Burst] = []

    @classmethod
    def for_table(cls, modes: Sequence[Mode], grid: CellGrid) -> list["BeaconFinder"]:
        groups: dict[object, list[Mode]] = {}
        for s in modes:
            if (
                isinstance(s.waveform, Ofdm)
                and has_chirp(s.waveform)
                and grid.sample_rate_hz >= MIN_VISIBLE_SHARE * s.bandwidth_hz
            ):
                groups.setdefault((s.link, _waveform_of(s).reference_roots), []).append(s)
        return [cls(group, grid) for group in groups.values()]

    def may_search(self, block: Batch) -> bool:
        return self._samples.take(len(block.values), time_s=block.stop / self._rate_hz)

    def search(self, block: Batch) -> list[Lead]:
        """The leads that hold, and those too near the block's ends to tell. Any thread may."""
        margin = round(self._length_s * self._rate_hz)
        return [
            lead
            for lead in self._search.leads(block, most=_LEADS_PER_BLOCK)
            if not block.start + margin < lead.sample < block.stop - margin
            or self._search.verify((block,), lead)
        ]

    def find(
        self, leads: Sequence[Lead], bursts: Sequence[Burst], blocks: tuple[Batch, ...]
    ) -> list[Sighting]:
        """Follow up the leads of `search`, and every burst of about the shape."""
        self._found = self._found[-8:]
        found = [beacon for lead in leads for beacon in self._follow(lead, blocks)]
        for burst in filter(self._may_hold_one, bursts):
            start, stop = (round(s * self._rate_hz) for s in (burst.start_s, burst.stop_s))
            part = Batch.of(start, read_batches(blocks, start, stop))
            most = 1 + max(1, round(burst.duration_s / self._length_s))
            # Some programs save I and Q the other way round, which mirrors the spectrum.
            for mirrored in (False, True)[: 1 + (burst.width_hz < 1.2 * self._search.width_hz)]:
                if (1 - self._share_found(burst)) * burst.duration_s > self._length_s / 4:
                    for lead in self._search.leads(part, most=most, mirrored=mirrored):
                        found += self._follow(lead, blocks)
        for beacon, *_ in found:
            # Echoes and clock errors spoil a strong burst's correlation, but not its energy.
            boxes = (burst.snr for burst in bursts if beacon.share_inside(burst) > 0.8)
            beacon.snr = max([beacon.snr, *boxes]) if beacon.snr > 3 else beacon.snr
        return found

    def covers(self, burst: Burst) -> bool:
        """Whether the burst is a beacon that was found, or a piece of one."""
        return self._share_found(burst) > 0.5

    def _share_found(self, burst: Burst) -> float:
        wide = (found for found in self._found if burst.width_hz > 0.2 * found.width_hz)
        return sum(map(burst.share_inside, wide))

    def _may_hold_one(self, burst: Burst) -> bool:
        width = burst.width_hz / self._modes[0].bandwidth_hz
        length = burst.duration_s / self._length_s
        if MIN_VISIBLE_SHARE < width < 1.4:
            if length > 1 and any(
                abs(burst.start_s - found.start_s) < _SPLICED_S
                and abs(burst.center_hz - found.center_hz) < 0.1 * found.width_hz
                for found in self._found
            ):
                return True
            return 0.6 < length < 1.4 or (not burst.whole and 0.3 < length < 3)
        return width > 1 and 0.8 < length < 1.15

    def _follow(self, lead: Lead, blocks: tuple[Batch, ...]) -> list[Sighting]:
        time_s = lead.sample / self._rate_hz
        if any(found.start_s < time_s < found.stop_s for found in self._found):
            return []
        if not (match := self._search.verify(blocks, lead)):
            return []
        mode = self._mode_of(match, blocks)
        start_s = match.sample / self._rate_hz - self._lead_in_s(mode)
        stop_s = start_s + max(_lengths_s(mode), default=2 * self._lead_in_s(mode))
        half_hz = mode.bandwidth_hz / 2
        burst = Burst(
            max(start_s, blocks[0].start / self._rate_hz),
            min(stop_s, blocks[-1].stop / self._rate_hz),
            max(match.center_hz - half_hz, -self._rate_hz / 2),
            min(match.center_hz + half_hz, self._rate_hz / 2),
            match.snr,
        )
        self._found.append(burst)
        roots = " and ".join(map(str, self._waveform.reference_roots[:2]))
        spacing_khz = self._waveform.subcarrier_spacing_hz / 1e3
        gains = " and ".join(f"{10 * np.log10(score):.0f}" for score in match.scores)
        evidence = (
            f"OFDM, {spacing_khz:.1f} kHz subcarriers, {burst.shape}; Zadoff-Chu roots {roots} "
            f"verified, {gains} dB above chance{', with I and Q swapped' * lead.mirrored}"
        )
        return [Sighting(burst, mode, sum(match.scores) / NEEDED_SCORE, evidence)]

    def _mode_of(self, match: Match, blocks: tuple[Batch, ...]) -> Mode:
        """The longest mode whose first symbol is on the air."""
        symbol = round(self._search.useful_s * self._rate_hz)

        def power(start: int) -> float:
            samples = read_batches(blocks, start, start + symbol)
            width_hz = self._search.width_hz
            return Snippet(
                samples, sample_rate_hz=self._rate_hz, center_hz=match.center_hz, width_hz=width_hz
            ).power

        halfway = power(match.sample) * (1 + match.snr / 2) / (1 + match.snr)
        for mode in self._modes[:-1]:
            first = match.sample - round(self._lead_in_s(mode) * self._rate_hz)
            # In a weak burst one symbol's power says nothing, and the usual mode is the best guess.
            if match.snr < 0.5 or power(first) > 0.7 * halfway:
                return mode
        return self._modes[-1]

    @staticmethod
    def _lead_in_s(mode: Mode) -> float:
        """From the start of a burst to the useful part of its first reference symbol."""
        waveform = _waveform_of(mode)
        symbol_s = 1 / waveform.subcarrier_spacing_hz + waveform.prefix_s
        first_prefix_s = max(waveform.prefix_s, waveform.long_prefix_s)
        return waveform.reference_symbols[0] * symbol_s + first_prefix_s


def _waveform_of(mode: Mode) -> Ofdm:
    assert isinstance(mode.waveform, Ofdm)
    return mode.waveform


def _lengths_s(mode: Mode) -> tuple[float, ...]:
    slots = mode.timing.slots if isinstance(mode.timing, Frames) else ()
    return tuple(length_s for slot in slots for length_s in slot.durations_s)
