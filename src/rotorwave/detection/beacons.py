"""Finding DroneID, which one burst is enough for, and so may not wait for a closer look."""

from collections.abc import Sequence

import numpy as np

from rotorwave.detection.bursts import Burst
from rotorwave.detection.examining import Allowance
from rotorwave.detection.grid import Block, Grid, read_blocks
from rotorwave.detection.naming import Name
from rotorwave.detection.signatures import Signature
from rotorwave.detection.waveforms.references import (
    MIN_VISIBLE_SHARE,
    NEEDED_SCORE,
    Lead,
    Match,
    ReferenceSearch,
)
from rotorwave.detection.waveforms.snippet import Snippet
from rotorwave.links.schema import Ofdm

# Samples searched for a chirp regardless of their energy, at once and then per second. This covers
# all of a 20 MS/s stream; beyond it, only bursts of about the right shape are sure to be searched.
_BLIND_SAMPLES = (32e6, 20.5e6)
_LEADS_PER_BLOCK = 4
# In a spliced capture beacons follow each other so closely that one box holds several.
_SPLICED_S = 0.05


class BeaconFinder:
    """For the modes of one link that share their reference symbols and differ in length."""

    def __init__(self, signatures: Sequence[Signature], grid: Grid) -> None:
        self._signatures = sorted(signatures, key=lambda s: -self._lead_in_s(s))
        self._waveform = _waveform_of(self._signatures[0])
        self._search = ReferenceSearch(self._waveform, grid.sample_rate_hz)
        self._length_s = max(self._signatures[0].lengths_s, default=1e-3)
        self._rate_hz = grid.sample_rate_hz
        self._samples = Allowance(*_BLIND_SAMPLES)
        self._found: list[Burst] = []

    @classmethod
    def for_table(cls, signatures: Sequence[Signature], grid: Grid) -> list["BeaconFinder"]:
        groups: dict[object, list[Signature]] = {}
        for s in signatures:
            if s.has_references and grid.sample_rate_hz >= MIN_VISIBLE_SHARE * s.mode.bandwidth_hz:
                groups.setdefault((s.link.name, _waveform_of(s).reference_roots), []).append(s)
        return [cls(group, grid) for group in groups.values()]

    def may_search(self, block: Block) -> bool:
        return self._samples.take(len(block.values), time_s=block.stop / self._rate_hz)

    def search(self, block: Block) -> list[Lead]:
        """The leads that hold, and those too near the block's ends to tell. Any thread may."""
        margin = round(self._length_s * self._rate_hz)
        return [
            lead
            for lead in self._search.leads(block, most=_LEADS_PER_BLOCK)
            if not block.start + margin < lead.sample < block.stop - margin
            or self._search.verify((block,), lead)
        ]

    def find(
        self, leads: Sequence[Lead], bursts: Sequence[Burst], blocks: tuple[Block, ...]
    ) -> list[tuple[Burst, Name]]:
        """Follow up the leads of `search`, and every burst of about the shape."""
        self._found = self._found[-8:]
        found = [beacon for lead in leads for beacon in self._follow(lead, blocks)]
        for burst in filter(self._may_hold_one, bursts):
            start, stop = (round(s * self._rate_hz) for s in (burst.start_s, burst.stop_s))
            part = Block.of(start, read_blocks(blocks, start, stop))
            most = 1 + max(1, round(burst.duration_s / self._length_s))
            # Some programs save I and Q the other way round, which mirrors the spectrum.
            for mirrored in (False, True)[: 1 + self._signatures[0].fits_width(burst)]:
                if (1 - self._share_found(burst)) * burst.duration_s > self._length_s / 4:
                    for lead in self._search.leads(part, most=most, mirrored=mirrored):
                        found += self._follow(lead, blocks)
        for beacon, _ in found:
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
        width = burst.width_hz / self._signatures[0].mode.bandwidth_hz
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

    def _follow(self, lead: Lead, blocks: tuple[Block, ...]) -> list[tuple[Burst, Name]]:
        time_s = lead.sample / self._rate_hz
        if any(found.start_s < time_s < found.stop_s for found in self._found):
            return []
        if not (match := self._search.verify(blocks, lead)):
            return []
        signature = self._mode_of(match, blocks)
        start_s = match.sample / self._rate_hz - self._lead_in_s(signature)
        stop_s = start_s + max(signature.lengths_s, default=2 * self._lead_in_s(signature))
        half_hz = signature.mode.bandwidth_hz / 2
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
        return [(burst, Name(signature, sum(match.scores) / NEEDED_SCORE, evidence))]

    def _mode_of(self, match: Match, blocks: tuple[Block, ...]) -> Signature:
        """The longest mode whose first symbol is on the air."""
        symbol = round(self._search.useful_s * self._rate_hz)

        def power(start: int) -> float:
            samples = read_blocks(blocks, start, start + symbol)
            width_hz = self._search.width_hz
            return Snippet(
                samples, sample_rate_hz=self._rate_hz, center_hz=match.center_hz, width_hz=width_hz
            ).power

        halfway = power(match.sample) * (1 + match.snr / 2) / (1 + match.snr)
        for signature in self._signatures[:-1]:
            first = match.sample - round(self._lead_in_s(signature) * self._rate_hz)
            # In a weak burst one symbol's power says nothing, and the usual mode is the best guess.
            if match.snr < 0.5 or power(first) > 0.7 * halfway:
                return signature
        return self._signatures[-1]

    @staticmethod
    def _lead_in_s(signature: Signature) -> float:
        """From the start of a burst to the useful part of its first reference symbol."""
        waveform = _waveform_of(signature)
        symbol_s = 1 / waveform.subcarrier_spacing_hz + waveform.prefix_s
        first_prefix_s = max(waveform.prefix_s, waveform.long_prefix_s)
        return waveform.reference_symbols[0] * symbol_s + first_prefix_s


def _waveform_of(signature: Signature) -> Ofdm:
    assert isinstance(signature.mode.waveform, Ofdm)
    return signature.mode.waveform
