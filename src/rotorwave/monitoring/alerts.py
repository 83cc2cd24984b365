"""From detections to one alert and one clear for each emitter, by a vote over a sliding window.

Each tenth of a second gives an emitter one vote, worth its best detection's confidence, which fades
to nothing over the window. The window runs only while the receiver can hear where the emitter was
heard, so neither a retuning, an overload nor a jammer is taken for silence.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from rotorwave.detection import Detection, Emitter
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import Link, schema
from rotorwave.monitoring.situation import Contact, Heard
from rotorwave.pipeline.aircraft import Aircraft, model_title
from rotorwave.pipeline.emitters import EmitterRegister

SLOT_S = 0.1
# The name that the model's threshold goes by, among the links'.
MODEL = "model"
# A slow link gets a window of this many periods: a narrow receiver sees one DroneID hop in five.
_PERIODS_IN_WINDOW = 20
# An emitter with no link's name has no confidence to vote with.
_UNNAMED_VOTE = 0.3
_SNR_SMOOTHING = 0.1
_REGROUP_EVERY_S = 0.25


def most_votes(window_s: float) -> float:
    """What a signal that never stops collects."""
    return window_s / SLOT_S / 2


def slot_of(found: Detection) -> int:
    return math.floor(found.start_s / SLOT_S)


@dataclass(frozen=True)
class Opinion:
    """The model's word on some samples. It counts ``weight`` times, against if not ``drone``.

    ``of_band`` says that the label is the whole band's, and not that of particular emitters.
    """

    center_hz: float | None
    span: Detection
    label: str
    probability: float
    drone: bool
    weight: float
    of_band: bool = True


class VoteWindow:
    def __init__(self, length_s: float) -> None:
        self.length_s = length_s
        self.centers_hz: set[float | None] = set()
        self._clock_s = 0.0
        self._votes: dict[float, tuple[float, float]] = {}

    @property
    def empty(self) -> bool:
        return not self._votes

    @property
    def votes(self) -> float:
        return sum(
            vote * (1 - (self._clock_s - cast_s) / self.length_s)
            for vote, cast_s in self._votes.values()
        )

    def cast(self, center_hz: float | None, slot: float, vote: float) -> None:
        self.centers_hz.add(center_hz)
        if slot not in self._votes or vote > self._votes[slot][0]:
            self._votes[slot] = vote, self._clock_s

    def listened(self, center_hz: float | None, duration_s: float) -> None:
        if center_hz in self.centers_hz:
            self._clock_s += duration_s
            oldest_s = self._clock_s - self.length_s
            self._votes = {slot: cast for slot, cast in self._votes.items() if cast[1] > oldest_s}


class _Presence:
    """One emitter, from its first detection until its window is empty.

    It is ``confirmed`` while it has the votes, and ``alerted`` if that has raised an alert.
    """

    def __init__(self, number: int, emitter: Emitter, first: Detection, window_s: float) -> None:
        self.number, self.emitter, self.window = number, emitter, VoteWindow(window_s)
        self.shown, self.snr_db = first, first.snr_db
        self.center_hz: float | None = None
        self.confirmed = self.alerted = self.friendly = self.hops = False
        self.peak_votes = 0.0
        self.held, self.hold_until_s = False, math.inf
        self.label: str | None = None

    def add(self, center_hz: float | None, found: Detection) -> None:
        # A clear is of the link that its alert named.
        renamed = (found.link, found.drone) != (self.shown.link, self.shown.drone)
        # Bursts that only resemble an examined one have nothing to say for themselves.
        telling = found.confidence >= min(self.shown.confidence, 0.75)
        if (not self.alerted and found.link == self.emitter.link) if renamed else telling:
            self.shown = found
        self.center_hz = center_hz
        self.snr_db += _SNR_SMOOTHING * (found.snr_db - self.snr_db)

    def heard(self, *, by_model: bool = False) -> Heard:
        emitter, shown = self.emitter, self.shown
        band = emitter if shown.hops else shown
        return Heard(
            id=self.number,
            link=shown.link,
            drone=shown.drone,
            alerted=self.alerted,
            standing=shown.standing,
            confidence=shown.confidence,
            votes=round(self.window.votes, 2),
            peak_votes=round(self.peak_votes, 2),
            start_s=round(emitter.start_s, 6),
            stop_s=round(emitter.stop_s, 6),
            center_frequency_hz=self.center_hz,
            low_hz=round(band.low_hz),
            high_hz=round(band.high_hz),
            snr_db=None if by_model else round(self.snr_db, 1),
            evidence=shown.evidence,
            label=self.label,
            by_model=by_model,
            suspect=emitter.suspect,
            friendly=self.friendly,
            hops=self.hops,
            measurements={} if by_model else emitter.measurements.to_json(),
        )


class Tally:
    """``raise_votes`` gives the threshold of a link, or of `MODEL`, at a centre frequency.

    An aircraft with no label waits ``hold_s`` for a model to know it as friendly, and a friendly
    one stays so for that long after the model last did.
    """

    def __init__(
        self,
        links: Mapping[str, Link],
        register: EmitterRegister,
        group: Callable[[Collection[Emitter]], list[Aircraft]],
        *,
        window_s: float,
        raise_votes: Callable[[str, float | None], float],
        clear_votes: float,
        hold_s: float = 0.0,
    ) -> None:
        self._hold_s, self._listened_s = hold_s, 0.0
        self._register, self._group = register, group
        self._window_s, self._raise_votes, self._clear_votes = window_s, raise_votes, clear_votes
        self._windows_s = {
            name: max(window_s, _PERIODS_IN_WINDOW * _longest_period_s(link))
            for name, link in links.items()
            if link.drone or link.friendly
        }
        self._present: dict[int, _Presence] = {}
        self._aircraft: list[Aircraft] = []
        self._grouped: object = None
        self._ungrouped_s = 0.0
        self._model: _Presence | None = None
        self._opinions: deque[Opinion] = deque(maxlen=round(1 / SLOT_S))

    @property
    def emitters(self) -> list[Heard]:
        """Alerts first, then in order of arrival."""
        model = [self._model] if self._model and self._model.alerted else []
        heard = map(self._heard, [*self._present.values(), *model])
        return sorted(heard, key=lambda e: (not e.alerted, not e.drone, not e.suspect, e.id))

    @property
    def contacts(self) -> tuple[Contact, ...]:
        contacts = []
        for one in self._aircraft:
            present = [self._present[emitter.id] for emitter in one.emitters]
            if present[0].held:
                continue
            heard = tuple(presence.heard() for presence in present)
            level = "friendly" if heard[0].friendly else one.level
            # With no drone link, it is the model's votes that make it a drone.
            if level == "drone" and not any(emitter.drone for emitter in heard):
                level = "suspect"
            contacts.append(Contact(one.id, one.title, level, heard[0].label, heard))
        if (model := self._model) and model.alerted and model.label:
            own = self._heard(model)
            named = [c for c in contacts if c.label == model.label and c.level != "friendly"]
            for contact in named:
                emitters = (*contact.emitters, own) if contact is named[0] else contact.emitters
                contacts[contacts.index(contact)] = replace(
                    contact, level="drone", emitters=emitters
                )
            if not named:
                contacts.append(
                    Contact(own.id, model_title(model.label), "drone", own.label, (own,))
                )
        return tuple(contacts)

    @property
    def classification(self) -> tuple[str, float] | None:
        """The leading label of the model's last few opinions and its share, while there are any."""
        return _leading_label(self._opinions, len(self._opinions)) if self._opinions else None

    def add(self, center_hz: float | None, detections: Iterable[Detection]) -> None:
        """Take detections that are already in the register."""
        by_id = self._register.sightings.by_id
        for found in detections:
            if not (emitter := by_id.get(number := found.emitter.id)):
                continue
            if not (presence := self._present.get(number)):
                presence = self._present[number] = _Presence(number, emitter, found, self._window_s)
            elif found.drone and not presence.shown.drone:
                # Votes for a nameless signal are none for a drone.
                presence.window, presence.confirmed = VoteWindow(self._window_s), False
            presence.add(center_hz, found)
            presence.hops = presence.hops or found.hops
            window = presence.window
            window.length_s = max(window.length_s, self._windows_s.get(found.link, 0.0))
            vote = _UNNAMED_VOTE if found.link == UNKNOWN else found.confidence
            window.cast(center_hz, slot_of(found), vote)

    def add_opinion(self, opinion: Opinion) -> None:
        span = replace(opinion.span, link=UNKNOWN, drone=True, confidence=opinion.probability)
        if not (model := self._model):
            number = next(self._register.ids)
            model = self._model = _Presence(number, Emitter.of(span), span, self._window_s)
        self._opinions.append(opinion)
        vote = opinion.weight * opinion.probability * (1 if opinion.drone else -1)
        model.window.cast(opinion.center_hz, span.start_s, vote)
        if not opinion.drone:
            return
        label, share = _leading_label([o for o in self._opinions if o.drone], len(self._opinions))
        if model.window.votes <= vote and not model.alerted:
            model.emitter.start_s = span.start_s
        model.emitter.add(span)
        evidence = f"the model names {label}, with {share:.0%} of the recent vote"
        model.shown = replace(span, confidence=round(share, 3), evidence=evidence)
        model.center_hz, model.label = opinion.center_hz, label

    def listened(self, center_hz: float | None, duration_s: float, *, hearing: bool = True) -> None:
        """Unless ``hearing``, an aircraft stays. The rest fade, or a jammer's would pile up."""
        self._ungrouped_s += duration_s
        self._listened_s += duration_s
        for presence in filter(None, [*self._present.values(), self._model]):
            if hearing or not (presence.confirmed and (presence.alerted or self._flies(presence))):
                presence.window.listened(center_hz, duration_s)

    def decide(self, *, last: bool = False) -> list[Heard]:
        """The emitters whose alert has just been raised or cleared."""
        by_id, changes = self._register.sightings.by_id, []
        for presence in self._present.values():
            # One that has been joined to another is no longer in the register.
            if presence.number in by_id:
                self._weigh(presence, presence.emitter.link)
            else:
                presence.confirmed, presence.window = False, VoteWindow(self._window_s)
        self._regroup(last=last)
        for presence in list(self._present.values()):
            wanted = presence.confirmed and presence.emitter.drone
            muted = (presence.friendly or presence.held) and not presence.alerted
            if (wanted and not muted) != presence.alerted:
                presence.alerted = not presence.alerted
                changes.append(presence.heard())
            if presence.window.empty:
                self._forget(presence)
        return changes + list(self._decide_for_model())

    def clear_all(self) -> list[Heard]:
        """Forget every emitter, and return those that were in alert."""
        alerted = [p for p in [*self._present.values(), self._model] if p and p.alerted]
        for presence in alerted:
            presence.alerted = False
        cleared = [self._heard(presence) for presence in alerted]
        for presence in list(self._present.values()):
            self._forget(presence)
        self._model, self._aircraft, self._grouped = None, [], None
        self._opinions.clear()
        return cleared

    def _flies(self, presence: _Presence) -> bool:
        return any(presence.emitter is e for one in self._aircraft for e in one.emitters)

    def _regroup(self, *, last: bool) -> None:
        confirmed = [p for p in self._present.values() if p.confirmed]
        names = [(p.number, p.emitter.link, p.emitter.drone, p.emitter.suspect) for p in confirmed]
        if last or names != self._grouped or self._ungrouped_s >= _REGROUP_EVERY_S:
            self._grouped, self._ungrouped_s = names, 0.0
            self._aircraft = self._group([presence.emitter for presence in confirmed])
        band_label = self._band_label() if len(self._aircraft) == 1 else None
        for one in self._aircraft:
            present = [self._present[emitter.id] for emitter in one.emitters]
            until_s = self._listened_s + self._hold_s
            if not one.friendly:
                until_s = min(until_s, *(presence.hold_until_s for presence in present))
            waiting = not one.label and self._listened_s < until_s
            friendly = one.friendly or (waiting and all(p.friendly for p in present))
            for presence in present:
                presence.friendly, presence.hold_until_s = friendly, until_s
                presence.held = waiting and not (friendly or last)
                presence.label = one.label or band_label or presence.label

    def _band_label(self) -> str | None:
        model, (one,) = self._model, self._aircraft
        if not (model and self._opinions[-1].of_band):
            return None
        near = any(model.center_hz in self._present[e.id].window.centers_hz for e in one.emitters)
        sure = model.window.votes >= self._raise_votes(MODEL, model.center_hz)
        return model.label if near and sure else None

    def _decide_for_model(self) -> Iterator[Heard]:
        if not (model := self._model):
            return
        # While a link is in alert, the model only names the aircraft.
        if model.alerted or not any(presence.alerted for presence in self._present.values()):
            self._weigh(model, MODEL)
            if model.alerted != model.confirmed:
                model.alerted = model.confirmed
                yield self._heard(model)
        if model.window.empty:
            self._model = None
            self._opinions.clear()

    def _weigh(self, presence: _Presence, name: str) -> None:
        votes, held = presence.window.votes, presence.confirmed
        needed = self._clear_votes if held else self._raise_votes(name, presence.center_hz)
        presence.confirmed = votes >= needed
        presence.peak_votes = max(votes, presence.peak_votes * held)

    def _forget(self, presence: _Presence) -> None:
        del self._present[presence.number]
        self._register.forget(presence.number)

    def _heard(self, presence: _Presence) -> Heard:
        return presence.heard(by_model=presence is self._model)


def _leading_label(opinions: Iterable[Opinion], count: int) -> tuple[str, float]:
    shares: Counter[str] = Counter()
    for opinion in opinions:
        shares[opinion.label] += opinion.probability / count  # type: ignore[assignment]
    return shares.most_common(1)[0]


def _longest_period_s(link: Link) -> float:
    timings = (mode.timing for mode in link.modes)
    return max((t.period_s for t in timings if isinstance(t, schema.Frames)), default=0.0)
