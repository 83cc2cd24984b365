"""Home Assistant's MQTT discovery: a sensor as a device, whose entities read its status."""

import json
import re
from collections.abc import Iterator

from rotorwave.core.cache import digest
from rotorwave.core.version import __version__


def _any(things: str, test: str) -> str:
    return f"{{{{ 'ON' if value_json.{things} | selectattr({test}) | list else 'OFF' }}}}"


_ALARMING = "value_json.incidents | rejectattr('level', 'eq', 'friendly')"
_ENTITIES = {
    ("binary_sensor", "drone"): {
        "name": "Drone",
        "device_class": "occupancy",
        "icon": "mdi:quadcopter",
        "value_template": _any("incidents", "'level', 'eq', 'drone'"),
    },
    ("binary_sensor", "suspect"): {
        "name": "Possible drone",
        "device_class": "occupancy",
        "icon": "mdi:help-rhombus",
        "value_template": _any("incidents", "'level', 'eq', 'suspect'"),
    },
    ("binary_sensor", "deaf"): {
        "name": "Cannot hear",
        "device_class": "problem",
        "value_template": _any("problems", "'deaf'"),
    },
    ("sensor", "aircraft"): {
        "name": "Aircraft",
        # A state holds 255 characters.
        "value_template": f"{{{{ ({_ALARMING} | join(', ', 'title'))[:255] or 'none' }}}}",
    },
}


def discovery_messages(sensor: str, topic: str) -> Iterator[tuple[str, str]]:
    """The topic and payload of each entity of the sensor that publishes under ``topic``."""
    node = f"rotorwave_{re.sub('[^A-Za-z0-9]', '_', sensor)}_{digest(topic)[:8]}"
    device = {
        "identifiers": [node],
        "name": sensor,
        "manufacturer": "rotorwave",
        "model": "Drone sensor",
        "sw_version": __version__,
    }
    for (component, key), entity in _ENTITIES.items():
        shared = {"state_topic": f"{topic}/status", "availability_topic": f"{topic}/state"}
        config = {**entity, **shared, "unique_id": f"{node}_{key}", "device": device}
        yield f"homeassistant/{component}/{node}/{key}/config", json.dumps(config)
