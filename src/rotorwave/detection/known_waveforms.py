"""The emitter behind a burst that was found by its known waveform, even under the noise."""

from rotorwave.detection.bursts.burst import Sighting
from rotorwave.detection.measurements import Measurements
from rotorwave.detection.naming.comparison import DRONE_SCORE
from rotorwave.detection.naming.entries import Entry
from rotorwave.detection.results import Candidate, Identity
from rotorwave.links import Link


def identify_sighting(seen: Sighting, link: Link, center_frequency_hz: float | None) -> Identity:
    """With an id of 0, for the directory to replace."""
    burst, entry = seen.burst, Entry(link, seen.mode)
    lengths_s = () if burst.steady else (burst.duration_s,)
    measured = Measurements(
        burst.width_hz,
        continuous=burst.steady,
        burst_s=next(iter(lengths_s), None),
        burst_lengths_s=lengths_s,
        duty=1.0 if burst.steady else None,
        hops=entry.hops,
        channels_hz=((center_frequency_hz or 0) + burst.center_hz,),
        modulation=entry.modulation,
        truncated=burst.cut,
    )
    score = round(seen.support * DRONE_SCORE, 1)
    candidate = Candidate(link.name, seen.mode.name, link.drone, score, ((seen.evidence, score),))
    reason = "a search for this waveform found it, and no other entry has the waveform"
    return Identity(0, measured, seen.mode.name, (candidate,), reason)
