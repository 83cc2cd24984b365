"""A detector for each centre frequency that a stream visits."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from rotorwave.detection import Detection, Detector
from rotorwave.detection.detector import SearchedBatch
from rotorwave.links import Link
from rotorwave.pipeline.blocks import Block, Stream

# A flowgraph may retune without end; the centre heard longest ago is then forgotten.
MAX_CENTERS = 64


@dataclass(frozen=True, eq=False)
class Tuned:
    """One detector, which began at the stream's sample ``start``."""

    detector: Detector
    center_hz: float | None
    start: int

    @property
    def searched_s(self) -> float:
        return self.detector.searched_samples / self.detector.grid.sample_rate_hz


class DetectorBank:
    """Takes blocks in order of time, and measures no burst across a gap or a retuning.

    Each centre keeps its emitters and its floor across both.
    """

    def __init__(
        self,
        stream: Stream,
        links: Mapping[str, Link],
        emitter_ids: Iterator[int],
        *,
        on_batch: Callable[[float | None, SearchedBatch], None],
        on_detections: Callable[[Tuned, list[Detection]], None],
    ) -> None:
        self.searched_samples = self.damaged_samples = 0
        self._stream, self._links, self._emitter_ids = stream, links, emitter_ids
        self._on_batch, self._on_detections = on_batch, on_detections
        self._by_center: dict[float | None, Tuned] = {}
        self._running: Tuned | None = None
        self._time_lost: set[float | None] = set()

    def feed(self, block: Block) -> None:
        if block.gap_samples is None:
            self._time_lost.update(self._by_center)
        running = self._running
        if not (running and block.follows_on and running.center_hz == block.center_hz):
            self.pause()
            running = self._running = self._tune(block)
        self._on_detections(running, running.detector.feed(block.values, copy=False))

    def pause(self) -> None:
        """Search what is left of the samples that were fed."""
        running, self._running = self._running, None
        if running:
            self._on_detections(running, running.detector.pause())

    def finish(self) -> None:
        """Report all that is held back, and end every detector."""
        self._running = None
        for center_hz in list(self._by_center):
            self._retire(center_hz)

    def close(self) -> None:
        for tuned in self._by_center.values():
            tuned.detector.close()

    def _tune(self, block: Block) -> Tuned:
        stream, center_hz = self._stream, block.center_hz
        if tuned := self._by_center.pop(center_hz, None):
            tuned.detector.resume(block.start - tuned.start, exact=center_hz not in self._time_lost)
        else:
            detector = Detector(
                stream.sample_rate_hz,
                center_hz,
                links=self._links,
                sample_format=stream.sample_format,
                start_s=block.start / stream.sample_rate_hz,
                on_batch=partial(self._on_batch, center_hz),
                emitter_ids=self._emitter_ids,
            )
            tuned = Tuned(detector, center_hz, block.start)
        self._by_center[center_hz] = tuned
        self._time_lost.discard(center_hz)
        if len(self._by_center) > MAX_CENTERS:
            self._retire(next(iter(self._by_center)))
        return tuned

    def _retire(self, center_hz: float | None) -> None:
        tuned = self._by_center.pop(center_hz)
        self._time_lost.discard(center_hz)
        self._on_detections(tuned, tuned.detector.flush())
        self.searched_samples += tuned.detector.searched_samples
        self.damaged_samples += tuned.detector.damaged_samples
