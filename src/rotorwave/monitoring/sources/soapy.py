"""A radio through SoapySDR, at one centre frequency or stepping through several."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from threading import Event

from rotorwave.core.errors import InputError, hold_warnings, warn
from rotorwave.core.units import format_hz, format_rate
from rotorwave.detection.coverage import describe_ranges
from rotorwave.monitoring.settings import AUTOMATIC_GAIN, Gain, Settings
from rotorwave.monitoring.sources.band_plan import centers_of, dwell_samples
from rotorwave.monitoring.sources.soapy_library import parse_arguments
from rotorwave.monitoring.sources.soapy_radio import (
    RATE_SLACK,
    OutOfReachError,
    Radio,
    describe_gain,
)
from rotorwave.monitoring.sources.soapy_reader import Reader
from rotorwave.monitoring.sources.source import Arrivals, Source, SourceLostError
from rotorwave.recordings.sample_format import SampleFormat

# Others, such as packed 12-bit samples, are left to the driver to convert.
_NATIVE_FORMATS = ("CS8", "CS16")
_CONVERTED_FORMAT = "CF32"
_GAIN_SLACK_DB = 1.0


class UnusableRadioError(InputError):
    """A radio is absent, or cannot do what was asked."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"{name}: cannot be used, because {reason}. rotorwave doctor lists the radios and "
            "drivers, and SoapySDRUtil --probe what a radio can do."
        )
        self.reason = reason


@dataclass(frozen=True)
class Tuning:
    """What a radio says that it is set to."""

    sample_rate_hz: float
    bandwidth_hz: float | None
    centers_hz: tuple[float, ...]
    gain: Gain | None


@dataclass
class SoapySource(Source):
    arguments: str
    settings: Settings
    tuning: Tuning
    stream_format: str
    radio: Radio | None

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        centers_hz, settings = self.tuning.centers_hz, self.settings
        samples = math.inf
        if len(centers_hz) > 1:
            samples = dwell_samples(settings.dwell_s, self.sample_rate_hz, block_samples)
        with self.streaming(block_samples, stop) as (radio, reader):
            for visit, center_hz in enumerate(itertools.cycle(centers_hz)):
                if stop.is_set():
                    return
                if visit:
                    radio.tune(center_hz)
                    yield reader.settle(settings.settle_s)
                yield from reader.listen(center_hz, samples)

    @contextmanager
    def streaming(self, block_samples: int, stop: Event) -> Iterator[tuple[Radio, Reader]]:
        """Start the stream, at the first centre. The radio is released afterwards."""
        radio = self.radio = self.radio or self._reconnect()
        try:
            given = parse_arguments(self.settings.stream_args or "")
            usual = radio.driver.stream_arguments(self.sample_rate_hz)
            radio.device.start(self.stream_format, usual | given)
            yield radio, Reader(self, radio.device, block_samples, stop)
        finally:
            self.close()

    def close(self) -> None:
        radio, self.radio = self.radio, None
        if radio:
            radio.close()

    def _reconnect(self) -> Radio:
        same = replace(self.settings, rate=self.sample_rate_hz, freq=self.tuning.centers_hz)
        try:
            # They were given when it was first opened.
            with hold_warnings():
                radio, tuning = _connect(self.name, self.arguments, same)
        except InputError as error:
            raise SourceLostError(str(error)) from error
        if not math.isclose(tuning.sample_rate_hz, self.sample_rate_hz, rel_tol=RATE_SLACK):
            radio.close()
            raise SourceLostError(f"it now runs at {format_rate(tuning.sample_rate_hz)}")
        self.tuning, self.bandwidth_hz = tuning, tuning.bandwidth_hz
        return radio


