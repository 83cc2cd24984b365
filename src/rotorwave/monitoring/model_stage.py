"""The second stage: a model that sleeps until the detector finds something on the air."""

import copy
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from rotorwave.core.errors import InputError, hold_warnings, warn
from rotorwave.detection import Detection, Emitter, Sightings
from rotorwave.detection.detector import SearchedBatch
from rotorwave.monitoring.alerts import MODEL, SLOT_S, Opinion
from rotorwave.monitoring.sources.source import Source
from rotorwave.pipeline.problems import Problem, model_problem

if TYPE_CHECKING:
    from rotorwave.models.model import Model

# A run stands in for those that were skipped while the model was busy, up to this many.
_MOST_WEIGHT = 5.0
_MOST_NOTICES = 20
# The model is shown the emitters that were heard this recently.
_RECENT_S = 1.0


class ModelStage:
    """Runs the model once in each slot that holds a signal.

    Behind a live source it works in its own thread and skips what it has no time for. Otherwise
    the stream waits for it, so that a replay is repeatable.
    """

    def __init__(
        self, model: "Model", source: Source, sightings: Sightings, *, always: bool
    ) -> None:
        self._sightings = sightings
        self.runs = 0
        self._model, self._source, self._always = model, source, always
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._gathered: list[SearchedBatch] = []
        self._center_hz: float | None = None
        self._awake_s = SLOT_S
        self._jobs: list[Future[tuple[Opinion | None, list[str]]]] = []
        self._notices: set[str] = set()
        self._refusals: dict[float | None, str] = {}

    def add(self, center_hz: float | None, batch: SearchedBatch) -> None:
        last = self._gathered[-1] if self._gathered else None
        if last and (center_hz != self._center_hz or abs(batch.start_s - last.stop_s) > 1e-9):
            self._gathered = []
        self._center_hz = center_hz
        if self._gathered or batch.busy or self._always:
            self._gathered.append(batch)
            self._awake_s += batch.stop_s - batch.start_s
            if batch.stop_s - self._gathered[0].start_s >= 1e-3 * self._model.method.segment_ms:
                self._wake()

    def opinions(self, *, wait: bool = False) -> Iterator[Opinion]:
        while self._jobs and (wait or not self._source.live or self._jobs[0].done()):
            opinion, notices = self._jobs.pop(0).result()
            for notice in set(notices) - self._notices:
                if len(self._notices) < _MOST_NOTICES:
                    self._notices.add(notice)
                    warn(notice)
            if opinion:
                self.runs += 1
                yield opinion

    def problems(self) -> list[Problem]:
        # A receiver that steps through bands may well have a model for only one of them.
        refusals = list(self._refusals.values())
        if len(refusals) < len(self._source.centers_hz):
            return []
        return [model_problem(refusals[-1])]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _wake(self) -> None:
        batches, self._gathered = self._gathered, []
        if self._awake_s >= SLOT_S and not (self._source.live and self._jobs):
            own_s = batches[-1].stop_s - batches[0].start_s
            weight = max(min(self._awake_s / SLOT_S, _MOST_WEIGHT), own_s / SLOT_S)
            since_s = batches[0].start_s - _RECENT_S
            # Copies, since the pipeline goes on adding to its own.
            heard = [
                copy.copy(emitter)
                for emitter in self._sightings.by_id.values()
                if emitter.stop_s > since_s and not emitter.latest.standing
            ]
            job = self._pool.submit(self._classify, self._center_hz, batches, heard, weight)
            self._jobs.append(job)
            self._awake_s = 0.0

    def _classify(
        self,
        center_hz: float | None,
        batches: list[SearchedBatch],
        emitters: list[Emitter],
        weight: float,
    ) -> tuple[Opinion | None, list[str]]:
        source, position = self._source, 0
        try:
            with (
                hold_warnings() as notices,
                self._model.stream(
                    source.name, source.sample_rate_hz, source.sample_format
                ) as voter,
            ):
                for batch in batches:
                    voter.feed(batch.values, position, center_hz)
                    position += len(batch.values)
                named = voter.finish(emitters)
        except InputError as error:
            self._refusals[center_hz] = str(error)
            return None, [f"The model passes over {error}"]
        self._refusals.pop(center_hz, None)
        low_hz, high_hz = ((center_hz or 0) + side * source.sample_rate_hz / 2 for side in (-1, 1))
        times_s = batches[0].start_s, batches[-1].stop_s
        span = Detection(MODEL, True, 0, *times_s, low_hz, high_hz, 0, "")
        # Unknown has no probability, and so counts neither for a drone nor against one.
        probability = named.probabilities.get(named.label, 0.0)
        of_band = not named.matches
        return Opinion(
            center_hz, span, named.label, probability, named.drone, weight, of_band
        ), notices
