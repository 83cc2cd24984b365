"""Running the detector, and comparing what it finds with what was sent."""

import numpy as np

import rotorwave
from airwaves.links import radios
from airwaves.newer_links import newer_radios


def detect(samples, rate_hz, **options):
    with rotorwave.Detector(rate_hz, **options) as detector:
        return detector.feed(samples) + detector.flush()


def overlap(detection, start_s, stop_s, low_hz, high_hz):
    """The area that a detection shares with a box, over the area that they cover together."""
    d = detection
    shared = max(0, min(d.stop_s, stop_s) - max(d.start_s, start_s))
    shared *= max(0, min(d.high_hz, high_hz) - max(d.low_hz, low_hz))
    areas = (d.stop_s - d.start_s) * (d.high_hz - d.low_hz), (stop_s - start_s) * (high_hz - low_hz)
    return shared / (sum(areas) - shared)


def near(measured, true, tolerance):
    return measured is not None and abs(measured / true - 1) <= tolerance


def measures(emitter, radio, *, period=0.005, burst=0.1):
    """Whether an emitter of `scan`'s JSON has the link's period and burst length."""
    return near(emitter.get("period_s"), radio.period_s, period) and near(
        emitter.get("burst_s"), radio.burst_s, burst
    )


def right_names(radio):
    """The listed links that a random one happens to equal: in waveform, clock, length and width."""
    rng = np.random.default_rng(0)
    return {
        link
        for table in (radios(rng), newer_radios(rng))
        for link, modes in table.items()
        for mode in modes
        if mode.modulation == radio.modulation
        and near(mode.period_s, radio.period_s, 0.01)
        and near(mode.burst_s, radio.burst_s, 0.15)
        and near(mode.width_hz, radio.width_hz, 0.3)
    }
