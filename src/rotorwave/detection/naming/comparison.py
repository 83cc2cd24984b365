"""Scoring an emitter against every entry, and deciding what it is called."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rotorwave.detection.emitters.profile import Profile
from rotorwave.detection.naming import terms
from rotorwave.detection.naming.entries import Entry, entries_of
from rotorwave.detection.naming.explanation import describe_term
from rotorwave.detection.naming.suspects import suspicion
from rotorwave.detection.results import Candidate
from rotorwave.links import Link

# A score is a log-likelihood ratio, so an unlisted transmitter reaches ln(1/p) with chance p.
DRONE_SCORE, HARMLESS_SCORE = math.log(1e4), math.log(1e2)
# The best link must be this much likelier than any other.
MARGIN = math.log(10)
# Harmless transmitters are this much commoner than drones.
_HARMLESS_ODDS = math.log(10)
# An entry that is likelier than an unlisted transmitter by this much allays suspicion.
_PLAUSIBLE_SCORE = math.log(3.5)
# One burst can be anything: the piece of another, or a lone packet.
_MIN_DRONE_BURSTS = 2
_SHOWN_CANDIDATES, _LISTED_CANDIDATES, _NEAREST_ENTRIES = 2, 4, 24


class _Scored(NamedTuple):
    entry: Entry
    score: float
    values: tuple[float, ...]

    @property
    def odds(self) -> float:
        return self.score + _HARMLESS_ODDS * (not self.entry.link.drone)


@dataclass(frozen=True)
class Verdict:
    """``entry`` is the one that gives its name, and ``support`` its score over what it needed."""

    entry: Entry | None
    support: float
    suspect: bool
    reason: str
    candidates: tuple[Candidate, ...]


class Comparison:
    def __init__(self, links: Mapping[str, Link]) -> None:
        self._links = links
        self._by_width: dict[int, list[Entry]] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_of(self._links)

    def decide(self, emitter: Profile, *, so_far: Verdict | None = None) -> Verdict:
        """What it has been called ``so_far`` is kept with less, so that names do not flap."""
        ranked = self._ranked(emitter)
        candidates = tuple(_candidate(one, emitter) for one in ranked[:_LISTED_CANDIDATES])
        best, link = ranked[0], ranked[0].entry.link
        allowance = MARGIN * bool(so_far and so_far.entry and so_far.entry.link is link)
        needed = DRONE_SCORE if link.drone else HARMLESS_SCORE
        # A drone's link that could not be named anyway takes nothing from a harmless name.
        rivals = [
            one
            for one in ranked[1:]
            if link.drone or not one.entry.link.drone or one.score >= DRONE_SCORE
        ]
        whole = math.inf if emitter.measured.continuous else len(emitter.lengths_s)
        shown = emitter.vote.bursts * bool(whole) + (whole > _MIN_DRONE_BURSTS)
        lead = best.odds - rivals[0].odds if rivals else math.inf
        if not (emitter.clock or emitter.vote.bursts or emitter.is_cell):
            reason = "it shows neither a modulation nor a clock, and a shape alone is no evidence"
        elif best.score < needed - allowance or terms.IMPOSSIBLE in best.values:
            reason = f"the best, {link.name}, scores {best.score:.1f} and needs {needed:.1f}"
            if best.score >= needed:
                reason = f"one figure rules out even the best, {link.name}"
        elif lead < MARGIN - allowance:
            reason = f"{link.name} leads {rivals[0].entry.link.name} by under {MARGIN:.1f}"
        elif link.drone and not emitter.clock and shown < _MIN_DRONE_BURSTS:
            reason = f"one burst is not enough for {link.name}"
        else:
            reason = f"it scores {best.score:.1f} where {needed:.1f} is needed"
            reason += f", and leads {rivals[0].entry.link.name} by {lead:.1f}" if rivals else ""
            return Verdict(best.entry, max(best.score / needed, 1), False, reason, candidates)
        still = so_far and so_far.suspect and emitter.clock and "it behaved like a drone's link"
        if (why := suspicion(emitter) or still) and (harmless := self._plausible(emitter)):
            reason, why = f"{reason}; no suspect, as it may be {harmless.link.name}", None
        return Verdict(None, 0.0, bool(why), f"{reason}; {why}" if why else reason, candidates)

    def _plausible(self, emitter: Profile) -> Entry | None:
        """A harmless entry that nothing but perhaps the stated centre speaks against."""
        in_drone_band = not emitter.frequency_hz or any(
            entry.link.drone and entry.covers(emitter.frequency_hz) for entry in self.entries
        )
        for entry in self.entries:
            if not entry.link.drone and terms.width(emitter, entry) > terms.IMPOSSIBLE:
                values = [term(emitter, entry) for term in terms.TERMS if term is not terms.band]
                values += [] if in_drone_band else [max(terms.band(emitter, entry), 0)]
                support = sum(max(value, 0) for value in values)
                if min(values) > terms.UNLIKELY and support >= _PLAUSIBLE_SCORE:
                    return entry
        return None

    def _ranked(self, emitter: Profile) -> list[_Scored]:
        """Each link's best mode, the likeliest link first."""
        best: dict[str, _Scored] = {}
        # Most entries are ruled out by a figure or two, and are scored in full only if all are.
        for limit in (1, len(terms.TERMS)):
            for entry in self._as_wide(emitter) if limit == 1 else self._nearest(emitter, best):
                scored = _score(emitter, entry, most_ruled_out=limit - 1)
                known = best.get(entry.link.name)
                if scored and not (known and known.score >= scored.score):
                    best[entry.link.name] = scored
        return sorted(best.values(), key=lambda scored: -scored.odds)

    def _as_wide(self, emitter: Profile) -> list[Entry]:
        """Few entries lie within an octave of any one width, and those never change."""
        key = round(2 * math.log2(emitter.box_width_hz + 2 * emitter.grid.bin_hz))
        if emitter.measured.truncated or emitter.is_cell:
            return self.entries
        if key not in self._by_width:
            least_hz, most_hz = 2 ** (key / 2 - 0.5) - 4 * emitter.grid.bin_hz, 2 ** (key / 2 + 0.5)
            self._by_width[key] = [
                e for e in self.entries if e.widths_hz[0] < most_hz and least_hz < e.widths_hz[1]
            ]
        return self._by_width[key]

    def _nearest(self, emitter: Profile, scored: Mapping[str, _Scored]) -> list[Entry]:
        """Enough of the entries that were ruled out to have a runner-up to show."""
        if len(scored) >= _SHOWN_CANDIDATES:
            return []
        width_hz = emitter.box_width_hz
        others = [entry for entry in self.entries if entry.link.name not in scored]
        others.sort(key=lambda entry: abs(math.log(entry.mode.bandwidth_hz / width_hz)))
        near = others[:_NEAREST_ENTRIES]
        near.sort(
            key=lambda entry: -terms.modulation(emitter, entry) - terms.length(emitter, entry)
        )
        return near[:_LISTED_CANDIDATES]


def _score(emitter: Profile, entry: Entry, *, most_ruled_out: int) -> _Scored | None:
    values = []
    for term in terms.TERMS:
        values.append(term(emitter, entry))
        most_ruled_out -= values[-1] <= terms.IMPOSSIBLE
        if most_ruled_out < 0:
            return None
    return _Scored(entry, sum(values), tuple(values))


def _candidate(scored: _Scored, emitter: Profile) -> Candidate:
    entry = scored.entry
    described = tuple(
        (describe_term(term.__name__, emitter, entry), round(value, 1))
        for term, value in zip(terms.TERMS, scored.values, strict=True)
        if abs(value) >= 0.05
    )
    link = entry.link
    return Candidate(link.name, entry.mode.name, link.drone, round(scored.score, 1), described)