def open_soapy(name: str, arguments: str, settings: Settings) -> SoapySource:
    if not (settings.band or (settings.rate and settings.freq)):
        raise InputError(
            f"{name}: a radio needs --rate and --freq, such as --rate 20M --freq 2440M, "
            "or else --band, such as --band 2.4."
        )
    try:
        radio, tuning = _connect(name, arguments, settings)
    except InputError as error:
        raise UnusableRadioError(name, str(error).rstrip(".")) from error
    if settings.format:
        warn(f"{name}: --format is ignored, since the driver says what it sends.")
    stream_format, full_scale = radio.device.native_format()
    if stream_format not in _NATIVE_FORMATS or full_scale <= 0:
        stream_format, full_scale = _CONVERTED_FORMAT, 1.0
    return SoapySource(
        name,
        tuning.sample_rate_hz,
        replace(SampleFormat.parse(stream_format), full_scale=full_scale),
        tuning.centers_hz,
        arguments,
        settings,
        tuning,
        stream_format,
        radio,
        bandwidth_hz=tuning.bandwidth_hz,
        live=True,
        endless=True,
        clocked=True,
        advice="Check its cable and power.",
    )


def warn_of_own_gain(source: SoapySource) -> None:
    if (own := source.tuning.gain) == AUTOMATIC_GAIN:
        state = "sets its own gain, so a strong signal can hide a weak one"
    else:
        figures = f" ({describe_gain(own)})" if own else ""
        state = f"is at its driver's own gain{figures}, which may be far too low"
    warn(f"{source.name}: {state}. Give --gain: rotorwave doctor finds one.")


def _connect(name: str, arguments: str, settings: Settings) -> tuple[Radio, Tuning]:
    with ExitStack() as on_failure:
        radio = Radio(arguments, settings.channel or 0)
        on_failure.callback(radio.close)
        if settings.antenna:
            radio.set_antenna(settings.antenna)
        rate_hz = radio.set_rate(settings.rate or radio.driver.usual_rate_hz)
        if not math.isclose(rate_hz, settings.rate or rate_hz, rel_tol=RATE_SLACK):
            warn(f"{name}: runs at {format_rate(rate_hz)}, the nearest that it can to --rate.")
        bandwidth_hz = radio.set_filter(settings.bandwidth, rate_hz)
        if (
            settings.bandwidth
            and bandwidth_hz
            and abs(bandwidth_hz / settings.bandwidth - 1) > 0.01
        ):
            warn(f"{name}: its filter is {format_hz(bandwidth_hz)} wide, and not as asked.")
        wanted_hz = centers_of(settings, rate_hz, bandwidth_hz)
        centers_hz = _try_centers(name, radio, wanted_hz, all_needed=bool(settings.freq))
        tuning = Tuning(rate_hz, bandwidth_hz, centers_hz, _set_gain(name, radio, settings.gain))
        on_failure.pop_all()
    return radio, tuning


def _try_centers(
    name: str, radio: Radio, wanted_hz: Sequence[float], *, all_needed: bool
) -> tuple[float, ...]:
    """Those that it really tunes to. It is left at the first."""
    refusals: dict[float, OutOfReachError] = {}
    for center_hz in reversed(wanted_hz):
        try:
            radio.check_reach(center_hz)
            radio.tune(center_hz)
        except OutOfReachError as error:
            refusals[center_hz] = error
    centers_hz = tuple(hz for hz in wanted_hz if hz not in refusals)
    if refusals and (all_needed or not centers_hz):
        raise refusals[min(refusals)]
    if refusals:
        # A refusal may have left it anywhere.
        radio.tune(centers_hz[0])
        runs = (
            list(run) for out, run in itertools.groupby(wanted_hz, refusals.__contains__) if out
        )
        missed = describe_ranges([(run[0], run[-1]) for run in runs])
        warn(f"{name}: cannot tune to {missed}, so drones there go unheard.")
    return centers_hz


def _set_gain(name: str, radio: Radio, wanted: Gain | None) -> Gain | None:
    if wanted is None:
        return radio.gain()
    gain = radio.set_gain(wanted)
    if any(abs(a[1] - b[1]) > _GAIN_SLACK_DB for a, b in zip(gain, wanted, strict=True)):
        warn(f"{name}: its gain is {describe_gain(gain)}, the nearest that it can to --gain.")
    return gain
