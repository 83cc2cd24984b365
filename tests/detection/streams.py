"""The first stage alone."""

from rotorwave.detection.bursts.stream import BurstStream
from rotorwave.links import link_table
from rotorwave.recordings.sample_format import SampleFormat


def search(samples, rate_hz, *, links=(), name="cf32"):
    """Each batch's result."""
    modes = [mode for link in links for mode in link_table()[link].modes]
    stream = BurstStream(rate_hz, SampleFormat.parse(name), modes)
    results = stream.feed(samples, copy=False) + stream.pause()
    stream.close()
    return results


def bursts_in(samples, rate_hz, **options):
    return [burst for result in search(samples, rate_hz, **options) for burst in result.bursts]


def found_in(samples, rate_hz):
    """The bursts, and the sightings of DroneID and video."""
    results = search(samples, rate_hz, links=("dji-droneid", "analog-fpv"))
    return tuple([x for r in results for x in getattr(r, kind)] for kind in ("bursts", "sightings"))
