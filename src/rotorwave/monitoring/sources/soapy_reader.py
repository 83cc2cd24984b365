"""Reading a radio's stream: its samples, its losses, and what must be passed over at a retuning."""

import math
import time
from collections.abc import Iterator
from threading import Event

import numpy as np

from rotorwave.monitoring.sources.soapy_library import CORRUPTION, OVERFLOW, Device
from rotorwave.monitoring.sources.source import POLL_S, Arrival, Gap, Gatherer, SourceLostError
from rotorwave.pipeline.blocks import Stream

# Some drivers only time out when their radio is unplugged.
_DEAD_AFTER_S = 3.0
# No driver holds more than this, so one that never runs dry is making samples on demand.
_MOST_BACKLOG_S = 1.0
# A radio that loses samples unsaid never catches up with the clock, and is given up on after this.
_LONGEST_DRAIN_S = 0.25
# A driver that waits whatever the timeout then waits for no more than this.
_DRAIN_READ_S = 5e-3
# Time stamps are rounded, so a smaller step than this is no gap.
_STAMP_SLACK_SAMPLES = 2


class Reader:
    def __init__(self, stream: Stream, device: Device, block_samples: int, stop: Event) -> None:
        self._device, self._stop = device, stop
        self._gatherer = Gatherer(block_samples, stream.sample_format)
        self._rate_hz, self._sample_bytes = stream.sample_rate_hz, stream.sample_format.sample_bytes
        self._next_ns: int | None = None
        self._heard_at_s = time.monotonic()
        # Samples that were read or are known to be missing, and overflows that hide how many.
        self._position = self._overflows = 0
        # When sample 0 was taken, as told by the read that came soonest after its samples.
        self._origin_s = math.inf

    def listen(self, center_hz: float | None, samples: float) -> Iterator[Arrival]:
        gatherer, overflowed = self._gatherer, False
        try:
            while samples > 0 and not self._stop.is_set():
                space = gatherer.space
                count, missed = self._read(space, samples, POLL_S)
                if count <= 0:
                    overflowed |= count in (OVERFLOW, CORRUPTION)
                    if not overflowed:
                        yield from gatherer.flush(center_hz)
                        yield None
                    continue
                samples -= count
                if missed or overflowed:
                    yield from gatherer.cut(center_hz)
                    yield Gap(missed)
                    yield from gatherer.copy(space[: count * self._sample_bytes].data, center_hz)
                    overflowed = False
                else:
                    yield from gatherer.filled(count * self._sample_bytes, center_hz)
        except SourceLostError:
            yield from gatherer.cut(center_hz)
            raise
        yield from gatherer.cut(center_hz)

    def settle(self, settle_s: float) -> Gap:
        """After a change of setting, pass over what the driver held before it, and ``settle_s``."""
        start, overflows = self._position, self._overflows
        self._drain()
        self._origin_s = math.inf
        stop = self._position + round(settle_s * self._rate_hz)
        while self._position < stop and not self._stop.is_set():
            self._read(self._gatherer.space, stop - self._position, POLL_S)
        exact = self._overflows == overflows or self._next_ns is not None
        return Gap(self._position - start, lost=False, exact=exact)

    def _drain(self) -> None:
        """Until the driver runs dry or, since some wait whatever the timeout, keeps us waiting.

        A slow read alone proves nothing: this thread may have been held up. So the clock must also
        say that every sample from before the change has been read.
        """
        changed_s, rate_hz = time.monotonic(), self._rate_hz
        first_fresh = (changed_s - self._origin_s) * rate_hz
        last = self._position + _MOST_BACKLOG_S * rate_hz
        while self._position < last and not self._stop.is_set():
            asked_s = time.monotonic()
            count, _ = self._read(self._gatherer.space, math.ceil(_DRAIN_READ_S * rate_hz), 0)
            if count == OVERFLOW:
                continue
            now_s = time.monotonic()
            fresh = self._position >= first_fresh or now_s > changed_s + _LONGEST_DRAIN_S
            if count <= 0 or (fresh and now_s - asked_s > 0.5 * count / rate_hz):
                return

    def _read(self, space: np.ndarray, most: float, timeout_s: float) -> tuple[int, int]:
        """The driver's result, and the samples that its time stamps show to be missing before."""
        wanted = int(min(len(space) // self._sample_bytes, most))
        count, time_ns = self._device.read(space.ctypes.data, wanted, timeout_s)
        now_s, rate_hz, missed = time.monotonic(), self._rate_hz, 0
        if count <= 0:
            self._overflows += count in (OVERFLOW, CORRUPTION)
            if now_s > self._heard_at_s + _DEAD_AFTER_S and count != OVERFLOW:
                raise SourceLostError(f"it has sent nothing for {_DEAD_AFTER_S:g} s")
            return count, 0
        if time_ns is not None and self._next_ns is not None:
            missed = round((time_ns - self._next_ns) * 1e-9 * rate_hz)
        missed *= missed > _STAMP_SLACK_SAMPLES
        first_ns = self._next_ns if time_ns is None else time_ns
        self._next_ns = None if first_ns is None else first_ns + round(1e9 * count / rate_hz)
        self._heard_at_s, self._position = now_s, self._position + missed + count
        self._origin_s = min(self._origin_s, now_s - self._position / rate_hz)
        return count, missed
