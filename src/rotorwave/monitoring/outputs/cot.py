"""Cursor-on-Target for TAK.

One antenna gives no bearing and no range, so every marker lies at the sensor, says so, and states
its error as unknown.
"""

import secrets
import socket
import ssl
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import suppress

from rotorwave.core.errors import InputError, import_extra
from rotorwave.core.files import escape_name
from rotorwave.core.units import format_band
from rotorwave.monitoring.events import Alert, Clear, Event, Status
from rotorwave.monitoring.outputs.addresses import parse_address, tls_context
from rotorwave.monitoring.outputs.outlet import Sink
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.situation import Heard

# Unknown unmanned rotorcraft, and friendly ground sensor.
_DRONE_TYPE, _SENSOR_TYPE = "a-u-A-M-H-Q", "a-f-G-E-S"
# A person typed the position in.
_HOW = "h-e"
_STALE_S, _ENDED_STALE_S = 60, 5
_TIMEOUT_S = 3.0


class CotSink(Sink[Event]):
    """Each status sends the sensor and its alerts again, which keeps them on the map."""

    code = "cot"
    status_every_s = 10.0

    def __init__(self, url: str, settings: Settings) -> None:
        with warnings.catch_warnings(action="ignore"):
            # It warns of its own extras, which are for features that are not used here.
            self._pytak = import_extra("pytak", extra="live", needed_for="--cot")
        ports = dict.fromkeys(("udp", "tcp", "tls"))
        self._address = parse_address(url.replace("udp+wo:", "udp:"), flag="--cot", ports=ports)
        if not settings.position:
            raise InputError("--cot puts alerts at the sensor, so it needs --position LAT,LON.")
        self.name, self._position = f"CoT at {self._address}", settings.position
        self._uid, self._run = f"rotorwave.{escape_name(settings.name)}", secrets.token_hex(3)
        self._tls: ssl.SSLContext | None = None
        if self._address.scheme == "tls":
            self._tls = tls_context(
                settings.cot_ca, settings.cot_cert, settings.cot_key, settings.cot_key_password
            )
        elif settings.cot_ca or settings.cot_cert:
            raise InputError("cot_ca and cot_cert are for TLS. Begin the address with tls://.")
        self._socket: socket.socket | None = None

    def send(self, item: Event) -> None:
        try:
            for message in self._messages(item):
                self._transmit(message)
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        if self._socket:
            # Closing on unread data resets the connection, and takes the last messages with it.
            with suppress(OSError):
                _still_open(self._socket)
            self._socket.close()
        self._socket = None

    def _messages(self, event: Event) -> Iterator[bytes]:
        if isinstance(event, Alert | Clear):
            yield self._marker(event, event.emitter)
        elif isinstance(event, Status):
            state = " ".join(problem.message for problem in event.problems) or "Listening."
            remarks = f"rotorwave drone sensor. {'Stopped.' if event.last else state}"
            yield self._build(event, self._uid, _SENSOR_TYPE, event.sensor, remarks, event.last)
            yield from (self._marker(event, heard) for heard in event.emitters if heard.alerted)

    def _marker(self, event: Event, heard: Heard) -> bytes:
        ended = isinstance(event, Clear)
        state = f"Cleared ({event.reason})" if isinstance(event, Clear) else "On the air"
        remarks = (
            f"{state} at {event.time}: {heard.title}, {format_band(heard.low_hz, heard.high_hz)}. "
            f"This is the sensor's position, not the drone's. Evidence: {heard.evidence}."
        )
        callsign = f"{heard.title} heard by {event.sensor} (sensor position)"
        uid = f"{self._uid}.{self._run}.{heard.id}"
        return self._build(event, uid, _DRONE_TYPE, callsign, remarks, ended)

    def _build(
        self, event: Event, uid: str, kind: str, callsign: str, remarks: str, ended: bool
    ) -> bytes:
        pytak, mark = self._pytak, "SIMULATED " * event.simulated
        detail = ET.Element("detail")
        pytak.add_remarks(detail, [_printable(mark + remarks)])
        element = pytak.cot_event(
            uid=uid,
            cot_type=kind,
            how=_HOW,
            stale=_ENDED_STALE_S if ended else _STALE_S,
            point=pytak.cot_point(*self._position, precision=6),
            detail=detail,
            callsign=_printable(mark + callsign),
        )
        return pytak.serialize_cot(element, trailing_newline=True)

    def _transmit(self, message: bytes) -> None:
        scheme, host, port, _ = self._address
        if scheme == "udp":
            family, kind, *_, target = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
            with socket.socket(family, kind) as sender:
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                sender.sendto(message, target)
            return
        # A write to a closed connection succeeds once, and that message would be lost.
        if self._socket and not _still_open(self._socket):
            self.close()
        if not self._socket:
            self._socket = socket.create_connection((host, port), _TIMEOUT_S)
            if self._tls:
                self._socket = self._tls.wrap_socket(self._socket, server_hostname=host)
        self._socket.settimeout(_TIMEOUT_S)
        self._socket.sendall(message)


def _still_open(connection: socket.socket) -> bool:
    """Also throws away what the server has sent, which is everyone else's markers."""
    connection.setblocking(False)
    try:
        while connection.recv(1 << 16):
            pass
    except (BlockingIOError, ssl.SSLWantReadError):
        return True
    return False


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text)
