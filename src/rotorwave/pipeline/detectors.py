"""The one way into the detector for `scan` and `watch`: a detector for each centre frequency."""

from collections.abc import Callable, Mapping
from functools import partial

from rotorwave.detection import Detection, Detector
from rotorwave.detection.detector import SearchedBatch
from rotorwave.links import Link
from rotorwave.pipeline.calibration import Calibration
from rotorwave.recordings.sample_format import SampleFormat, Values

# A flowgraph may retune without end; the centre heard longest ago is then forgotten.
MAX_CENTERS = 64


class Listener:
    """Takes stretches of samples in order of time, and measures no burst across two of them.

    Each centre keeps its tracks and its floor while the receiver is elsewhere, until `finish`.
    """

    def __init__(
        self,
        sample_rate_hz: float,
        sample_format: SampleFormat,
        links: Mapping[str, Link],
        on_detections: Callable[[float | None, list[Detection]], None],
        *,
        calibration: Calibration | None = None,
        on_batch: Callable[[float | None, SearchedBatch], None] | None = None,
    ) -> None:
        self.searched_samples = self.damaged_samples = 0
        self._rate_hz, self._format, self._links = sample_rate_hz, sample_format, links
        self._calibration, self._on_detections, self._on_batch = (
            calibration,
            on_detections,
            on_batch,
        )
        # With each, the sample at which it began.
        self._detectors: dict[float | None, tuple[Detector, int]] = {}
        self._center_hz: float | None = None
        self._next_sample: int | None = None

    def feed(
        self, values: Values, start: int, center_hz: float | None, *, follows_on: bool = True
    ) -> None:
        """Take samples from number ``start`` on. A jump or another centre begins a new stretch."""
        if not follows_on or (start, center_hz) != (self._next_sample, self._center_hz):
            self.pause()
            self._tune(start, center_hz)
        self._next_sample = start + len(values)
        self._report(center_hz, self._detectors[center_hz][0].feed(values))

    def pause(self) -> None:
        """End the stretch, and search what is left of it."""
        if self._next_sample is not None:
            self._next_sample = None
            self._report(self._center_hz, self._detectors[self._center_hz][0].pause())

    def finish(self) -> None:
        """Report all that is held back. What is fed next is unrelated to what came before."""
        self._next_sample = None
        for center_hz in list(self._detectors):
            self._retire(center_hz)

    def close(self) -> None:
        for detector, _ in self._detectors.values():
            detector.close()

    def _tune(self, start: int, center_hz: float | None) -> None:
        self._center_hz = center_hz
        if center_hz in self._detectors:
            detector, first = self._detectors[center_hz] = self._detectors.pop(center_hz)
            detector.resume(start - first)
            return
        detector = Detector(
            self._rate_hz,
            center_hz,
            links=self._links,
            sample_format=self._format,
            start_s=start / self._rate_hz,
            on_batch=partial(self._on_batch, center_hz) if self._on_batch else None,
        )
        self._detectors[center_hz] = detector, start
        if len(self._detectors) > MAX_CENTERS:
            self._retire(next(iter(self._detectors)))

    def _retire(self, center_hz: float | None) -> None:
        detector, _ = self._detectors.pop(center_hz)
        self._report(center_hz, detector.flush())
        self.searched_samples += detector.searched_samples
        self.damaged_samples += detector.damaged_samples

    def _report(self, center_hz: float | None, detections: list[Detection]) -> None:
        if self._calibration and (site := self._calibration.site(center_hz, self._rate_hz)):
            detections = [site.screen(detection) for detection in detections]
        if detections:
            self._on_detections(center_hz, detections)
