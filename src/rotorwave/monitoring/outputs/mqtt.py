"""Events to an MQTT broker, under PREFIX/SENSOR/."""

import secrets
import threading
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import escape_name
from rotorwave.monitoring.events import Event, Status
from rotorwave.monitoring.outputs.addresses import parse_address, tls_context
from rotorwave.monitoring.outputs.json_lines import encode_event
from rotorwave.monitoring.outputs.outlet import Sink
from rotorwave.monitoring.settings import Settings

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S = 10
_ANSWER_S = 2.0
_AT_LEAST_ONCE = 1


class MqttSink(Sink[Event]):
    """An event counts as delivered once the broker has acknowledged it."""

    code = "mqtt"

    def __init__(self, url: str, settings: Settings) -> None:
        address = parse_address(url, flag="--mqtt", ports=_PORTS)
        prefix = address.path or "rotorwave"
        if {"+", "#"} & set(prefix) or prefix.startswith("$") or not prefix.isprintable():
            raise InputError("The path of --mqtt begins every topic, so it cannot hold +, # or $.")
        self.name, self._topic = f"MQTT at {address}", f"{prefix}/{escape_name(settings.name)}"
        self._connected = threading.Event()
        self._trouble = "it does not answer"
        self._in_flight: tuple[Event, MQTTMessageInfo] | None = None
        # Under one id, a new connection replaces a dead one before that one's will is sent.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"rotorwave{secrets.token_hex(7)}"
        )
        if settings.mqtt_password and not settings.mqtt_username:
            raise InputError("mqtt_password needs mqtt_username too.")
        if settings.mqtt_username:
            client.username_pw_set(settings.mqtt_username, settings.mqtt_password)
        if address.scheme == "mqtts":
            client.tls_set_context(tls_context(settings.mqtt_ca))
        elif settings.mqtt_ca:
            raise InputError("mqtt_ca is for TLS. Begin the address with mqtts://.")
        elif settings.mqtt_password and address.host not in ("localhost", "127.0.0.1", "::1"):
            warn(f"{self.name}: the password travels unencrypted. mqtts:// would protect it.")
        client.will_set(f"{self._topic}/state", "offline", _AT_LEAST_ONCE, retain=True)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = self._on_connect_fail
        client.reconnect_delay_set(1, 4)
        client.connect_async(address.host, address.port, _KEEPALIVE_S)
        client.loop_start()

    def send(self, item: Event) -> None:
        if not self._connected.wait(_ANSWER_S):
            raise OSError(self._trouble)
        # The client itself sends an unacknowledged message again, so it is only waited for.
        if self._in_flight:
            earlier, receipt = self._in_flight
            self._wait_for(receipt)
            self._in_flight = None
            if earlier is item:
                return
        is_status = isinstance(item, Status)
        topic = f"{self._topic}/{'status' if is_status else 'events'}"
        receipt = self._client.publish(topic, encode_event(item), _AT_LEAST_ONCE, retain=is_status)
        self._in_flight = item, receipt
        self._wait_for(receipt)
        self._in_flight = None

    def close(self) -> None:
        if self._connected.is_set():
            # A broker sends the will only for a client that vanishes, not for one that leaves.
            with suppress(OSError):
                self._wait_for(self._announce("offline"))
                self._client.disconnect()
                self._client.loop_stop()
                return
        self._client.disconnect()

    def _wait_for(self, receipt: MQTTMessageInfo) -> None:
        # A message that found the connection gone is queued, but its receipt would raise for ever.
        receipt.rc = type(receipt.rc).MQTT_ERR_SUCCESS
        receipt.wait_for_publish(_ANSWER_S)
        if not receipt.is_published():
            raise OSError("it does not acknowledge" if self._connected.is_set() else self._trouble)

    def _announce(self, state: str) -> MQTTMessageInfo:
        return self._client.publish(f"{self._topic}/state", state, _AT_LEAST_ONCE, retain=True)

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: Any, ____: Any) -> None:
        if reason.is_failure:
            self._trouble = f"it refuses the connection ({reason})"
        else:
            self._announce("online")
            self._connected.set()

    def _on_connect_fail(self, *_: Any) -> None:
        secure = ", or its certificate is not trusted" * ("mqtts:" in self.name)
        self._trouble = f"it cannot be reached{secure}"

    def _on_disconnect(self, *_: Any) -> None:
        if self._connected.is_set():
            self._connected.clear()
            self._trouble = "the connection was lost"
