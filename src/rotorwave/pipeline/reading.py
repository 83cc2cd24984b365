"""Feeding a recording to the detector, alone or from the reads that a model makes anyway."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from rotorwave.core.progress import Advance
from rotorwave.detection import Sightings
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.links import Link
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.detectors import Listener
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sample_format import Values
from rotorwave.recordings.stores import ReadValues, Store


class DetectionPass:
    """Takes each sample once, in order, and starts a new detector after every gap or retuning."""

    def __init__(
        self,
        recording: Recording,
        links: Mapping[str, Link],
        advance: Advance,
        calibration: Calibration | None = None,
    ) -> None:
        self.sightings = Sightings()
        self.listener = Listener(
            recording.sample_rate_hz,
            recording.sample_format,
            links,
            lambda _, detections: self.sightings.add(detections),
            calibration=calibration,
        )
        self.heard_anything = False
        self._recording, self._advance = recording, advance
        self._spans = deque(recording.spans)
        self._block_samples = CellGrid(recording.sample_rate_hz).block_samples
        self._position = 0

    def overhear(self, read: ReadValues, start: int, stop: int) -> Values:
        """Read for someone else, and take what is new in it and whatever they skipped."""
        self._catch_up(read, start)
        values = read(start, stop)
        self._take(values[max(self._position - start, 0) :])
        return values

    def finish(self) -> None:
        if self._spans:
            with self._recording.store.open_views() as read:
                self._catch_up(read, len(self._recording))

    def close(self) -> None:
        self.listener.close()

    def _catch_up(self, read: ReadValues, stop: int) -> None:
        while self._spans and self._position < stop:
            end = min(self._position + self._block_samples, self._spans[0].stop, stop)
            self._take(read(self._position, end))

    def _take(self, values: Values) -> None:
        while len(values) and self._spans:
            span = self._spans[0]
            part, values = (
                values[: span.stop - self._position],
                values[span.stop - self._position :],
            )
            self.heard_anything = self.heard_anything or bool((part != part[0]).any())
            self.listener.feed(part, self._position, span.center_frequency_hz)
            self._position += len(part)
            self._advance(len(part))
            if self._position == span.stop:
                self.listener.finish()
                self._spans.popleft()


@dataclass(frozen=True)
class TappedStore(Store):
    """Another store, whose reads the detector overhears."""

    source: Store
    listener: DetectionPass

    @property
    def length(self) -> int:
        return self.source.length

    def fingerprint(self) -> str:
        return self.source.fingerprint()

    def open(self) -> AbstractContextManager[ReadValues]:
        return self._tapped(self.source.open())

    def open_views(self) -> AbstractContextManager[ReadValues]:
        return self._tapped(self.source.open_views())

    @contextmanager
    def _tapped(self, opened: AbstractContextManager[ReadValues]) -> Iterator[ReadValues]:
        with opened as read:
            yield lambda start, stop: self.listener.overhear(read, start, stop)
