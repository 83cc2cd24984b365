"""Learning a link from clips: choosing the emitter, and checking its entry on the same clips."""

import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_count
from rotorwave.detection import Detection, Emitter
from rotorwave.detection.naming.entries import Entry, entries_of
from rotorwave.detection.naming.new_entry import mode_from, would_claim
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import Link, link_table
from rotorwave.pipeline.likeness import alike
from rotorwave.pipeline.scan import ScanResult, scan_recording
from rotorwave.recordings.recording import Recording

_MIN_BURSTS = 5
# Another candidate within this of the strongest leaves the choice unclear.
_CLEAR_LEAD_DB = 3.0


@dataclass(frozen=True)
class LearnedLink:
    """``entry`` is the text that was added to ``path``, and ``emitter`` what it was measured on."""

    link: Link
    entry: str
    path: Path
    emitter: Emitter

    def to_json(self) -> dict[str, Any]:
        return {
            "link": self.link.name,
            "drone": self.link.drone,
            "file": str(self.path),
            "entry": self.entry,
            "emitter": self.emitter.to_json(),
        }


def learn_link(
    recordings: Sequence[Recording],
    known: Mapping[str, Link],
    *,
    name: str,
    emitter_id: int | None,
    drone: bool,
) -> tuple[Link, Emitter]:
    """The emitter comes from the first recording, under the id that a plain `scan` gives it."""
    scans = [scan_recording(recording) for recording in recordings]
    with_own = scans
    if known.keys() != link_table().keys():
        with_own = [scan_recording(recording, links=known) for recording in recordings]
    chosen = _choose(scans[0], _names(scans[0], with_own[0]), emitter_id)
    emitters = [chosen, *(_same_emitter(chosen, scan) for scan in scans[1:])]
    absolute = all(recording.center_frequency_hz is not None for recording in recordings)
    mode = mode_from(name, [emitter.measurements for emitter in emitters], absolute=absolute)
    link = Link(
        name=name,
        title=f"Drone or model handset ({name})" if drone else name,
        description=f"Learned from {format_count(len(recordings), 'recording')}",
        drone=drone,
        friendly=not drone,
        modes=(mode,),
    )
    for other in entries_of(known):
        if would_claim(Entry(link, mode), other):
            raise InputError(
                f"Emitter {chosen.id} ({chosen.measurements}) cannot be told from "
                f"{other.mode.full_name}, whose bursts its entry would claim. Nothing was written."
            )
    for scan, before, emitter in zip(scans, with_own, emitters, strict=True):
        _check(
            link, emitter, scan, before, scan_recording(scan.recording, links={**known, name: link})
        )
    return link, chosen


def _names(scan: ScanResult, other: ScanResult) -> dict[int, str]:
    """For each emitter of one scan, what another of the same samples calls most of its bursts."""
    final = {emitter.id: emitter.link for emitter in other.emitters}
    starts_s = [found.start_s for found in other.detections]
    names: dict[int, Counter[str]] = {emitter.id: Counter() for emitter in scan.emitters}
    for found in scan.detections:
        at = bisect.bisect_left(starts_s, found.start_s)
        for same in other.detections[at : bisect.bisect_right(starts_s, found.start_s)]:
            if _is_same_burst(found, same) and found.emitter.id in names:
                names[found.emitter.id][final.get(same.emitter.id, same.link)] += 1
    return {
        number: max(counts, key=counts.__getitem__, default=UNKNOWN)
        for number, counts in names.items()
    }


def _is_same_burst(one: Detection, other: Detection) -> bool:
    return (one.low_hz, one.high_hz) == (other.low_hz, other.high_hz)


def _is_usable(emitter: Emitter) -> bool:
    measured = emitter.measurements
    if measured.continuous:
        return measured.modulation is not None
    return measured.period_s is not None and emitter.count >= _MIN_BURSTS


