"""The modulator for each kind of waveform in the link table."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from rotorwave.dsp.types import Samples
from rotorwave.links import schema
from rotorwave.simulation.waveforms import keying, noise, ofdm, sweeps, video
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock


class Modulator(NamedTuple):
    """``span`` is the width, in bandwidths, that holds the waveform and its skirts.

    It can make any stretch of a message up to ``longest_s`` long at little cost. With
    ``any_width`` it can fill whatever width it is asked for.
    """

    modulate: Callable[[Any, SampleClock, Message], Samples]
    span: float
    longest_s: float = 0.0
    any_width: bool = False


MODULATORS: dict[type, Modulator] = {
    schema.Ofdm: Modulator(ofdm.modulate_ofdm, span=1.25, any_width=True),
    schema.WifiOfdm: Modulator(ofdm.modulate_wifi_ofdm, span=1.4),
    schema.WifiDsss: Modulator(keying.modulate_wifi_dsss, span=1.6),
    schema.Fsk: Modulator(keying.modulate_fsk, span=5.0),
    schema.Lora: Modulator(sweeps.modulate_lora, span=3.0, longest_s=60, any_width=True),
    schema.SweptTone: Modulator(sweeps.modulate_swept_tone, span=2.0),
    schema.FmVideo: Modulator(video.modulate_fm_video, span=3.0, longest_s=math.inf),
    schema.Unknown: Modulator(noise.modulate_noise, span=1.25, any_width=True),
}


def narrowed(waveform: schema.Waveform, share: float) -> schema.Waveform:
    """The waveform in a ``share`` of its width. Only OFDM has a figure that depends on that."""
    if isinstance(waveform, schema.Ofdm):
        # An odd number, since the middle one is empty.
        return replace(waveform, subcarriers=max(5, round(waveform.subcarriers * share) | 1))
    return waveform


def symbol_s(waveform: schema.Waveform, bandwidth_hz: float) -> float | None:
    match waveform:
        case schema.Ofdm() | schema.WifiOfdm():
            return 1 / waveform.subcarrier_spacing_hz + waveform.prefix_s
        case schema.Fsk():
            return 1 / waveform.symbol_rate_hz
        case schema.Lora(spreading_factor=int(factor)):
            return (1 << factor) / bandwidth_hz
        case _:
            return None
