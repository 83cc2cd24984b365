"""Setting a radio up. Many drivers ignore what they cannot do, so every setting is read back."""

import math

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_hz
from rotorwave.monitoring.settings import AUTOMATIC_GAIN, Gain
from rotorwave.monitoring.sources.soapy_drivers import driver_named
from rotorwave.monitoring.sources.soapy_library import (
    Device,
    Range,
    find_devices,
    installed_drivers,
    parse_arguments,
)
from rotorwave.monitoring.sources.source import PASSBAND_SHARE, SourceLostError

# A synthesiser's steps are far finer than this.
_TUNING_SLACK_HZ = 10e3
RATE_SLACK = 1e-6
# A filter under this share of the rate was left over from another rate.
_NARROW_FILTER_SHARE = 0.7
# SDRplay's stages are reductions, to which SoapySDR would add an overall gain.
_IF_REDUCTION, _RF_REDUCTION = "IFGR", "RFGR"


class OutOfReachError(SourceLostError):
    """The radio does not tune to a centre."""


class Radio:
    """Each setter gives what the radio really took. Errors are clauses that follow "because"."""

    def __init__(self, arguments: str, channel: int) -> None:
        given = parse_arguments(arguments)
        name = given.get("driver") or next(iter(find_devices(arguments)), {}).get("driver", "")
        self.driver = driver_named(name)
        try:
            self.device = Device({**self.driver.device_arguments, **given}, channel)
        except SourceLostError as error:
            if name and name not in installed_drivers():
                how = self.driver.install or "Check its name"
                raise SourceLostError(f"no driver {name!r} is installed. {how}") from error
            if "no match" in str(error).lower():
                raise SourceLostError("no such radio is found") from error
            raise

    def close(self) -> None:
        self.device.close()

    def set_antenna(self, name: str) -> None:
        _require(name, self.device.names("listAntennas"), kind="antenna")
        self.device.ask("setAntenna", name.encode())

    def set_rate(self, wanted_hz: float) -> float:
        self.device.ask("setSampleRate", wanted_hz)
        rate_hz = self.device.ask("getSampleRate") or wanted_hz
        # Asked only now, since a USRP's list follows the clock that the rate has chosen.
        ranges = self.device.ranges("getSampleRateRange")
        if self.driver.any_rate and ranges and all(low == high for low, high in ranges):
            ranges = [Range(min(ranges).low, max(ranges).high)]
        possible_hz = _nearest(rate_hz, ranges)
        if math.isclose(possible_hz, rate_hz, rel_tol=RATE_SLACK):
            return rate_hz
        self.device.ask("setSampleRate", possible_hz)
        return self.device.ask("getSampleRate") or possible_hz

    def set_filter(self, wanted_hz: float | None, sample_rate_hz: float) -> float | None:
        """Without a wish, the filter is made to suit the rate. None if its width is not known."""
        ranges = self.device.ranges("getBandwidthRange")
        if self.driver.filter_share and ranges:
            most_hz = wanted_hz or self.driver.filter_share * sample_rate_hz
            wanted_hz = max((low for low, _ in ranges if low <= most_hz), default=min(ranges).low)
        elif 0 < self.device.ask("getBandwidth") < _NARROW_FILTER_SHARE * sample_rate_hz:
            spans = [span for span in ranges if span.low < span.high]
            wanted_hz = wanted_hz or _nearest(PASSBAND_SHARE * sample_rate_hz, spans)
        if wanted_hz:
            self.device.ask("setBandwidth", wanted_hz)
        return self.device.ask("getBandwidth") or None

    def check_reach(self, center_hz: float) -> None:
        ranges = self.device.ranges("getFrequencyRange")
        if _nearest(center_hz, ranges) != center_hz:
            reach = ", ".join(f"{format_hz(low)} to {format_hz(high)}" for low, high in ranges)
            raise OutOfReachError(f"it tunes from {reach}, and not to {format_hz(center_hz)}")

    def tune(self, center_hz: float) -> None:
        self.device.ask("setFrequency", center_hz, None)
        tuned_hz = self.device.ask("getFrequency") or center_hz
        if abs(tuned_hz - center_hz) > _TUNING_SLACK_HZ:
            raise OutOfReachError(
                f"it stays at {format_hz(tuned_hz)} when it is tuned to {format_hz(center_hz)}"
            )

    def gain_range_db(self) -> Range | None:
        """Of one figure for all stages, in which more is always more sensitive."""
        if self.driver.gain_steps_db:
            # A HackRF's RF amplifier is easily overloaded, so it is on only where it is named.
            ranges = filter(None, map(self.device.gain_range_db, ("LNA", "VGA")))
            return Range(0, sum(span.high for span in ranges))
        if reduction := self._reduction_range_db():
            return Range(0, reduction.high - reduction.low)
        return self.device.gain_range_db("")

    def set_gain(self, gain: Gain) -> Gain:
        automatic = gain == AUTOMATIC_GAIN
        if self.device.ask("hasGainMode"):
            self.device.ask("setGainMode", automatic)
        elif automatic:
            raise InputError("it has no automatic gain")
        return tuple(
            (stage, self._set_stage(stage, gain_db) if stage else self._set_overall(gain_db))
            for stage, gain_db in gain
        )

    def gain(self) -> Gain | None:
        """As it stands, by stage. None if the driver does not say."""
        if self.device.ask("hasGainMode") and self.device.ask("getGainMode"):
            return AUTOMATIC_GAIN
        stages = filter(self.device.gain_range_db, self.device.names("listGains"))
        return tuple((s, self.device.ask("getGainElement", s.encode())) for s in stages) or None

    def _reduction_range_db(self) -> Range | None:
        reduces = _IF_REDUCTION in self.device.names("listGains")
        return self.device.gain_range_db(_IF_REDUCTION) if reduces else None

    def _set_overall(self, gain_db: float) -> float:
        _check_gain("gain", gain_db, span := self.gain_range_db())
        if steps_db := self.driver.gain_steps_db:
            # The driver's own split loses up to a step of the LNA, and turns the amplifier on.
            lna = self.device.gain_range_db("LNA") or Range(0, 0)
            lna_db = self._set_stage("LNA", lna.nearest(gain_db / 2 + steps_db["LNA"] / 2))
            self._set_stage("AMP", 0)
            return lna_db + self._set_stage("VGA", gain_db - lna_db)
        if reduction := self._reduction_range_db():
            self._set_stage(_RF_REDUCTION, 0)
            return reduction.high - self._set_stage(_IF_REDUCTION, reduction.high - gain_db)
        self.device.ask("setGain", gain_db)
        return self.device.ask("getGain") if span else gain_db

    def _set_stage(self, stage: str, gain_db: float) -> float:
        _require(stage, self.device.names("listGains"), kind="gain stage")
        _check_gain(stage, gain_db, span := self.device.gain_range_db(stage))
        if step_db := self.driver.gain_steps_db.get(stage):
            # The amplifier has one step, and any figure above zero turns it on.
            whole = span and span.high == step_db
            gain_db = step_db * (math.ceil if whole else math.floor)(gain_db / step_db)
        self.device.ask("setGainElement", stage.encode(), gain_db)
        return self.device.ask("getGainElement", stage.encode()) if span else gain_db


def describe_gain(gain: Gain) -> str:
    """As ``--gain`` takes it."""
    return ",".join(f"{stage}={db:g}" if stage else f"{db:g}" for stage, db in gain) or "auto"


def _nearest(value: float, ranges: list[Range]) -> float:
    candidates = (span.nearest(value) for span in ranges)
    return min(candidates, key=lambda candidate: abs(candidate - value), default=value)


def _check_gain(name: str, gain_db: float, span: Range | None) -> None:
    if span and span.nearest(gain_db) != gain_db:
        raise InputError(f"its {name} goes from {span.low:g} to {span.high:g}, not to {gain_db:g}")


def _require(name: str, names: list[str], *, kind: str) -> None:
    if name not in names:
        raise InputError(f"it has no {kind} {name!r}, only {', '.join(names) or 'none'}")
