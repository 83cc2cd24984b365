"""Samples from GNU Radio's ZMQ PUB Sink or ZMQ PUSH Sink."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Event

import zmq

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_hz, format_rate
from rotorwave.monitoring.sources.gnuradio_tags import Tag, has_header, parse_header
from rotorwave.monitoring.sources.source import (
    POLL_S,
    Arrival,
    Arrivals,
    Gap,
    Gatherer,
    Source,
    SourceLostError,
)
from rotorwave.pipeline.problems import Problem

_POLL_MS = round(1e3 * POLL_S)
_HIGHEST_HZ = 1e12
_SOCKET_OPTIONS = {
    zmq.RECONNECT_IVL: 200,
    zmq.RECONNECT_IVL_MAX: 1000,
    zmq.MAXMSGSIZE: 1 << 28,
    # A sender whose cable is pulled says no goodbye.
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 5,
    zmq.TCP_KEEPALIVE_INTVL: 2,
    zmq.TCP_KEEPALIVE_CNT: 3,
}


@dataclass
class ZeromqSource(Source):
    endpoint: str
    # The centre in the latest tag, which outlasts a connection.
    tagged_hz: float | None = field(default=None, init=False)
    # Samples are coming, and neither --freq nor a tag of this connection has told their centre.
    center_untold: bool = field(default=False, init=False)

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        stream = _Stream(self, Gatherer(block_samples, self.sample_format))
        try:
            with ExitStack() as sockets:
                for message in self._messages(sockets, stop):
                    if message is None:
                        yield from stream.flush()
                        yield None
                    else:
                        yield from stream.take(message)
        except InputError:
            raise
        except ValueError as error:
            yield from stream.flush()
            raise SourceLostError(str(error)) from error
        yield from stream.flush()

    def problems(self) -> Iterator[Problem]:
        if self.center_untold:
            so = "frequencies are offsets, and links out of its band are not reported as missed"
            if self.tagged_hz:
                so = f"it is taken to be at {format_hz(self.tagged_hz)} as before"
            yield Problem(
                "unknown-center",
                f"{self.name} has not told its centre frequency, so {so}. A flowgraph tells it "
                "only when it starts or retunes, and only with Pass Tags. Give --freq.",
            )

    def _messages(self, opened: ExitStack, stop: Event) -> Iterator[memoryview | None]:
        context, poller = opened.enter_context(zmq.Context()), zmq.Poller()
        context.setsockopt(zmq.LINGER, 0)
        # A sink talks only to its own kind of socket, so the one that hears something is right.
        sockets = [opened.enter_context(context.socket(kind)) for kind in (zmq.SUB, zmq.PULL)]
        sockets[0].subscribe(b"")
        partings = {
            socket: opened.enter_context(socket.get_monitor_socket(zmq.EVENT_DISCONNECTED))
            for socket in sockets
        }
        for socket in sockets:
            # An event for a monitor that has gone would block ZeroMQ's own thread.
            opened.callback(_stop_monitoring, socket)
            for option, value in _SOCKET_OPTIONS.items():
                socket.setsockopt(option, value)
            try:
                socket.connect(self.endpoint)
            except zmq.ZMQError as error:
                raise InputError(f"{self.name}: is no address ({error.strerror}).") from None
            poller.register(socket, zmq.POLLIN)
        while not (ready := poller.poll(_POLL_MS)):
            if stop.is_set():
                return
            yield None
        socket = ready[0][0]
        _stop_monitoring(other := sockets[socket is sockets[0]])
        other.close()
        while not stop.is_set():
            try:
                # A PUB key travels as a frame of its own, before the samples.
                yield socket.recv_multipart(zmq.NOBLOCK, copy=False)[-1].buffer
            except zmq.Again:
                if partings[socket].poll(0):
                    raise ValueError("the flowgraph has disconnected") from None
                if not socket.poll(_POLL_MS):
                    yield None


def _stop_monitoring(socket: zmq.Socket[bytes]) -> None:
    if not socket.closed:
        socket.disable_monitor()


class _Stream:
    """Follows one connection's offsets and tags, if it has any."""

    def __init__(self, source: ZeromqSource, gatherer: Gatherer) -> None:
        self._source, self._gatherer = source, gatherer
        self._sample_bytes = source.sample_format.sample_bytes
        self._center_hz = source.tagged_hz or source.centers_hz[0]
        self._tagged: bool | None = None
        self._offset: int | None = None
        self._tuned_hz: float | None = None
        self._previous_samples = 0.0
        self._samples_per_item: float | None = None

    def flush(self) -> Iterator[Arrival]:
        return self._gatherer.flush(self._center_hz)

    def take(self, message: memoryview) -> Iterator[Arrival]:
        if self._tagged is None:
            self._tagged = has_header(message)
        offset, tags, header_bytes = parse_header(message) if self._tagged else (0, [], 0)
        data = message[header_bytes:]
        # A stream of shorts or bytes may be cut between I and Q, but never within a number.
        if len(data) % self._source.sample_format.dtype.itemsize:
            raise ValueError(
                f"a message of {len(data)} bytes does not hold whole "
                f"{self._source.sample_format.datatype} numbers; check --format"
            )
        if self._tagged:
            yield from self._check_offset(offset, len(data) / self._sample_bytes)
        done_bytes = 0
        for tag in sorted(tags, key=lambda tag: tag.offset):
            samples = int((tag.offset - offset) * (self._samples_per_item or 1))
            at_bytes = max(samples * self._sample_bytes, done_bytes)
            yield from self._gatherer.copy(data[done_bytes:at_bytes], self._center_hz)
            done_bytes = at_bytes
            yield from self._heed(tag)
        self._source.center_untold = self._source.centers_hz[0] is None and not self._tuned_hz
        yield from self._gatherer.copy(data[done_bytes:], self._center_hz)

    def _check_offset(self, offset: int, samples: float) -> Iterator[Arrival]:
        if self._offset is not None:
            items = offset - self._offset
            if items < 0:
                raise ValueError("the flowgraph has restarted")
            # Offsets count items, which may be vectors of samples, or I and Q one at a time.
            # A lost message only lowers this ratio, so the highest that was seen is the true one.
            ratio = self._previous_samples / max(items, 1)
            if ratio >= 1 or (ratio == 0.5 and self._source.sample_format.dtype.kind != "f"):
                self._samples_per_item = max(self._samples_per_item or 0, ratio)
            missed = items * (self._samples_per_item or 1) - self._previous_samples
            if missed > 0:
                yield from self._gatherer.cut(self._center_hz)
                yield Gap(math.ceil(missed))
        self._offset, self._previous_samples = offset, samples

    def _heed(self, tag: Tag) -> Iterator[Arrival]:
        """UHD sends these tags at the start, after retuning and after an overflow."""
        source = self._source
        if type(tag.value) not in (int, float) or not 1 <= tag.value < _HIGHEST_HZ:
            return
        if tag.key == "rx_freq":
            yield from self._gatherer.cut(self._center_hz)
            yield Gap(0, lost=tag.value == self._tuned_hz)
            self._tuned_hz = tag.value
            if source.centers_hz[0] is None:
                self._center_hz = source.tagged_hz = float(round(tag.value))
            elif abs(tag.value - source.centers_hz[0]) > 1e3:
                warn(f"{source.name}: --freq overrides the centre that the radio reports.")
        elif tag.key == "rx_rate" and abs(tag.value / source.sample_rate_hz - 1) > 1e-4:
            warn(
                f"{source.name}: the radio reports {format_rate(tag.value)}. "
                "Unless the flowgraph resamples, --rate is wrong."
            )
