"""The sensor: the scan pipeline on an endless source, with incidents, alerts and status on top."""

import secrets
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rotorwave.core.errors import InputError, warn
from rotorwave.core.progress import no_progress
from rotorwave.detection import Detection
from rotorwave.detection.detector import SearchedBatch
from rotorwave.links import Link
from rotorwave.monitoring.alerts import MODEL, Tally
from rotorwave.monitoring.events import Alert, Clear, Event, Observer, Status, format_time
from rotorwave.monitoring.health import Health
from rotorwave.monitoring.incidents.friends import Friends
from rotorwave.monitoring.incidents.tracker import IncidentTracker
from rotorwave.monitoring.intake import SILENCE_S, Intake
from rotorwave.monitoring.model_stage import ModelStage
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.situation import Heard, Situation
from rotorwave.monitoring.sources.source import Source
from rotorwave.monitoring.warm_up import warm_up
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.loop import Pipeline
from rotorwave.pipeline.problems import Problem

if TYPE_CHECKING:
    from rotorwave.models.model import Model

# An alert outlasts a short outage, which says nothing about the drone.
_FORGET_AFTER_S = 30.0
# A model needs an emitter's clock, which takes a little longer to measure than its link does.
_RECOGNITION_S = 1.0


class Sensor:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        links: Mapping[str, Link],
        *,
        model: "Model | None" = None,
        calibration: Calibration | None = None,
        friends: Friends | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._source, self._settings, self._calibration = source, settings, calibration
        self._pipeline = pipeline = Pipeline(
            source,
            links,
            model=model,
            calibration=calibration,
            on_batch=self._on_batch,
            on_detections=self._on_detections,
        )
        self._calibrated_model = bool(model and calibration and calibration.was_made_with(model))
        if calibration:
            self._check_calibration(calibration, has_model=model is not None)
        self._intake = Intake(
            source,
            buffer_mb=settings.buffer_mb,
            duration_s=settings.duration,
            stop=stop or threading.Event(),
        )
        self._tally = Tally(
            links,
            pipeline.register,
            pipeline.aircraft,
            window_s=settings.window_s,
            raise_votes=self._raise_votes,
            clear_votes=settings.clear_votes,
            hold_s=_RECOGNITION_S if pipeline.friends else 0.0,
        )
        self._health = Health(self._intake, pipeline.reception)
        self._stage = (
            ModelStage(model, source, pipeline.register.sightings, always=settings.model_always)
            if model
            else None
        )
        self._observers: Sequence[Observer] = ()
        self._incidents = IncidentTracker(
            self._stamp,
            close_s=settings.close_s,
            friends=friends or Friends(),
            round_s=(len(source.centers_hz) - 1) * (settings.dwell_s + settings.settle_s),
        )
        # The incident of each emitter whose alert has gone out.
        self._alerted: dict[int, str | None] = {}
        self._alerts, self._run_id = 0, secrets.token_hex(4)
        self.situation = Situation(0.0)
        self._rate_problem: Problem | None = None
        self._time_s = self._status_at_s = self._status_clock_s = 0.0

    def events(self, observers: Sequence[Observer] = ()) -> Generator[Event, None, None]:
        """Run until the source ends or is told to stop. The observers hear each event first."""
        warm_up(self._source.sample_format)
        self._observers, self._status_clock_s = observers, time.monotonic()
        with ExitStack() as running:
            running.enter_context(no_progress())
            running.enter_context(closing(self._pipeline))
            if self._stage:
                running.enter_context(closing(self._stage))
            running.enter_context(self._intake)
            for event in self._run():
                for observer in observers:
                    observer.on_event(event)
                yield event
        self._intake.conclude()

    def _run(self) -> Iterator[Event]:
        intake = self._intake
        for block in intake:
            if block:
                self._take(block)
            elif self._source.live and (intake.trouble or intake.silent_s > SILENCE_S):
                self._pipeline.pause()
                self._time_s = max(self._time_s, intake.time_s)
            yield from self._decide()
            if intake.silent_s > _FORGET_AFTER_S:
                yield from self._clear_all("no samples")
            if self._status_is_due():
                yield self._status(last=False)
        self._pipeline.finish()
        self._time_s = max(self._time_s, intake.time_s)
        yield from self._decide(wait=True)
        self._rate_problem = self._pipeline.rate_problem()
        yield from self._clear_all("end of stream")
        yield from self._incidents.close_all("end of stream")
        yield self._status(last=True)

    def _take(self, block: Block) -> None:
        started_s = time.perf_counter()
        for observer in self._observers:
            observer.on_block(block)
        self._pipeline.feed(block)
        self._hear_model()
        self._health.add(block, worked_s=time.perf_counter() - started_s)
        self._time_s = max(self._time_s, block.stop / self._source.sample_rate_hz)

    def _on_batch(self, center_hz: float | None, batch: SearchedBatch) -> None:
        hearing = self._pipeline.reception.hears(center_hz) and not self._health.overwhelmed
        self._tally.listened(center_hz, batch.stop_s - batch.start_s, hearing=hearing)
        if self._stage:
            self._stage.add(center_hz, batch)
        for observer in self._observers:
            observer.on_batch(center_hz, batch)

    def _on_detections(self, center_hz: float | None, detections: list[Detection]) -> None:
        self._tally.add(center_hz, detections)
        for observer in self._observers:
            observer.on_detections(center_hz, detections)

    def _hear_model(self, *, wait: bool = False) -> None:
        for opinion in self._stage.opinions(wait=wait) if self._stage else ():
            self._tally.add_opinion(opinion)

    def _decide(self, *, wait: bool = False) -> Iterator[Event]:
        self._intake.pass_on_warnings()
        self._hear_model(wait=wait)
        yield from self._announce(self._tally.decide(last=wait), "gone")

    def _clear_all(self, reason: str) -> Iterator[Event]:
        yield from self._announce(self._tally.clear_all(), reason)

    def _announce(self, changes: list[Heard], reason: str) -> Iterator[Event]:
        self.situation = Situation(self._time_s, self._tally.contacts, self._problems())
        incidents = self._incidents.step(self.situation)
        for emitter in (e for e in changes if not e.alerted and e.id in self._alerted):
            incident = self._alerted.pop(emitter.id)
            yield Clear(**self._stamp(), emitter=emitter, reason=reason, incident=incident)
        yield from self._alerts_due(changes)
        yield from incidents

    def _alerts_due(self, changes: list[Heard]) -> Iterator[Alert]:
        """An aircraft in a friendly window gets its alerts only if it outstays the window."""
        present = (emitter for contact in self.situation.contacts for emitter in contact.emitters)
        for emitter in (e for e in (*changes, *present) if e.alerted):
            incident = self._incidents.incident_of(emitter.id)
            if emitter.id not in self._alerted and not (incident and incident.level == "friendly"):
                self._alerts += 1
                self._alerted[emitter.id] = incident_id = incident.incident if incident else None
                yield Alert(**self._stamp(), emitter=emitter, incident=incident_id)

    def _problems(self) -> tuple[Problem, ...]:
        """The sensor's own, one for each code. Its outputs may have more."""
        reception, stage = self._pipeline.reception, self._stage
        problems = [*self._health.problems(), *reception.problems()]
        of_model = stage.problems() if stage else []
        if tuning := reception.coverage()[1]:
            # A model may know drones that the table does not.
            problems.append(replace(tuning, deaf=not stage or bool(of_model)))
        problems += filter(None, [self._rate_problem])
        return tuple({problem.code: problem for problem in [*problems, *of_model]}.values())

    def _status_is_due(self) -> bool:
        """By the stream's clock, or by the wall's when the stream is slower or has stopped."""
        interval_s = self._settings.status_s
        return (
            self._time_s >= self._status_at_s + interval_s
            or time.monotonic() >= self._status_clock_s + 1.25 * interval_s
        )

    def _status(self, *, last: bool) -> Status:
        self._status_at_s, self._status_clock_s = self._time_s, time.monotonic()
        if not last:
            self._rate_problem = self._pipeline.rate_problem()
        health, classification = self._health.report(last=last), None
        of_outputs = [problem for observer in self._observers for problem in observer.problems()]
        if self._stage:
            label, share = self._tally.classification or (None, 0.0)
            classification = {"label": label, "share": round(share, 3), "looks": self._stage.runs}
        return Status(
            **self._stamp(),
            **health,
            problems=[*self._problems(), *of_outputs],
            last=last,
            status_s=self._settings.status_s,
            incidents=self._incidents.open_incidents,
            alerts=self._alerts,
            classification=classification,
            emitters=self._tally.emitters,
        )

    def _stamp(self) -> dict[str, Any]:
        return {
            "time_s": round(self._time_s, 6),
            "time": format_time(time.time()),
            "sensor": self._settings.name,
            "simulated": self._source.simulated,
            "run": self._run_id,
            "position": self._settings.position,
        }

    def _raise_votes(self, name: str, center_hz: float | None) -> float:
        settings = self._settings
        usual = settings.model_raise_votes if name == MODEL else settings.raise_votes
        site = self._calibration and self._calibration.site(center_hz, self._source.sample_rate_hz)
        if not site or (name == MODEL and not self._calibrated_model):
            return usual
        return max(usual, site.raise_votes.get(name, usual))

    def _check_calibration(self, calibration: Calibration, *, has_model: bool) -> None:
        source, settings = self._source, self._settings
        for key in ("window_s", "clear_votes"):
            if getattr(calibration, key) != getattr(settings, key):
                raise InputError(
                    f"The calibration was made with {key} = {getattr(calibration, key):g}, and "
                    f"does not hold for {getattr(settings, key):g}. Calibrate with this config."
                )
        if has_model and not self._calibrated_model:
            warn(
                "The calibration was made without this model, so it says nothing about the "
                "model's false alarms. Run calibrate with --model."
            )
        if calibration.origin != "real" and not source.simulated:
            warn(f"The calibration was made from {calibration.origin} data, and not at this site.")
