"""Running the detector, and comparing what it finds with what was sent."""

import rotorwave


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
