"""What a sensor says, and the interface of those who listen."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from rotorwave.monitoring.situation import Heard
from rotorwave.pipeline.aircraft import Level
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.problems import Problem

if TYPE_CHECKING:
    from rotorwave.detection import Detection
    from rotorwave.detection.detector import SearchedBatch


Position = tuple[float, float]
Mark = Literal["false", "ours"]


def format_time(unix_s: float) -> str:
    text = datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


@dataclass(frozen=True, kw_only=True)
class Event:
    """``time_s`` counts stream seconds from the first sample; ``time`` is the clock's, in UTC.

    ``run`` changes when the sensor starts again. ``position`` is the sensor's.
    """

    event: ClassVar[str]
    time_s: float = 0.0
    time: str
    sensor: str
    simulated: bool = False
    run: str = ""
    position: Position | None = None

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        emitter = fields.pop("emitter", {})
        return {"event": self.event, **fields, **emitter}


@dataclass(frozen=True, kw_only=True)
class Alert(Event):
    event = "alert"
    emitter: Heard
    incident: str | None = None

    @property
    def link(self) -> str:
        return self.emitter.link


@dataclass(frozen=True, kw_only=True)
class Clear(Event):
    """``reason`` is ``gone``, ``no samples`` or ``end of stream``."""

    event = "clear"
    emitter: Heard
    reason: str
    incident: str | None = None

    @property
    def link(self) -> str:
        return self.emitter.link


@dataclass(frozen=True, kw_only=True)
class Signal:
    """One of an aircraft's transmitters, as it was last heard."""

    link: str
    low_hz: float
    high_hz: float
    hops: bool
    bandwidth_hz: float | None
    period_s: float | None
    snr_db: float | None
    evidence: str


@dataclass(frozen=True, kw_only=True)
class Incident(Event):
    """One aircraft's visit. Each event tells all of it, so a later one makes up for a lost one.

    ``snr_db`` is the latest that was measured. ``revision`` counts the incident's events.
    """

    event = "incident"
    incident: str
    state: Literal["open", "update", "close"]
    level: Level
    title: str
    links: list[str]
    snr_db: float | None
    peak_snr_db: float | None
    trend: str | None
    label: str | None = None
    on_air: bool = True
    opened: str = ""
    last_heard: str = ""
    duration_s: float = 0.0
    reason: str | None = None
    merged_into: str | None = None
    revision: int = 0
    signals: list[Signal] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SensorLevel:
    sensor: str
    position: Position | None
    on_air: bool
    snr_db: float | None
    peak_snr_db: float | None
    trend: str | None


@dataclass(frozen=True, kw_only=True)
class MergedIncident(Incident):
    """An incident over all the ``sensors`` that heard it, in the order in which they first did.

    ``best_sensor`` hears it best now or, once it is gone, heard it best. Levels give no position.
    """

    sensors: list[str]
    best_sensor: str
    by_sensor: list[SensorLevel]
    acknowledged: str | None
    mark: Mark | None


@dataclass(frozen=True, kw_only=True)
class Heartbeat(Event):
    """What every status has. The next is due in ``status_s``. ``incidents`` are the open ones."""

    event = "status"
    last: bool = False
    status_s: float = 1.0
    problems: list[Problem]
    incidents: list[Incident] | None = None


@dataclass(frozen=True, kw_only=True)
class HubStatus(Heartbeat):
    """Counts are cumulative. ``sensors`` gives each one's state."""

    sensors: dict[str, str]
    messages: int
    bad_messages: int
    repeated_messages: int


@dataclass(frozen=True, kw_only=True)
class Status(Heartbeat):
    """Counts are cumulative, and levels are those since the last status.

    Every sample that the source gave is among either ``samples`` or ``dropped_samples``.
    """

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
