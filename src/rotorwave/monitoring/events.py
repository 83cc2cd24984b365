"""What a sensor says, and the interface of those who listen."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from rotorwave.monitoring.situation import Heard
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.problems import Problem

if TYPE_CHECKING:
    from rotorwave.detection import Detection
    from rotorwave.detection.detector import SearchedBatch


@dataclass(frozen=True, kw_only=True)
class Event:
    """``time_s`` counts stream seconds from the first sample; ``time`` is the clock's, in UTC."""

    event: ClassVar[str]
    time_s: float
    time: str
    sensor: str
    simulated: bool

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        emitter = fields.pop("emitter", {})
        return {"event": self.event, **fields, **emitter}


@dataclass(frozen=True, kw_only=True)
class Alert(Event):
    event = "alert"
    emitter: Heard

    @property
    def link(self) -> str:
        return self.emitter.link


@dataclass(frozen=True, kw_only=True)
class Clear(Event):
    """``reason`` is ``gone``, ``no samples`` or ``end of stream``."""

    event = "clear"
    emitter: Heard
    reason: str

    @property
    def link(self) -> str:
        return self.emitter.link


@dataclass(frozen=True, kw_only=True)
class Status(Event):
    """Counts are cumulative, and levels are those since the last status.

    Every sample that the source gave is among either ``samples`` or ``dropped_samples``.
    """

    event = "status"
    last: bool
    samples: int
    dropped_samples: int
    overflows: int
    outages: int
    alerts: int
    sample_rate_hz: float
    center_frequency_hz: float | None
    level_dbfs: float | None
    noise_floor_dbfs: float | None
    clip_ratio: float | None
    load: float | None
    backlog_s: float
    problems: list[Problem]
    blind_spots: dict[str, str]
    partial_coverage: dict[str, str] = field(default_factory=dict)
    classification: dict[str, Any] | None
    emitters: list[Heard]


class Observer:
    """Is called in the detector's thread, so it must hand anything slow to another."""

    def on_block(self, block: Block) -> None: ...

    def on_batch(self, center_hz: float | None, look: "SearchedBatch") -> None: ...

    def on_detections(self, center_hz: float | None, detections: "list[Detection]") -> None: ...

    def on_event(self, event: Event) -> None: ...

    def problems(self) -> Iterable[Problem]:
        return ()

    def close(self) -> None: ...
