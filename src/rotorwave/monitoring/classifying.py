"""The second stage: a model that sleeps until the detector finds something on the air."""

import json
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError, hold_warnings, warn
from rotorwave.detection import Detection
from rotorwave.detection.detector import SearchedBatch
from rotorwave.monitoring.alerts import MODEL, SLOT_S, Opinion
from rotorwave.monitoring.sources.source import Source
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.stores import ArrayStore

if TYPE_CHECKING:
    from rotorwave.models.model import Model

# A look stands in for those that were skipped while the model was busy, up to this many.
_MOST_WEIGHT = 5.0
_MOST_NOTICES = 20


def fingerprint(model: "Model") -> str:
    return digest(json.dumps(model.to_json(), sort_keys=True, default=str))


class ModelStage:
    """Looks once in each slot that holds a signal.

    Behind a live source it works in its own thread and skips what it has no time for. Otherwise
    the stream waits for it, so that a replay is repeatable.
    """

    def __init__(self, model: "Model", source: Source, *, always: bool) -> None:
        self.looks = 0
        self._model, self._source, self._always = model, source, always
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._gathered: list[SearchedBatch] = []
        self._center_hz: float | None = None
        self._awake_s = SLOT_S
        self._jobs: list[Future[tuple[Opinion | None, list[str]]]] = []
        self._notices: set[str] = set()
        self._refusals: dict[float | None, str] = {}

    def add(self, center_hz: float | None, look: SearchedBatch) -> None:
        last = self._gathered[-1] if self._gathered else None
        if last and (center_hz != self._center_hz or abs(look.start_s - last.stop_s) > 1e-9):
            self._gathered = []
        self._center_hz = center_hz
        if self._gathered or look.busy or self._always:
            self._gathered.append(look)
            self._awake_s += look.stop_s - look.start_s
            if look.stop_s - self._gathered[0].start_s >= 1e-3 * self._model.method.segment_ms:
                self._wake()

    def opinions(self, *, wait: bool = False) -> Iterator[Opinion]:
        while self._jobs and (wait or not self._source.live or self._jobs[0].done()):
            opinion, notices = self._jobs.pop(0).result()
            for notice in set(notices) - self._notices:
                if len(self._notices) < _MOST_NOTICES:
                    self._notices.add(notice)
                    warn(notice)
            if opinion:
                self.looks += 1
                yield opinion

    def problems(self) -> list[Problem]:
        # A receiver that steps through bands may well have a model for only one of them.
        refusals = list(self._refusals.values())
        if len(refusals) < len(self._source.centers_hz):
            return []
        return [Problem("model", f"The model cannot be used. {refusals[-1]}")]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _wake(self) -> None:
        looks, self._gathered = self._gathered, []
        if self._awake_s >= SLOT_S and not (self._source.live and self._jobs):
            own_s = looks[-1].stop_s - looks[0].start_s
            weight = max(min(self._awake_s / SLOT_S, _MOST_WEIGHT), own_s / SLOT_S)
            self._jobs.append(self._pool.submit(self._classify, self._center_hz, looks, weight))
            self._awake_s = 0.0

    def _classify(
        self, center_hz: float | None, looks: list[SearchedBatch], weight: float
    ) -> tuple[Opinion | None, list[str]]:
        source, model = self._source, self._model
        store = ArrayStore(source.sample_format, np.concatenate([look.values for look in looks]))
        recording = Recording(source.name, store, source.sample_rate_hz, ((0, center_hz),))
        try:
            with hold_warnings() as notices:
                named = model.classify(recording)
        except InputError as error:
            self._refusals[center_hz] = str(error)
            return None, [f"The model passes over {error}"]
        self._refusals.pop(center_hz, None)
        low_hz, high_hz = ((center_hz or 0) + side * source.sample_rate_hz / 2 for side in (-1, 1))
        span = Detection(MODEL, True, 0, looks[0].start_s, looks[-1].stop_s, low_hz, high_hz, 0, "")
        # Unknown has no probability, and so counts neither for a drone nor against one.
        probability = named.probabilities.get(named.label, 0.0)
        return Opinion(center_hz, span, named.label, probability, named.drone, weight), notices