def _choose(scan: ScanResult, names: Mapping[int, str], emitter_id: int | None) -> Emitter:
    if emitter_id is not None:
        return _asked_for(scan, names, emitter_id)
    unexplained = [emitter for emitter in scan.emitters if names[emitter.id] == UNKNOWN]
    usable = [emitter for emitter in unexplained if _is_usable(emitter)]
    if not usable:
        named = ", ".join(sorted(set(names.values()) - {UNKNOWN}))
        why = f"its emitters are already named ({named})" if named else "no signal was found in it"
        if unexplained:
            why = f"what is unexplained keeps no clock, or has under {_MIN_BURSTS} bursts"
        raise InputError(
            f"{scan.file}: has no link to learn, as {why}. "
            "Record for a few seconds, close to the transmitter and with no clipping."
        )
    # What behaves like a drone's link comes before whatever else is unexplained.
    strongest, *others = sorted(
        [emitter for emitter in usable if emitter.suspect] or usable,
        key=lambda emitter: -emitter.snr_db,
    )
    rivals = [
        other
        for other in others
        if other.snr_db > strongest.snr_db - _CLEAR_LEAD_DB and not _share_a_clock(strongest, other)
    ]
    if rivals:
        raise InputError(
            f"{scan.file}: has several unexplained emitters of about one strength. "
            f"Choose one with --emitter:{_listing([strongest, *rivals])}"
        )
    parts = [strongest, *(other for other in others if _share_a_clock(strongest, other))]
    return max(parts, key=lambda emitter: emitter.count * (emitter.measurements.burst_s or 1))


def _asked_for(scan: ScanResult, names: Mapping[int, str], emitter_id: int) -> Emitter:
    emitter = next((emitter for emitter in scan.emitters if emitter.id == emitter_id), None)
    if not emitter:
        raise InputError(
            f"{scan.file}: has no emitter {emitter_id}. It has:{_listing(scan.emitters) or ' none'}"
        )
    if names[emitter_id] != UNKNOWN:
        raise InputError(
            f"{scan.file}: emitter {emitter_id} is {names[emitter_id]}, which is already known. "
            "An entry for it would claim that link's bursts, so nothing was written."
        )
    if not _is_usable(emitter):
        raise InputError(
            f"{scan.file}: emitter {emitter_id} ({emitter.measurements}) keeps no clock, or has "
            f"under {_MIN_BURSTS} bursts. Record it for longer, and closer."
        )
    return emitter


def _share_a_clock(one: Emitter, other: Emitter) -> bool:
    """As a link's replies do, and the pieces that the band's edge cuts from it."""
    periods_s = sorted(filter(None, (one.measurements.frame_s, other.measurements.frame_s)))
    ratio = periods_s[-1] / periods_s[0] if len(periods_s) == 2 else 0.5
    return abs(ratio - round(ratio)) < 1e-4 * ratio


def _listing(emitters: Sequence[Emitter]) -> str:
    return "".join(f"\n  {e.id}: {e.link}, {e.snr_db:.0f} dB, {e.measurements}" for e in emitters)


def _same_emitter(chosen: Emitter, scan: ScanResult) -> Emitter:
    same = [
        e for e in scan.emitters if _is_usable(e) and alike(e.measurements, chosen.measurements)
    ]
    if not same:
        raise InputError(
            f"{scan.file}: does not hold the first recording's emitter ({chosen.measurements}). "
            "Leave it out."
        )
    return max(same, key=lambda emitter: emitter.count)


def _check(
    link: Link, emitter: Emitter, scan: ScanResult, before: ScanResult, after: ScanResult
) -> None:
    now = _names(before, after)
    for other in before.emitters:
        # What collisions leave of the emitter's own bursts can pass for a link with no clock.
        pieces = not other.measurements.period_s and other.count < emitter.count
        if other.link != UNKNOWN and now[other.id] == link.name and not pieces:
            raise InputError(
                f"{scan.file}: the entry for emitter {emitter.id} would also claim {other.link}, "
                "which is already known. Nothing was written."
            )
    if _names(scan, after)[emitter.id] != link.name:
        raise InputError(
            f"{scan.file}: emitter {emitter.id} ({emitter.measurements}) shows too little that "
            "sets it apart, and its own entry does not name it. Record it for longer, and closer."
        )
