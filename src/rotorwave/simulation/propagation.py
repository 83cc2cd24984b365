"""Carry a transmission into the receiver's samples.

A burst is modulated at the lowest rate that holds it, then moved to the receiver's rate in the
frequency domain. Bins outside the receiver's band are dropped, so nothing can alias, and the
transmit filter, the echoes and the receiver's filter cost one multiplication.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from rotorwave.dsp.types import Samples
from rotorwave.links.schema import Mode, Scheduled
from rotorwave.simulation.channel import ECHO_DELAYS_S
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.transmitter import Transmission, Transmitter
from rotorwave.simulation.waveforms.modulators import MODULATORS, narrowed, symbol_s
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock, phasor, smooth_step

# An endless signal is made in pieces of this length, whose ramps sum to one where they meet.
_PIECE_S = 2e-3
# A burst that is longer than this is made in pieces too, so that memory stays bounded.
_LONGEST_PIECE_S = 50e-3
# These three are in units of one over the bandwidth.
_KEYING_RAMP = 2.0
_JOINING_RAMP = 20.0
_TRANSMIT_FILTER_TAIL = 30.0
_RECEIVE_FILTER_TAIL_SAMPLES = 96
# The share of a modulator's span over which the transmit filter falls, on each side.
_TRANSMIT_TRANSITION = 0.1


@dataclass(frozen=True)
class Piece:
    """The stretch of a transmission from ``start_s`` to ``stop_s``, by the receiver's clock."""

    transmitter: Transmitter
    sent: Transmission
    start_s: float
    stop_s: float
    ramp_s: float
    first_sample: int
    sample_count: int


def split_into_pieces(
    transmitter: Transmitter, *, sample_rate_hz: float, duration_s: float
) -> Iterator[Piece]:
    """The pieces that make up all that a transmitter sends, in order of their first sample."""
    margin = _RECEIVE_FILTER_TAIL_SAMPLES + math.ceil(
        (_TRANSMIT_FILTER_TAIL / _narrowest_hz(transmitter.mode) + ECHO_DELAYS_S[1])
        * sample_rate_hz
    )
    for sent in transmitter.transmissions_before(duration_s):
        length_s = sent.stop_s - sent.start_s
        ramp = _KEYING_RAMP if length_s <= _LONGEST_PIECE_S else _JOINING_RAMP
        ramp_s = min(ramp / sent.bandwidth_hz, _PIECE_S if math.isinf(length_s) else length_s)
        edges_s: Iterator[float]
        if math.isinf(length_s):
            edges_s = (n * _PIECE_S for n in range(-1, math.ceil(duration_s / _PIECE_S) + 2))
        else:
            parts = math.ceil(length_s / _LONGEST_PIECE_S)
            edges_s = iter(np.linspace(sent.start_s, sent.stop_s, parts + 1).tolist())
        for start_s, stop_s in itertools.pairwise(edges_s):
            first_sample = math.floor(start_s * sample_rate_hz) - margin
            count = math.ceil((stop_s - start_s) * sample_rate_hz) + 2 * margin
            if first_sample + count > 0:
                yield Piece(transmitter, sent, start_s, stop_s, ramp_s, first_sample, count)


def _narrowest_hz(mode: Mode) -> float:
    if isinstance(mode.timing, Scheduled):
        return mode.timing.block_hz
    return mode.min_bandwidth_hz or mode.bandwidth_hz


