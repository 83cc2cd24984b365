"""A stream's emitters. This is the one place where detections are grouped.

A detector's id says which transmitter a burst is from. What two detectors hear of one transmitter,
at two centres, is joined here under the first id.
"""

import itertools
import weakref
from collections import OrderedDict
from dataclasses import dataclass, field, replace

from rotorwave.detection import Detection, Emitter, Sightings
from rotorwave.detection.results import UNKNOWN
from rotorwave.pipeline.detectors import Tuned
from rotorwave.pipeline.likeness import alike, same_timing, share_a_channel

# A detector that has not reported an emitter in this much listening has lost it.
_LOST_AFTER_S = 2.0
# Of the detectors' ids, so many of the most recently heard are remembered.
_MAX_TRACKS = 10_000


@dataclass
class _Track:
    """One detector's emitter, which the stream knows as ``number``."""

    number: int
    name: tuple[str, bool] | None = None
    # For the detections that differ from the rest in being muted by a calibration.
    twin: int | None = None


@dataclass
class _Hearers:
    """The detectors that have heard an emitter, each with how long it had listened by then."""

    last_heard_s: "weakref.WeakKeyDictionary[Tuned, float]" = field(
        default_factory=weakref.WeakKeyDictionary
    )
    joined: bool = False

    def leave_room_for(self, tuned: Tuned) -> bool:
        """What one detector tells apart stays apart."""
        heard_s = self.last_heard_s.get(tuned)
        return heard_s is None or (self.joined and tuned.searched_s - heard_s > _LOST_AFTER_S)


class EmitterRegister:
    def __init__(self, max_detections: int) -> None:
        self.ids = itertools.count(1)
        self.sightings = Sightings(max_detections)
        self._tracks: OrderedDict[int, _Track] = OrderedDict()
        self._hearers: dict[int, _Hearers] = {}

    def add(self, tuned: Tuned, detections: list[Detection]) -> list[Detection]:
        """The detections, each with the id that its emitter has in the stream."""
        numbered, searched_s = [], tuned.searched_s
        for found in detections:
            if (number := self._number_of(found, tuned)) != found.emitter.id:
                found = replace(found, emitter=replace(found.emitter, id=number))
            self.sightings.add((found,))
            if number not in self._hearers:
                self._hearers[number] = _Hearers()
            self._hearers[number].last_heard_s[tuned] = searched_s
            numbered.append(found)
        return numbered

    def forget(self, number: int) -> None:
        """Should it be heard again, it gets a new id."""
        self.sightings.forget(number)
        self._hearers.pop(number, None)

    def _number_of(self, found: Detection, tuned: Tuned) -> int:
        own, by_id = found.emitter.id, self.sightings.by_id
        track = self._tracks.get(own)
        if not track or track.number not in by_id:
            track = self._tracks[own] = _Track(next(self.ids) if track else own)
            if len(self._tracks) > _MAX_TRACKS:
                self._tracks.popitem(last=False)
        self._tracks.move_to_end(own)
        if track.name != (name := (found.link, found.suspect)):
            track.name = name
            self._join(track, found, tuned)
        known = by_id.get(track.number)
        # A site's own camera and a stronger one on its channel are one signal to the detector.
        if known and known.latest.standing != found.standing and (known.drone or found.drone):
            if track.twin not in by_id:
                track.twin = next(self.ids)
            assert track.twin is not None
            return track.twin
        return track.number

    def _join(self, track: _Track, found: Detection, tuned: Tuned) -> None:
        own = self.sightings.by_id.get(track.number)
        # An alert may already stand under its id.
        if own and (own.drone or self._hearers[own.id].joined):
            return
        others = [
            emitter
            for number, emitter in self.sightings.by_id.items()
            if emitter is not own
            and _could_send(emitter, found)
            and self._hearers[number].leave_room_for(tuned)
        ]
        if not others:
            return
        measured = found.emitter.measurements
        other = max(others, key=lambda e: (alike(e.measurements, measured), e.stop_s))
        self.sightings.merge(track.number, into=other.id)
        self._hearers.pop(track.number, None)
        track.number, self._hearers[other.id].joined = other.id, True


def _could_send(emitter: Emitter, found: Detection) -> bool:
    latest, measured = emitter.latest, found.emitter.measurements
    if (latest.hops, latest.standing) != (found.hops, found.standing):
        return False
    # One centre may show enough of a hopper to name it, and another only its clock.
    if (latest.drone and found.suspect) or (latest.suspect and found.drone):
        return found.hops and same_timing(emitter.measurements, measured)
    if (latest.link, latest.suspect) != (found.link, found.suspect):
        return False
    if not (found.hops or share_a_channel(emitter, found)):
        return False
    return found.link != UNKNOWN or alike(emitter.measurements, measured)
