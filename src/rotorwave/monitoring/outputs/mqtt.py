"""Events to an MQTT broker, under PREFIX/SENSOR/."""

import math
import secrets
import time
from contextlib import suppress

from paho.mqtt.client import MQTTMessageInfo

from rotorwave.core.files import escape_name
from rotorwave.monitoring.events import Event, Heartbeat, Incident
from rotorwave.monitoring.outputs.broker import AT_LEAST_ONCE, AT_MOST_ONCE, Broker
from rotorwave.monitoring.outputs.home_assistant import discovery_messages
from rotorwave.monitoring.outputs.json_lines import encode_event
from rotorwave.monitoring.outputs.outlet import Sink
from rotorwave.monitoring.settings import Settings

_ANSWER_S = 2.0
# A broker that was killed may have lost what it had acknowledged, and its subscribers. So incidents
# that closed around then are sent again, once a hub has had the time to return.
_REPEAT_AFTER_S, _REPEAT_SINCE_S, _MOST_REPEATED = 5.0, 60.0, 100


class MqttSink(Sink[Event]):
    """An event counts as delivered once the broker has acknowledged it."""

    code = "mqtt"

    def __init__(self, url: str, settings: Settings) -> None:
        self._broker = broker = Broker(url, settings, flag="--mqtt")
        self.name, self._topic = broker.name, f"{broker.prefix}/{escape_name(settings.name)}"
        self._discovery = list(discovery_messages(settings.name, self._topic))
        self._discovery *= settings.home_assistant
        self._in_flight: tuple[Event, MQTTMessageInfo] | None = None
        # Closing events, each with the time at which the broker took it.
        self._closed: list[tuple[float, Incident]] = []
        self._repeat_at_s = math.inf
        # Under one id, a new connection replaces a dead one before that one's will is sent.
        self._client = broker.client(f"rotorwave{secrets.token_hex(7)}")
        self._client.will_set(f"{self._topic}/state", "offline", AT_LEAST_ONCE, retain=True)
        broker.connect(self._client, self._on_connect)

    def send(self, item: Event) -> None:
        if not self._broker.connected.wait(_ANSWER_S):
            raise OSError(self._broker.trouble)
        # The client itself sends an unacknowledged message again, so it is only waited for.
        if self._in_flight and self._in_flight[0] is not item:
            self._wait_for(self._in_flight[1])
            self._in_flight = None
        self._in_flight = self._in_flight or (item, self._publish(item))
        self._wait_for(self._in_flight[1])
        self._in_flight = None
        self._repeat(item)

    def close(self) -> None:
        if self._broker.connected.is_set():
            # A broker sends the will only for a client that vanishes, not for one that leaves.
            with suppress(OSError):
                self._wait_for(self._announce("offline"))
                self._client.disconnect()
                self._client.loop_stop()
                return
        self._client.disconnect()

    def _publish(self, event: Event) -> MQTTMessageInfo:
        is_status = isinstance(event, Heartbeat)
        topic = f"{self._topic}/{'status' if is_status else 'events'}"
        return self._client.publish(topic, encode_event(event), AT_LEAST_ONCE, retain=is_status)

    def _repeat(self, delivered: Event) -> None:
        now_s = time.monotonic()
        if isinstance(delivered, Incident) and delivered.state == "close":
            self._closed = [*self._closed[-_MOST_REPEATED:], (now_s, delivered)]
        if now_s >= self._repeat_at_s:
            self._repeat_at_s = math.inf
            for _, incident in self._closed:
                self._publish(incident)
        if self._repeat_at_s == math.inf:
            self._closed = [pair for pair in self._closed if pair[0] > now_s - _REPEAT_SINCE_S]

    def _wait_for(self, receipt: MQTTMessageInfo) -> None:
        # A message that found the connection gone is queued, but its receipt would raise for ever.
        receipt.rc = type(receipt.rc).MQTT_ERR_SUCCESS
        receipt.wait_for_publish(_ANSWER_S)
        if not receipt.is_published():
            connected = self._broker.connected.is_set()
            raise OSError("it does not acknowledge" if connected else self._broker.trouble)

    def _announce(self, state: str) -> MQTTMessageInfo:
        return self._client.publish(f"{self._topic}/state", state, AT_LEAST_ONCE, retain=True)

    def _on_connect(self) -> None:
        self._announce("online")
        for topic, payload in self._discovery:
            self._client.publish(topic, payload, AT_MOST_ONCE, retain=True)
        if self._broker.has_failed:
            self._repeat_at_s = time.monotonic() + _REPEAT_AFTER_S
