"""FM composite video of a camera that pans across a random landscape.

The signal never stops, so any stretch of it must be computable without the past. Panning across
a picture that wraps around leaves each line's mean as it is, and AC coupling makes each frame's
mean zero; the carrier's phase at the start of every line is therefore known in advance.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import fft

from rotorwave.dsp.types import Doubles, Floats, Mask, Samples
from rotorwave.links.schema import FmVideo
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock, interpolate, phasor

_LINE_PIXELS = 864
_PICTURE = slice(132, 844)
_COLOR_BURST = slice(72, 106)
# Levels as fractions of the range from sync tip to white.
_BLANKING = 2 / 7
_BURST_AMPLITUDE = 1 / 7
_PICTURE_CHROMA = 0.04


@dataclass(frozen=True)
class _Frame:
    """Frequency in cycles per pixel and chroma as a phase swing, both of shape (lines, pixels)."""

    frequency: Floats
    chroma: Samples
    line_start_cycles: Doubles
    shown: Mask
    pan_pixels: int


def modulate_fm_video(waveform: FmVideo, grid: SampleClock, message: Message) -> Samples:
    frame = _frame(waveform, message.device_seed)
    first_line = math.floor(grid.first_s * waveform.line_rate_hz)
    line_count = math.ceil(grid.count / grid.rate_hz * waveform.line_rate_hz) + 2
    frames, lines = np.divmod(first_line + np.arange(line_count), waveform.lines_per_frame)
    frequency, chroma = frame.frequency[lines], frame.chroma[lines]
    for number in np.unique(frames):
        picture = (frames == number) & frame.shown[lines], _PICTURE
        for plane in (frequency, chroma):
            plane[picture] = np.roll(plane[picture], number * frame.pan_pixels, axis=1)

    pixel_rate_hz = _LINE_PIXELS * waveform.line_rate_hz
    local = replace(grid, first_s=grid.first_s - first_line / waveform.line_rate_hz)
    table = np.cumsum(np.append(frame.line_start_cycles[lines[0]], frequency))
    cycles = interpolate(table, local, rate_hz=pixel_rate_hz)

    pixels = (local.times_s() * pixel_rate_hz).astype(np.int32)
    subcarriers = grid.mix(chroma.ravel().take(pixels), frequency_hz=waveform.color_carrier_hz)
    # A small phase swing of β radians makes sidebands of amplitude β/2.
    audio = np.full(grid.count, 10 ** (waveform.audio_level_db / 20) / np.pi, np.complex64)
    for carrier_hz in waveform.audio_carriers_hz:
        subcarriers += grid.mix(audio, frequency_hz=carrier_hz)
    cycles += subcarriers.real
    return phasor(cycles)


@lru_cache(maxsize=4)
def _frame(waveform: FmVideo, device_seed: int) -> _Frame:
    rng = np.random.default_rng(device_seed)
    line_count = waveform.lines_per_frame
    field_line = np.arange(line_count) % (line_count / 2)
    shown = (field_line >= waveform.blank_lines) & (field_line + 1 <= line_count / 2)
    rows = field_line[shown].astype(int)
    shape = (line_count // 2 + 1, _PICTURE.stop - _PICTURE.start)

    sky = np.linspace(0.15, -0.15, shape[0])[:, None]
    luma = (rng.uniform(0.35, 0.55) + sky + 0.24 * _texture(shape, rng)).clip(0.05, 1)
    levels = _sync_levels(waveform)
    levels[shown, _PICTURE] += (1 - _BLANKING) * luma[rows]
    color = np.zeros(levels.shape, np.complex64)
    color[field_line >= 9, _COLOR_BURST] = -_BURST_AMPLITUDE
    color[shown, _PICTURE] = _PICTURE_CHROMA * phasor(0.15 * _texture(shape, rng))[rows]

    swing_hz = 2 * waveform.deviation_hz
    frequency = (levels - levels.mean()) * swing_hz / (_LINE_PIXELS * waveform.line_rate_hz)
    line_cycles = frequency.sum(axis=1)
    return _Frame(
        frequency=frequency.astype(np.float32),
        chroma=color * (swing_hz / waveform.color_carrier_hz / (2 * np.pi)),
        line_start_cycles=np.cumsum(line_cycles) - line_cycles,
        shown=shown,
        pan_pixels=int(rng.integers(2, 12)),
    )


def _sync_levels(waveform: FmVideo) -> Doubles:
    """An interlaced black frame: line syncs, and each field's equalising and broad pulses."""
    half = _LINE_PIXELS // 2
    sync = round(waveform.sync_s * waveform.line_rate_hz * _LINE_PIXELS)
    pulse_pixels = np.tile([sync, 0], waveform.lines_per_frame)
    for field_start in (0, waveform.lines_per_frame):
        pulse_pixels[field_start : field_start + 18] = np.repeat(
            [sync // 2, half - sync, sync // 2], 6
        )
    in_pulse = np.arange(half) < pulse_pixels[:, None]
    return np.where(in_pulse, 0.0, _BLANKING).reshape(-1, _LINE_PIXELS)


def _texture(shape: tuple[int, int], rng: np.random.Generator) -> Doubles:
    """A wrap-around field of unit variance with the falling spectrum of natural scenes."""
    radius = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])) + 0.005
    field = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) / radius**1.6, shape)
    return (field - field.mean()) / field.std()
