"""Whether two emitters are of one make, figure by figure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rotorwave.dsp.types import Doubles, Mask
from rotorwave.features.emitters import MODULATIONS, EmitterTable, Figures, Status

# In nats, as all scores here. More conflict than this is another make, whatever else agrees.
MAX_CONFLICT = 3.0
# An agreement that two unrelated emitters reach about once in 150.
MIN_EVIDENCE = 5.0


class _Weight(NamedTuple):
    """``gain`` is how rarely unrelated emitters agree, and ``penalty`` how rarely twins do not."""

    gain: float
    penalty: float


_WIDTH, _MODULATION, _SYMBOL_RATE = _Weight(2, 3.5), _Weight(1, 3.5), _Weight(2.5, 2.5)
_DEVIATION, _HOPS, _CONTINUOUS = _Weight(0.5, 1), _Weight(0.3, 1.5), _Weight(0, 4)
_BURST, _OTHER_BURST, _PERIOD = _Weight(2.5, 3.5), _Weight(1, 1), _Weight(4.5, 4.5)
_SLOT_GAP, _SPACING, _DWELL = _Weight(0.5, 2.5), _Weight(1.5, 1.5), _Weight(0.3, 0.7)
_LINK = _Weight(1, 1)

# Standard deviations of the difference between two measurements: a share, and the resolution.
_WIDTH_SHARE, _WIDTH_HZ = 0.025, 50e3
# These have skirts, which stand further out of the noise the stronger they are.
_SKIRTED_WIDTH_SHARE = 0.2
_BURST_SHARE, _TIME_S = 0.012, 25e-6
_PERIOD_SHARE, _RATE_SHARE, _LINE_RATE_SHARE = 0.002, 0.008, 0.001
_DEVIATION_SHARE, _SPACING_SHARE = 0.1, 0.01
# Of figures that differ as they would if the receiver had missed part of the emitter.
_CUT_OFF_COST, _SAME_FRAME_COST, _HOPPER_MULTIPLE_COST, _MULTIPLE_COST = 3.0, 4.0, 5.0, 7.7
_OTHER_END_COST, _WIDENED_COST, _WIDENED_SHARE = 5.0, 2.5, 0.1
_NAMED = [Status.TRAFFIC, Status.DRONE]
_SHARP_EDGED = [MODULATIONS.index(kind) for kind in ("ofdm", "lora")]


@dataclass(frozen=True)
class Comparison:
    """Each of some emitters that were heard against each of some that are known.

    ``evidence`` is the log-likelihood ratio of one make against chance, and ``cost`` how far that
    falls short of identical figures. ``conflict`` sums the figures that speak against one make.
    Two that ``resemble`` each other have the same waveform, whatever their timing.
    """

    evidence: Doubles
    cost: Doubles
    conflict: Doubles
    resemble: Mask

    @property
    def agree(self) -> Mask:
        return (self.evidence >= MIN_EVIDENCE) & (self.conflict <= MAX_CONFLICT)


def compare(these: EmitterTable, those: EmitterTable) -> Comparison:
    a, b = Figures(*these.rows.T[:, :, None]), Figures(*those.rows.T[:, None, :])
    links = np.array(these.links, str)[:, None] != np.array(those.links, str)
    named = np.isin(a.status, _NAMED) & np.isin(b.status, _NAMED)
    waveform = _total(_waveform_costs(a, b))
    timing = _total([*_timing_costs(a, b), (_LINK, _differ(links, named))])
    evidence, cost, conflict = waveform + timing
    # The detector has evidence that this is harmless, which it did not find in the other.
    conflict += 2.0 * ((a.status == Status.TRAFFIC) & (b.status != Status.TRAFFIC))
    resemble = (waveform[2] < _SYMBOL_RATE.penalty) & (_width_cost(a, b) < sum(_WIDTH))
    return Comparison(evidence, cost, conflict, resemble)


def _total(terms: Iterable[tuple[_Weight, Doubles]]) -> Doubles:
    """Evidence, cost and conflict. A cost of NaN is a figure that one of the two lacks."""
    parts = []
    for (gain, penalty), unbounded in terms:
        cost = np.minimum(unbounded, gain + penalty)
        parts.append([gain - cost, cost, np.maximum(cost - gain, 0)])
    return np.nansum(parts, axis=0)


def _waveform_costs(a: Figures, b: Figures) -> Iterator[tuple[_Weight, Doubles]]:
    width = _width_cost(a, b)
    # Bursts that touch their neighbours make a link seem wider, but never narrower.
    excess = np.log(a.width_hz / b.width_hz)
    width = np.where(excess > 0, np.minimum(width, _WIDENED_COST + excess / _WIDENED_SHARE), width)
    hidden = np.where(a.width_hz < b.width_hz, a.truncated, b.truncated) > 0
    yield _WIDTH, np.where(hidden, np.minimum(width, _CUT_OFF_COST), width)
    yield (
        _MODULATION,
        _differ(a.modulation != b.modulation, np.isfinite(a.modulation + b.modulation)),
    )
    share = np.where(a.modulation == MODULATIONS.index("fm-video"), _LINE_RATE_SHARE, _RATE_SHARE)
    yield _SYMBOL_RATE, _gaussian(a.symbol_rate_hz, b.symbol_rate_hz, share)
    yield _DEVIATION, _gaussian(a.deviation_hz, b.deviation_hz, _DEVIATION_SHARE)
    yield _HOPS, _differ(a.hops != b.hops, True)
    yield _CONTINUOUS, _differ(a.continuous != b.continuous, True)


def _width_cost(a: Figures, b: Figures) -> Doubles:
    sharp = np.isin(a.modulation, _SHARP_EDGED) | np.isin(b.modulation, _SHARP_EDGED)
    share = np.where(sharp, _WIDTH_SHARE, _SKIRTED_WIDTH_SHARE)
    return _gaussian(a.width_hz, b.width_hz, share, _WIDTH_HZ)


def _timing_costs(a: Figures, b: Figures) -> Iterator[tuple[_Weight, Doubles]]:
    def lengths(one: Doubles, other: Doubles) -> Doubles:
        return _gaussian(one, other, _BURST_SHARE, _TIME_S)

    period = _gaussian(a.period_s, b.period_s, _PERIOD_SHARE)
    # Which of two lengths is the commoner is a matter of chance.
    same = lengths(a.burst_s, b.burst_s)
    swapped = lengths(a.burst_s, b.other_burst_s), lengths(a.other_burst_s, b.burst_s)
    crossed = np.fmin(*swapped) < same
    burst = np.where(crossed, np.fmin(*swapped), same)
    # A hopping link is measured by whichever end is heard better, if both fit in its period.
    ends = (a.hops * b.hops > 0) & (period < _PERIOD.gain) & (a.burst_s + b.burst_s < a.period_s)
    yield _BURST, np.where(ends, np.minimum(burst, _OTHER_END_COST), burst)
    yield (
        _OTHER_BURST,
        np.where(crossed, np.maximum(*swapped), lengths(a.other_burst_s, b.other_burst_s)),
    )

    frame = _gaussian(a.frame_s, b.frame_s, _PERIOD_SHARE) + _SAME_FRAME_COST
    # With few of a hopper's packets in view, a multiple or a divisor may pass for its period.
    multiple = np.fmin(
        _multiple(a.period_s, b.period_s, _PERIOD_SHARE),
        _multiple(a.frame_s, b.frame_s, _PERIOD_SHARE),
    )
    multiple += np.where(a.hops + b.hops > 0, _HOPPER_MULTIPLE_COST, _MULTIPLE_COST)
    yield _PERIOD, np.fmin(period, np.fmin(frame, multiple))
    gap = _gaussian(a.slot_gap_s, b.slot_gap_s, _PERIOD_SHARE, 2 * _TIME_S)
    yield _SLOT_GAP, np.where(period < _PERIOD.gain, gap, np.nan)

    # A receiver that sees few channels may take every other one for the grid.
    spacings_hz = a.channel_spacing_hz, b.channel_spacing_hz
    coarser = _multiple(*spacings_hz, _SPACING_SHARE) + _SPACING.gain
    yield _SPACING, np.fmin(_gaussian(*spacings_hz, _SPACING_SHARE), coarser)
    dwells = a.packets_per_hop, b.packets_per_hop
    yield _DWELL, _differ(np.not_equal(*dwells), np.isfinite(np.add(*dwells)))


def _gaussian(a: Doubles, b: Doubles, share: float | Doubles, resolution: float = 0) -> Doubles:
    variance = np.square(share) + resolution**2 / (a * b)
    return np.square(np.log(a / b)) / (2 * variance)


def _multiple(a: Doubles, b: Doubles, share: float) -> Doubles:
    ratio = np.maximum(a, b) / np.minimum(a, b)
    return _gaussian(ratio, np.rint(ratio), share)


def _differ(different: Mask, measured: Mask | bool) -> Doubles:
    return np.where(measured, np.where(different, np.inf, 0.0), np.nan)
