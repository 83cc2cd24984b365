"""Cursor-on-Target for TAK.

One antenna gives no bearing and no range, so every marker lies at the sensor, says so, and states
its error as unknown.
"""

import socket
import ssl
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import suppress

from rotorwave.core.errors import InputError, import_extra
from rotorwave.core.files import escape_name
from rotorwave.core.text import printable
from rotorwave.monitoring.events import Event, Heartbeat, Incident, MergedIncident, Position, Status
from rotorwave.monitoring.incidents.wording import describe
from rotorwave.monitoring.outputs.addresses import parse_address, tls_context
from rotorwave.monitoring.outputs.outlet import Sink
from rotorwave.monitoring.settings import Settings

# Unmanned rotorcraft that are unknown, pending and friendly, and a friendly ground sensor.
_TYPES = {"drone": "a-u-A-M-H-Q", "suspect": "a-p-A-M-H-Q", "friendly": "a-f-A-M-H-Q"}
_SENSOR_TYPE = "a-f-G-E-S"
# OpenSSL's codes for a certificate that names another host or address.
_WRONG_NAME = (62, 64)
# A person typed the position in.
_HOW = "h-e"
_STALE_S, _ENDED_STALE_S = 60, 5
_TIMEOUT_S = 3.0


class CotSink(Sink[Event]):
    """Each status sends the sensor and its incidents again, which keeps them on the map."""

    code = "cot"
    status_every_s = 10.0
    updates_kept = 10

    def __init__(self, url: str, settings: Settings) -> None:
        with warnings.catch_warnings(action="ignore"):
            # It warns of its own extras, which are for features that are not used here.
            self._pytak = import_extra("pytak", extra="live", needed_for="--cot")
        ports = dict.fromkeys(("udp", "tcp", "tls"))
        self._address = parse_address(url.replace("udp+wo:", "udp:"), flag="--cot", ports=ports)
        self.name = f"CoT at {self._address}"
        self._server_name = settings.cot_server_name or self._address.host
        self._tls: ssl.SSLContext | None = None
        if self._address.scheme == "tls":
            self._tls = tls_context(
                settings.cot_ca, settings.cot_cert, settings.cot_key, settings.cot_key_password
            )
        elif settings.cot_ca or settings.cot_cert or settings.cot_server_name:
            raise InputError(
                "cot_ca, cot_cert and cot_server_name are for TLS. Begin the address with tls://."
            )
        self._socket: socket.socket | None = None

    def send(self, item: Event) -> None:
        try:
            for message in self._messages(item):
                self._transmit(message)
        except OSError as error:
            self.close()
            if getattr(error, "verify_code", None) in _WRONG_NAME:
                raise OSError(
                    f"its certificate is not for {self._server_name}. Set cot_server_name to the "
                    'name in it, which for TAK Server is usually "takserver"'
                ) from error
            raise

    def close(self) -> None:
        if self._socket:
            # Closing on unread data resets the connection, and takes the last messages with it.
            with suppress(OSError):
                _still_open(self._socket)
            self._socket.close()
        self._socket = None

    def _messages(self, event: Event) -> Iterator[bytes]:
        if isinstance(event, Status) and event.position:
            state = " ".join(problem.message for problem in event.problems) or "Listening."
            remarks = f"rotorwave drone sensor. {'Stopped.' if event.last else state}"
            uid, at = f"rotorwave.{escape_name(event.sensor)}", event.position
            yield self._build(event, at, uid, _SENSOR_TYPE, event.sensor, remarks, event.last)
        if isinstance(event, Incident):
            yield from self._marker(event)
        elif isinstance(event, Heartbeat):
            for incident in event.incidents or ():
                yield from self._marker(incident)

    def _marker(self, incident: Incident) -> Iterator[bytes]:
        """A hub's lies at the sensor that hears best, of those that have a position."""
        sensor, position = incident.sensor, incident.position
        if isinstance(incident, MergedIncident):
            placed = [one for one in incident.by_sensor if one.position]
            if not placed:
                return
            best = max(placed, key=lambda o: (o.sensor == incident.sensor, o.on_air, o.snr_db or 0))
            sensor, position = best.sensor, best.position
        assert position
        ended = incident.state == "close"
        state = "On the air" if incident.on_air else "Not heard now"
        remarks = (
            f"{f'Cleared ({incident.reason})' if ended else state} at {incident.time}: "
            f"{describe(incident)}. This is the sensor's position, not the drone's."
        )
        callsign = f"{incident.title} heard by {sensor} (sensor position)"
        uid, kind = f"rotorwave.{escape_name(incident.incident)}", _TYPES[incident.level]
        yield self._build(incident, position, uid, kind, callsign, remarks, ended)

    def _build(
        self,
        event: Event,
        at: Position,
        uid: str,
        kind: str,
        callsign: str,
        remarks: str,
        ended: bool,
    ) -> bytes:
        pytak, mark = self._pytak, "SIMULATED " * event.simulated
        detail = ET.Element("detail")
        pytak.add_remarks(detail, [printable(mark + remarks)])
        element = pytak.cot_event(
            uid=uid,
            cot_type=kind,
            how=_HOW,
            stale=_ENDED_STALE_S if ended else _STALE_S,
            point=pytak.cot_point(*at, precision=6),
            detail=detail,
            callsign=printable(mark + callsign),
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
                self._socket = self._tls.wrap_socket(
                    self._socket, server_hostname=self._server_name
                )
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
