"""A connection to an MQTT broker, which keeps trying in a thread of its own."""

import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from rotorwave.core.errors import InputError, warn
from rotorwave.monitoring.outputs.addresses import parse_address, tls_context
from rotorwave.monitoring.settings import Settings

AT_MOST_ONCE, AT_LEAST_ONCE = 0, 1
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S = 10


class Broker:
    """``prefix`` begins every topic. ``trouble`` says why it is not ``connected``."""

    def __init__(self, url: str, settings: Settings, *, flag: str) -> None:
        self._address = address = parse_address(url, flag=flag[0].upper() + flag[1:], ports=_PORTS)
        self.prefix = prefix = address.path or "rotorwave"
        if {"+", "#"} & set(prefix) or prefix.startswith("$") or not prefix.isprintable():
            raise InputError(f"The path of {flag} begins every topic, so it cannot hold +, # or $.")
        self.name, self._settings = f"MQTT at {address}", settings
        self.connected, self.trouble = threading.Event(), "it does not answer"
        self.has_failed = False
        self._tls = tls_context(settings.mqtt_ca) if address.scheme == "mqtts" else None
        if settings.mqtt_password and not settings.mqtt_username:
            raise InputError("mqtt_password needs mqtt_username too.")
        if settings.mqtt_ca and not self._tls:
            raise InputError("mqtt_ca is for TLS. Begin the address with mqtts://.")
        local = address.host in ("localhost", "127.0.0.1", "::1")
        if settings.mqtt_password and not (self._tls or local):
            warn(f"{self.name}: the password travels unencrypted. mqtts:// would protect it.")

    def client(self, client_id: str, **options: Any) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, client_id, **options)
        if self._settings.mqtt_username:
            client.username_pw_set(self._settings.mqtt_username, self._settings.mqtt_password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def connect(self, client: Client, on_connect: Callable[[], None]) -> None:
        def on_answer(_: Client, __: Any, ___: Any, reason: Any, ____: Any) -> None:
            if reason.is_failure:
                self.trouble = f"it refuses the connection ({reason})"
            else:
                on_connect()
                self.connected.set()

        client.on_connect, client.on_disconnect = on_answer, self._on_disconnect
        client.on_connect_fail = self._on_connect_fail
        client.reconnect_delay_set(1, 2)
        client.connect_async(self._address.host, self._address.port, _KEEPALIVE_S)
        client.loop_start()

    def _on_connect_fail(self, *_: Any) -> None:
        secure = ", or its certificate is not trusted" * bool(self._tls)
        self.trouble, self.has_failed = f"it cannot be reached{secure}", True

    def _on_disconnect(self, *_: Any) -> None:
        if self.connected.is_set():
            self.connected.clear()
            self.trouble, self.has_failed = "the connection was lost", True
