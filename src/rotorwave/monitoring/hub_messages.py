"""Reading what sensors publish. Anyone who can reach the broker may have written it."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from pydantic import TypeAdapter

from rotorwave.monitoring.events import Event, Heartbeat, Incident, format_time
from rotorwave.monitoring.settings import MAX_NAME_LENGTH

Stamped = TypeVar("Stamped", bound=Event)

_MOST_BYTES, _MOST_TEXT, _MOST_LINKS = 1 << 20, 200, 50
_LARGEST_NUMBER = 1e18
_YEARS = range(1971, 3000)
_INCIDENT, _HEARTBEAT = TypeAdapter(Incident), TypeAdapter(Heartbeat)


class OldSensorError(ValueError):
    """An alert has no incident, so this sensor will never send one."""


def read_message(payload: bytes) -> Incident | Heartbeat | None:
    """None for an alert or a clear, which say nothing more. Raises ValueError for a bad one."""
    if len(payload) > _MOST_BYTES:
        raise ValueError("too large")
    try:
        fields = json.loads(payload)
        kind = fields["event"]
        if kind in ("alert", "clear"):
            if "incident" not in fields:
                raise OldSensorError(_text(fields["sensor"], MAX_NAME_LENGTH))
            return None
        if kind == "incident":
            return _checked_incident(_INCIDENT.validate_json(payload, strict=True))
        if kind == "status":
            return _checked_status(_HEARTBEAT.validate_json(payload, strict=True))
    except (TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError("no event") from error
    raise ValueError("no event of a known kind")


def _checked_status(status: Heartbeat) -> Heartbeat:
    if not 0 < status.status_s <= 3600:
        raise ValueError("no interval")
    incidents = [_checked_incident(one) for one in status.incidents or ()]
    if any(incident.sensor != status.sensor for incident in incidents):
        raise ValueError("another sensor's incident")
    return replace(_checked(status), incidents=incidents)


def _checked_incident(incident: Incident) -> Incident:
    for text in (incident.incident, incident.title, *incident.links):
        _text(text, _MOST_TEXT)
    if max(len(incident.links), len(incident.signals)) > _MOST_LINKS:
        raise ValueError("too many links")
    _numbers(incident.snr_db, incident.peak_snr_db, incident.duration_s, incident.revision)
    for one in incident.signals:
        _numbers(one.low_hz, one.high_hz, one.bandwidth_hz, one.period_s, one.snr_db)
        if min(one.period_s or 1, one.bandwidth_hz or 1) < 1 / _LARGEST_NUMBER:
            raise ValueError("no period or width")
    return replace(
        _checked(incident),
        on_air=incident.on_air and incident.state != "close",
        opened=incident.opened and _time(incident.opened),
        last_heard=incident.last_heard and _time(incident.last_heard),
    )


def _checked(event: Stamped) -> Stamped:
    _text(event.sensor, MAX_NAME_LENGTH)
    _numbers(event.time_s)
    if event.position and not (abs(event.position[0]) <= 90 and abs(event.position[1]) <= 180):
        raise ValueError("no position")
    return replace(event, time=_time(event.time))


def _time(text: str) -> str:
    """In the one spelling in which times sort as text."""
    moment = datetime.fromisoformat(text)
    if not moment.tzinfo or moment.year not in _YEARS:
        raise ValueError("no time")
    return format_time(moment.timestamp())


def _text(text: Any, longest: int) -> str:
    if not (isinstance(text, str) and 0 < len(text) <= longest and min(text.encode()) >= 32):
        raise ValueError("no name")
    return text


def _numbers(*numbers: float | None) -> None:
    if not all(abs(number or 0) < _LARGEST_NUMBER for number in numbers):
        raise ValueError("no number")