def render(piece: Piece, receiver: Receiver) -> Samples:
    """The receiver's filtered samples from ``piece.first_sample`` on, on the noise's scale."""
    mode, sent = piece.transmitter.mode, piece.sent
    span_hz = MODULATORS[type(mode.waveform)].span * sent.bandwidth_hz
    size = fft.next_fast_len(piece.sample_count, real=True)
    bin_hz = receiver.sample_rate_hz / size
    own_size = fft.next_fast_len(math.ceil(span_hz / bin_hz) + 2, real=True)

    # Whole bins of the carrier's offset are a matter of indexing; the rest is mixed in.
    offset_hz = sent.center_hz - receiver.center_frequency_hz
    shift = round(offset_hz / bin_hz)
    first_s = piece.first_sample / receiver.sample_rate_hz
    grid = SampleClock(first_s=first_s - sent.start_s, rate_hz=own_size * bin_hz, count=own_size)
    baseband = _modulate(piece, grid, carrier_hz=offset_hz - shift * bin_hz)
    own_spectrum = fft.fft(baseband, norm="forward", overwrite_x=True)

    reach = int(span_hz / 2 / bin_hz)
    bins = np.arange(max(shift - reach, -(size // 2)), min(shift + reach + 1, size // 2))
    bins_hz = bins * bin_hz
    gains = sent.path.gain(bins_hz)
    gains *= smooth_step((0.5 - np.abs(bins_hz - offset_hz) / span_hz) / _TRANSMIT_TRANSITION)
    gains *= phasor([shift * bin_hz * grid.first_s])
    # The path's gain is for the whole channel, and a part of it keeps the same SNR.
    gains *= math.sqrt(sent.bandwidth_hz / mode.bandwidth_hz)
    spectrum = np.zeros(size, np.complex64)
    spectrum[bins] = own_spectrum[bins - shift] * gains
    return fft.ifft(spectrum, norm="forward", overwrite_x=True)[: piece.sample_count]


def _modulate(piece: Piece, grid: SampleClock, *, carrier_hz: float) -> Samples:
    """The piece between its ramps and silence elsewhere, on a grid of the receiver's time."""
    transmitter, sent = piece.transmitter, piece.sent
    mode, clock_ratio = transmitter.mode, transmitter.clock_ratio
    rise_s = piece.start_s - sent.start_s - piece.ramp_s / 2
    fall_s = piece.stop_s - sent.start_s + piece.ramp_s / 2
    first, stop = (math.ceil((edge_s - grid.first_s) * grid.rate_hz) for edge_s in (rise_s, fall_s))
    keyed = replace(grid, first_s=grid.first_s + first / grid.rate_hz, count=stop - first)

    rng = transmitter.payload_rng(sent)
    carrier_phase = phasor([rng.random()])
    message = Message(
        duration_s=(sent.stop_s - sent.start_s) * clock_ratio,
        bandwidth_hz=sent.bandwidth_hz,
        device_seed=transmitter.seed,
        payload_rng=rng,
    )
    own_time = replace(
        keyed, first_s=keyed.first_s * clock_ratio, rate_hz=grid.rate_hz / clock_ratio
    )
    modulator = MODULATORS[type(mode.waveform)]
    if sent.stop_s - sent.start_s > max(modulator.longest_s, _LONGEST_PIECE_S):
        # The piece is a message of its own, which keeps the symbol clock of the whole.
        step_s = symbol_s(mode.waveform, sent.bandwidth_hz) or 1 / own_time.rate_hz
        own_time = replace(own_time, first_s=own_time.first_s % step_s)
        message = replace(
            message,
            duration_s=own_time.count / own_time.rate_hz + 2 * step_s,
            payload_rng=transmitter.payload_rng(sent, abs(round(rise_s / piece.ramp_s))),
        )
    waveform = narrowed(mode.waveform, sent.bandwidth_hz / mode.bandwidth_hz)
    samples = modulator.modulate(waveform, own_time, message)

    ramp_times_s = replace(keyed, count=math.ceil(piece.ramp_s * grid.rate_hz)).times_s()
    ramp_count = len(ramp_times_s)
    samples[:ramp_count] *= smooth_step((ramp_times_s - rise_s) / piece.ramp_s)
    ramp_times_s += (keyed.count - ramp_count) / grid.rate_hz
    samples[-ramp_count:] *= smooth_step((fall_s - ramp_times_s) / piece.ramp_s)

    baseband = np.zeros(grid.count, np.complex64)
    np.multiply(
        keyed.mix(samples, frequency_hz=carrier_hz), carrier_phase, out=baseband[first:stop]
    )
    return baseband
