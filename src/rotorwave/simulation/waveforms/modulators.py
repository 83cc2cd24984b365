"""The modulator for each kind of waveform in the link table."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rotorwave.dsp.types import Samples
from rotorwave.links import schema
from rotorwave.simulation.waveforms import keying, ofdm, sweeps, video
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock


class Modulator(NamedTuple):
    """``span`` is the width, in bandwidths, that holds the waveform and its skirts."""

    modulate: Callable[[Any, SampleClock, Message], Samples]
    span: float


MODULATORS: dict[type, Modulator] = {
    schema.Ofdm: Modulator(ofdm.modulate_ofdm, span=1.25),
    schema.WifiOfdm: Modulator(ofdm.modulate_wifi_ofdm, span=1.4),
    schema.WifiDsss: Modulator(keying.modulate_wifi_dsss, span=1.6),
    schema.Fsk: Modulator(keying.modulate_fsk, span=5.0),
    schema.Lora: Modulator(sweeps.modulate_lora, span=3.0),
    schema.SweptTone: Modulator(sweeps.modulate_swept_tone, span=2.0),
    schema.FmVideo: Modulator(video.modulate_fm_video, span=3.0),
}
