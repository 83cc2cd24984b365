"""The sensor: the scan pipeline on an endless source, with alerts and status on top."""

import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from rotorwave.core.errors import InputError, warn
from rotorwave.core.progress import no_progress
from rotorwave.detection import Detection
from rotorwave.detection.detector import SearchedBatch
from rotorwave.links import Link
from rotorwave.monitoring.alerts import MODEL, Tally
from rotorwave.monitoring.classifying import ModelStage, fingerprint
from rotorwave.monitoring.events import Alert, Clear, Event, Observer, Status
from rotorwave.monitoring.health import Health
from rotorwave.monitoring.intake import SILENCE_S, Intake
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.situation import Heard
from rotorwave.monitoring.sources.source import Source
from rotorwave.monitoring.warm_up import warm_up
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.detectors import Listener

if TYPE_CHECKING:
    from rotorwave.models.model import Model

# An alert outlasts a short outage, which says nothing about the drone.
_FORGET_AFTER_S = 30.0


class Sensor:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        links: Mapping[str, Link],
        *,
        model: "Model | None" = None,
        calibration: Calibration | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._source, self._settings, self._calibration = source, settings, calibration
        self._calibrated_model = bool(
            model and calibration and calibration.model == fingerprint(model)
        )
        if calibration:
            self._check_calibration(calibration, has_model=model is not None)
        self._intake = Intake(
            source,
            buffer_mb=settings.buffer_mb,
            duration_s=settings.duration,
            stop=stop or threading.Event(),
        )
        self._listener = Listener(
            source.sample_rate_hz,
            source.sample_format,
            links,
            self._on_detections,
            calibration=calibration,
            on_batch=self._on_batch,
        )
        self._tally = Tally(
            links,
            window_s=settings.window_s,
            raise_votes=self._raise_votes,
            clear_votes=settings.clear_votes,
        )
        self._health = Health(self._intake, links, calibration)
        self._stage = ModelStage(model, source, always=settings.model_always) if model else None
        self._observers: Sequence[Observer] = ()
        self._alerts = 0
        self._time_s = self._status_at_s = self._status_clock_s = 0.0

    def events(self, observers: Sequence[Observer] = ()) -> Generator[Event, None, None]:
        """Run until the source ends or is told to stop. The observers hear each event first."""
        warm_up(self._source.sample_format)
        self._observers, self._status_clock_s = observers, time.monotonic()
        with ExitStack() as running:
            running.enter_context(no_progress())
            running.enter_context(closing(self._listener))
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
                self._listener.pause()
                self._time_s = max(self._time_s, intake.time_s)
            yield from self._decide()
            if intake.silent_s > _FORGET_AFTER_S:
                yield from self._clear_all("no samples")
            if self._status_is_due():
                yield self._status(last=False)
        self._listener.finish()
        self._time_s = max(self._time_s, intake.time_s)
        yield from self._decide(wait=True)
        yield from self._clear_all("end of stream")
        yield self._status(last=True)

    def _take(self, block: Block) -> None:
        started_s = time.perf_counter()
        if block.gap_samples is None:
            self._listener.finish()
        for observer in self._observers:
            observer.on_block(block)
        self._listener.feed(block.values, block.start, block.center_hz, follows_on=block.follows_on)
        self._hear_model()
        self._health.add(block, worked_s=time.perf_counter() - started_s)
        self._time_s = max(self._time_s, block.stop / self._source.sample_rate_hz)

    def _on_batch(self, center_hz: float | None, look: SearchedBatch) -> None:
        self._tally.listened(center_hz, look.stop_s - look.start_s)
        self._health.add_look(center_hz, look)
        if self._stage:
            self._stage.add(center_hz, look)
        for observer in self._observers:
            observer.on_batch(center_hz, look)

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
        for emitter in self._tally.decide():
            yield self._change(emitter, "gone")

    def _clear_all(self, reason: str) -> Iterator[Event]:
        for emitter in self._tally.clear_all():
            yield self._change(emitter, reason)

    def _change(self, emitter: Heard, reason: str) -> Event:
        self._alerts += emitter.alerted
        if emitter.alerted:
            return Alert(**self._stamp(), emitter=emitter)
        return Clear(**self._stamp(), emitter=emitter, reason=reason)

    def _status_is_due(self) -> bool:
        """By the stream's clock, or by the wall's when the stream is slower or has stopped."""
        interval_s = self._settings.status_s
        return (
            self._time_s >= self._status_at_s + interval_s
            or time.monotonic() >= self._status_clock_s + 1.25 * interval_s
        )

    def _status(self, *, last: bool) -> Status:
        self._status_at_s, self._status_clock_s = self._time_s, time.monotonic()
        health, classification = self._health.report(last=last), None
        for reporter in filter(None, [self._stage, *self._observers]):
            health["problems"] += reporter.problems()
        if self._stage:
            label, share = self._tally.classification or (None, 0.0)
            classification = {"label": label, "share": round(share, 3), "looks": self._stage.looks}
        return Status(
            **self._stamp(),
            **health,
            last=last,
            alerts=self._alerts,
            classification=classification,
            emitters=self._tally.emitters,
        )

    def _stamp(self) -> dict[str, Any]:
        return {
            "time_s": round(self._time_s, 6),
            "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "sensor": self._settings.name,
            "simulated": self._source.simulated,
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
        calibration.check_covers(source.name, source.centers_hz, source.sample_rate_hz)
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
