"""A radio through SoapySDR, at one centre frequency or stepping through several."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_hz, format_rate
from rotorwave.monitoring.settings import AUTOMATIC_GAIN, Settings
from rotorwave.monitoring.sources.soapy_library import CORRUPTION, OVERFLOW, Device
from rotorwave.monitoring.sources.source import (
    POLL_S,
    Arrival,
    Arrivals,
    Gap,
    Gatherer,
    Source,
    SourceLostError,
)
from rotorwave.recordings.sample_format import SampleFormat

# Others, such as packed 12-bit samples, are left to the driver to convert.
_NATIVE_FORMATS = ("CS8", "CS16")
_CONVERTED_FORMAT = "CF32"
# Some drivers only time out when their radio is unplugged.
_DEAD_AFTER_S = 3.0
# No driver holds more than this, so one that never runs dry is making samples on demand.
_MOST_BACKLOG_S = 0.25
# Time stamps are rounded, so a smaller step than this is no gap.
_STAMP_SLACK_SAMPLES = 2


@dataclass
class SoapySource(Source):
    arguments: str
    settings: Settings
    stream_format: str
    device: Device | None

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        try:
            self.device = self.device or _connect(self.arguments, self.settings)
        except InputError as error:
            raise SourceLostError(str(error)) from error
        reader = _Reader(self, self.device, Gatherer(block_samples, self.sample_format), stop)
        dwell_samples = math.inf
        if len(self.centers_hz) > 1:
            blocks = math.ceil(self.settings.dwell_s * self.sample_rate_hz / block_samples)
            dwell_samples = blocks * block_samples
        try:
            self.device.start(self.stream_format)
            for visit, center_hz in enumerate(itertools.cycle(self.centers_hz)):
                if stop.is_set():
                    return
                if visit:
                    yield reader.retune(center_hz)
                yield from reader.listen(center_hz, dwell_samples)
        finally:
            self.close()

    def close(self) -> None:
        device, self.device = self.device, None
        if device:
            device.close()


class _Reader:
    def __init__(self, source: SoapySource, device: Device, gatherer: Gatherer, stop: Event):
        self._source, self._device, self._gatherer, self._stop = source, device, gatherer, stop
        self._sample_bytes = source.sample_format.sample_bytes
        self._next_ns: int | None = None
        self._heard_at_s = time.monotonic()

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

    def retune(self, center_hz: float | None) -> Gap:
        """Pass over what the driver still holds from the old centre, and the tuner's settling."""
        self._device.ask("setFrequency", center_hz, None)
        return Gap(
            self._discard(_MOST_BACKLOG_S, timeout_s=0)
            + self._discard(self._source.settings.settle_s, timeout_s=POLL_S),
            lost=False,
        )

    def _discard(self, duration_s: float, *, timeout_s: float) -> int:
        wanted, passed = round(duration_s * self._source.sample_rate_hz), 0
        while wanted > 0 and not self._stop.is_set():
            count, missed = self._read(self._gatherer.space, wanted, timeout_s)
            if count > 0:
                wanted, passed = wanted - count, passed + count + missed
            elif not timeout_s and count != OVERFLOW:
                break
        return passed

    def _read(self, space: np.ndarray, most: float, timeout_s: float) -> tuple[int, int]:
        """The driver's result, and the samples that its time stamps show to be missing before."""
        wanted = int(min(len(space) // self._sample_bytes, most))
        count, time_ns = self._device.read(space.ctypes.data, wanted, timeout_s)
        if count <= 0:
            if time.monotonic() > self._heard_at_s + _DEAD_AFTER_S and count != OVERFLOW:
                raise SourceLostError(f"it has sent nothing for {_DEAD_AFTER_S:g} s")
            return count, 0
        self._heard_at_s, rate_hz, missed = time.monotonic(), self._source.sample_rate_hz, 0
        if time_ns is not None and self._next_ns is not None:
            missed = round((time_ns - self._next_ns) * 1e-9 * rate_hz)
        first_ns = self._next_ns if time_ns is None else time_ns
        self._next_ns = None if first_ns is None else first_ns + round(1e9 * count / rate_hz)
        return count, missed if missed > _STAMP_SLACK_SAMPLES else 0


def open_soapy(name: str, arguments: str, settings: Settings) -> SoapySource:
    if not (settings.rate and settings.freq):
        raise InputError(
            f"{name}: a radio needs --rate and --freq, such as --rate 20M --freq 2440M."
        )
    try:
        device = _connect(arguments, settings)
    except InputError as error:
        raise InputError(
            f"{name}: cannot be used, because {error}. "
            "SoapySDRUtil --probe lists the radio and what it can do."
        ) from error
    rate_hz = device.ask("getSampleRate") or settings.rate
    if abs(rate_hz / settings.rate - 1) > 1e-6:
        warn(f"{name}: runs at {format_rate(rate_hz)}, the nearest that it can to --rate.")
    if settings.gain is None:
        warn(f"{name}: is at its driver's own gain, which is often the lowest. Give --gain.")
    if settings.format:
        warn(f"{name}: --format is ignored, since the driver says what it sends.")
    stream_format, full_scale = device.native_format()
    if stream_format not in _NATIVE_FORMATS or full_scale <= 0:
        stream_format, full_scale = _CONVERTED_FORMAT, 1.0
    return SoapySource(
        name,
        rate_hz,
        replace(SampleFormat.parse(stream_format), full_scale=full_scale),
        settings.freq,
        arguments,
        settings,
        stream_format,
        device,
        live=True,
        endless=True,
        advice="Check its cable and power.",
    )


def _connect(arguments: str, settings: Settings) -> Device:
    device = Device(arguments, settings.channel or 0)
    try:
        _configure(device, settings)
    except InputError:
        device.close()
        raise
    return device


def _configure(device: Device, settings: Settings) -> None:
    # Many drivers ignore what they cannot do, so it is checked here.
    ranges_hz = device.frequency_ranges_hz()
    for center_hz in settings.freq:
        if ranges_hz and not any(low <= center_hz <= high for low, high in ranges_hz):
            reach = ", ".join(f"{format_hz(low)} to {format_hz(high)}" for low, high in ranges_hz)
            raise InputError(f"it tunes from {reach}, and not to {format_hz(center_hz)}")
    if settings.antenna:
        _require(settings.antenna, device.names("listAntennas"), kind="antenna")
        device.ask("setAntenna", settings.antenna.encode())
    device.ask("setSampleRate", settings.rate)
    if settings.bandwidth:
        device.ask("setBandwidth", settings.bandwidth)
    device.ask("setFrequency", settings.freq[0], None)
    if settings.gain is None:
        return
    automatic = settings.gain == AUTOMATIC_GAIN
    if device.ask("hasGainMode"):
        device.ask("setGainMode", automatic)
    elif automatic:
        raise InputError("it has no automatic gain")
    for stage, gain_db in settings.gain:
        if stage:
            _require(stage, device.names("listGains"), kind="gain stage")
            device.ask("setGainElement", stage.encode(), gain_db)
        else:
            device.ask("setGain", gain_db)


def _require(name: str, names: list[str], *, kind: str) -> None:
    if name not in names:
        raise InputError(f"it has no {kind} {name!r}, only {', '.join(names) or 'none'}")
