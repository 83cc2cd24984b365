"""A first run of the detector, so that a radio does not run while its loops are compiled."""

from functools import cache

from rotorwave.detection import Detector
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.simulation import Emitter, Receiver, Scene

# Wide enough for the searches for DroneID and video, with a hopper whose timing is worked out.
_RECEIVER = Receiver(sample_rate_hz=10e6, center_frequency_hz=2444.5e6, noise_dbfs=-30)
_EMITTERS = ("dji-droneid", "expresslrs:500hz", "bluetooth")
_DURATION_S = 0.12


@cache
def warm_up(sample_format: SampleFormat) -> None:
    """The first run after installing compiles for some seconds. Later ones load what it made."""
    emitters = [Emitter(name, snr_db=15) for name in _EMITTERS]
    samples = Scene(emitters, receiver=_RECEIVER, duration_s=_DURATION_S).samples()
    # Each type of number is compiled for, and some searches work on decoded samples.
    for numbers in {sample_format, SampleFormat.parse("cf32")}:
        with Detector(
            _RECEIVER.sample_rate_hz, _RECEIVER.center_frequency_hz, sample_format=numbers
        ) as detector:
            detector.feed(samples)
            detector.flush()
