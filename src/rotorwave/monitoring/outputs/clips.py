"""SigMF clips of the samples around the opening of each incident, within a quota."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from rotorwave.core.errors import InputError
from rotorwave.core.files import escape_name, unwritable
from rotorwave.detection import Detection
from rotorwave.monitoring.events import Event, Incident, Observer, Status
from rotorwave.monitoring.outputs.outlet import Courier, Sink
from rotorwave.monitoring.recorder import SpanLog, unused_name
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources.source import Source
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.metadata import Annotation
from rotorwave.recordings.sigmf_writer import sigmf_paths, write_sigmf

# Clips are large, so few wait in memory for a slow or full disk.
MAX_WAITING = 2
_MAX_BOXES = 500
_METADATA_BYTES = 4096 + 512 * _MAX_BOXES
_NAME = re.compile(r"alert_\d{8}T\d{6}\.\d{3}Z_.*\.sigmf-meta")


Saved = Callable[[str, Path], None]


@dataclass(eq=False)
class _Clip:
    incidents: list[Incident]
    blocks: list[Block]
    stop: int
    boxes: list[Detection] = field(default_factory=list)


class Clips(Observer):
    """Half of a clip lies before its incident opens. Incidents that open within it share it.

    ``on_saved`` gets each incident's id and the clip's path, in another thread.
    """

    def __init__(self, folder: Path, settings: Settings, source: Source, on_saved: Saved) -> None:
        quota_bytes, rate_hz = 1e6 * settings.clips_quota_mb, source.sample_rate_hz
        clip_bytes = settings.clip_s * rate_hz * source.sample_format.sample_bytes
        if clip_bytes + _METADATA_BYTES > quota_bytes:
            raise InputError(
                f"One clip takes {(clip_bytes + _METADATA_BYTES) / 1e6:,.1f} MB, more than the "
                "quota. Raise clips_quota_mb, or lower clip_s."
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from error
        self._half_samples, self._rate_hz = round(settings.clip_s * rate_hz / 2), rate_hz
        self._recent: deque[Block] = deque()
        self._boxes: deque[Detection] = deque(maxlen=_MAX_BOXES)
        self._open: _Clip | None = None
        self._courier = Courier(
            _ClipFolder(folder, source, quota_bytes, on_saved),
            most_waiting=MAX_WAITING,
            noun="clips",
        )

    def on_block(self, block: Block) -> None:
        self._recent.append(block)
        while self._recent[0].stop <= block.stop - self._half_samples:
            self._recent.popleft()
        if self._open:
            self._open.blocks.append(block)
            if block.stop >= self._open.stop:
                self._finish()

    def on_detections(self, center_hz: float | None, detections: list[Detection]) -> None:
        self._boxes += (found for found in detections if found.drone or found.suspect)

    def on_event(self, event: Event) -> None:
        if isinstance(event, Incident) and event.state == "open" and self._recent:
            stop = self._recent[-1].stop + self._half_samples
            self._open = self._open or _Clip([], list(self._recent), stop)
            self._open.incidents.append(event)
        elif isinstance(event, Status) and any(p.code == "no-samples" for p in event.problems):
            self._finish()

    def problems(self) -> Iterator[Problem]:
        return self._courier.problems()

    def close(self) -> None:
        self._finish()
        self._courier.close()

    def _finish(self) -> None:
        if not (clip := self._open):
            return
        start, self._open = clip.stop - 2 * self._half_samples, None
        parts = (block.part(start, clip.stop) for block in clip.blocks)
        clip.blocks, clip.boxes = [part for part in parts if len(part.values)], list(self._boxes)
        self._courier.put(clip)


class _ClipFolder(Sink[_Clip]):
    """The oldest clips make way for a new one. No other file is counted or touched."""

    code = "clips"
    closing_s = 10.0

    def __init__(self, folder: Path, source: Source, quota_bytes: float, on_saved: Saved) -> None:
        self.name, self._folder = f"Clips in {folder}", folder
        self._source, self._quota_bytes = source, quota_bytes
        self._on_saved = on_saved

    def send(self, item: _Clip) -> None:
        source, first, layout = self._source, item.incidents[0], SpanLog()
        for block in item.blocks:
            layout.add(block)
        self._make_room(layout.samples * source.sample_format.sample_bytes + _METADATA_BYTES)
        stem = f"alert_{re.sub('[-:]', '', first.time)}_{escape_name(first.links[0][:32])}"
        before_s = first.time_s - item.blocks[0].start / source.sample_rate_hz
        write_sigmf(
            path := unused_name(self._folder, stem),
            (block.values for block in item.blocks),
            sample_format=source.sample_format,
            sample_rate_hz=source.sample_rate_hz,
            spans=layout.spans,
            start_time=datetime.fromisoformat(first.time) - timedelta(seconds=before_s),
            description="; ".join(
                f"Incident {one.incident}: {one.title}" for one in item.incidents
            ),
            annotations=self._annotations(item),
            tags={"clip_of": first.sensor} | ({"simulated": True} if source.simulated else {}),
        )
        for incident in item.incidents:
            self._on_saved(incident.incident, sigmf_paths(path)[0])

    def _annotations(self, clip: _Clip) -> Iterator[Annotation]:
        rate_hz, written = self._source.sample_rate_hz, 0
        total = sum(len(block.values) for block in clip.blocks)
        for block in clip.blocks:
            for box in clip.boxes:
                if block.start <= (start := round(box.start_s * rate_hz)) < block.stop:
                    first = written + start - block.start
                    count = min(round(box.stop_s * rate_hz) - start, total - first)
                    yield Annotation(first, count, box.low_hz, box.high_hz, box.link)
            written += len(block.values)

    def _make_room(self, needed_bytes: int) -> None:
        # Someone may have cleared out the clips by deleting their folder.
        self._folder.mkdir(parents=True, exist_ok=True)
        clips = [sigmf_paths(path) for path in sorted(self._folder.iterdir()) if _is_clip(path)]
        sizes = [sum(path.stat().st_size for path in pair if path.exists()) for pair in clips]
        while clips and sum(sizes) + needed_bytes > self._quota_bytes:
            sizes.pop(0)
            for path in reversed(clips.pop(0)):
                path.unlink(missing_ok=True)


def _is_clip(path: Path) -> bool:
    if _NAME.fullmatch(path.name):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return "clip_of" in json.loads(path.read_bytes())["global"]["rotorwave:tags"]
    return False
