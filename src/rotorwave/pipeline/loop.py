"""The loop itself."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_rate
from rotorwave.datasets.class_names import is_harmless
from rotorwave.detection import Detection, Emitter
from rotorwave.detection.detector import SearchedBatch
from rotorwave.detection.naming.entries import entries_of
from rotorwave.links import Link
from rotorwave.pipeline.aircraft import Aircraft, group_aircraft
from rotorwave.pipeline.blocks import Block, Stream
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.detectors import DetectorBank, Tuned
from rotorwave.pipeline.emitters import EmitterRegister
from rotorwave.pipeline.problems import Problem
from rotorwave.pipeline.reception import Reception
from rotorwave.pipeline.wrong_rate import rate_problem

if TYPE_CHECKING:
    from rotorwave.models.model import Model

# No radio samples so slowly. Such a rate was meant in MS/s or kS/s.
_LEAST_RATE_HZ = 8e3


class Pipeline:
    """Blocks in; emitters, aircraft and problems out.

    It keeps ``max_detections`` of each link. The callbacks run in the thread that feeds it.
    """

    def __init__(
        self,
        stream: Stream,
        links: Mapping[str, Link],
        *,
        model: "Model | None" = None,
        calibration: Calibration | None = None,
        max_detections: int = 0,
        on_batch: Callable[[float | None, SearchedBatch], None] | None = None,
        on_detections: Callable[[float | None, list[Detection]], None] | None = None,
    ) -> None:
        _check_rate(stream)
        if calibration:
            calibration.check_covers(stream.name, stream.centers_hz, stream.sample_rate_hz)
        self._stream, self._links, self._model = stream, links, model
        self._calibration, self._entries = calibration, entries_of(links)
        self._on_batch, self._on_detections = on_batch, on_detections
        self._hopping_modes = {(e.link.name, e.mode.name) for e in self._entries if e.hops}
        self.friends = _friendly_classes(model) if model else ()
        self.reception = Reception(stream, links, calibration)
        self.register = EmitterRegister(max_detections)
        self.detectors = DetectorBank(
            stream, links, self.register.ids, on_batch=self._take_batch, on_detections=self._take
        )

    def feed(self, block: Block) -> None:
        self.reception.add_block(block)
        self.detectors.feed(block)

    def pause(self) -> None:
        """Search what has been fed, without waiting for more."""
        self.detectors.pause()

    def finish(self) -> None:
        self.detectors.finish()
        self.reception.finish()

    def close(self) -> None:
        self.detectors.close()

    def aircraft(self, emitters: Collection[Emitter]) -> list[Aircraft]:
        """The aircraft among these of its emitters, each labelled from its own."""
        passing = [emitter for emitter in emitters if not emitter.latest.standing]
        matches = self._model.match(passing) if self._model and passing else ()
        # What a background class happened to hold is not thereby one of the user's aircraft.
        kept = [match for match in matches if not match.harmless or match.label in self.friends]
        return group_aircraft(passing, self._links, kept)

    def rate_problem(self) -> Problem | None:
        """From the emitters that it now has."""
        emitters = self.register.sightings.by_id.values()
        return rate_problem(emitters, self._entries, self._stream.sample_rate_hz)

    def _take_batch(self, center_hz: float | None, batch: SearchedBatch) -> None:
        self.reception.add_batch(center_hz, batch)
        if self._on_batch:
            self._on_batch(center_hz, batch)

    def _take(self, tuned: Tuned, detections: list[Detection]) -> None:
        if not detections:
            return
        # A hopper's first packets may all lie on one channel.
        detections = [
            replace(found, hops=True)
            if not found.hops and (found.link, found.emitter.mode) in self._hopping_modes
            else found
            for found in detections
        ]
        calibration, center_hz = self._calibration, tuned.center_hz
        if calibration and (site := calibration.site(center_hz, self._stream.sample_rate_hz)):
            detections = [site.screen(found) for found in detections]
        detections = self.register.add(tuned, detections)
        self.reception.add_detections(center_hz, detections)
        if self._on_detections:
            self._on_detections(center_hz, detections)


def _friendly_classes(model: "Model") -> tuple[str, ...]:
    """The user's own aircraft. Only a class that is known by its emitters can vouch for them."""
    own = (name for name in model.not_drones if not is_harmless(name))
    return tuple(name for name in own if name in model.emitter_classes)


def _check_rate(stream: Stream) -> None:
    if (rate_hz := stream.sample_rate_hz) < _LEAST_RATE_HZ:
        meant = f"{rate_hz:g}{'M' if rate_hz < 200 else 'k'}"
        raise InputError(
            f"{stream.name}: its sample rate is given as {format_rate(rate_hz)}, and no radio "
            f"samples so slowly. If you meant {meant}S/s, give --rate {meant}."
        )
