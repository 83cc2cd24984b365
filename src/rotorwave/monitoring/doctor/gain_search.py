"""Finding a radio's gain: the least at which the noise from its antenna drowns its converter's."""

import math
from collections.abc import Iterator, Sequence
from threading import Event
from typing import NamedTuple

import numpy as np

from rotorwave.core.units import power_to_db
from rotorwave.monitoring.sources.soapy import SoapySource
from rotorwave.monitoring.sources.soapy_reader import Reader
from rotorwave.monitoring.sources.source import Piece
from rotorwave.pipeline.levels import LevelMeter
from rotorwave.recordings.sample_format import SampleFormat

_STEP_DB, _LISTEN_S, _BLOCK_SAMPLES = 6.0, 0.05, 1 << 16
# The converter's own noise then costs under half a decibel.
_RISE_DB = 10.0
# Well under what `watch` bears, since a short listen misses the strongest packets.
_MOST_CLIPPED = 0.001
# The floor is the power of the quietest stretches, between bursts.
_STRETCH_SAMPLES, _QUIET_PERCENT = 256, 10
# Centres that differ by this share are in different bands.
_OTHER_BAND = 0.2


class GainChoice(NamedTuple):
    """``limit`` is what kept it from being enough: ``clipping``, ``range`` or nothing."""

    gain_db: float
    limit: str | None


def find_gain(source: SoapySource, stop: Event) -> GainChoice | None:
    """One for all its bands. None if the driver does not say what it can do, or nothing comes."""
    sample_format, settle_s = source.sample_format, source.settings.settle_s
    samples = round(_LISTEN_S * source.sample_rate_hz)
    with source.streaming(_BLOCK_SAMPLES, stop) as (radio, reader):
        if not (span := radio.gain_range_db()):
            return None
        centers_hz = list(_one_in_each_band(source.tuning.centers_hz))
        lowest_dbfs: dict[float, float] = {}
        chosen_db = span.low
        for wanted_db in [*np.arange(span.low, span.high, _STEP_DB).tolist(), span.high]:
            ((_, gain_db),), enough = radio.set_gain((("", wanted_db),)), True
            for center_hz in centers_hz:
                radio.tune(center_hz)
                reader.settle(settle_s)
                floor_dbfs, clipped = _measure(reader, samples, sample_format)
                if stop.is_set():
                    return None
                if clipped > _MOST_CLIPPED:
                    return GainChoice(chosen_db, "clipping")
                enough &= floor_dbfs >= lowest_dbfs.setdefault(center_hz, floor_dbfs) + _RISE_DB
            chosen_db = gain_db
            if enough:
                return GainChoice(chosen_db, None)
    return GainChoice(chosen_db, "range")


def _one_in_each_band(centers_hz: Sequence[float]) -> Iterator[float]:
    band_hz: list[float] = []
    for center_hz in [*sorted(centers_hz), math.inf]:
        if band_hz and center_hz > (1 + _OTHER_BAND) * band_hz[-1]:
            yield band_hz[len(band_hz) // 2]
            band_hz = []
        band_hz.append(center_hz)


def _measure(reader: Reader, count: int, sample_format: SampleFormat) -> tuple[float, float]:
    """The noise floor in dBFS, and the share of samples that clip."""
    meter, powers = LevelMeter(sample_format), [np.empty(0)]
    for piece in reader.listen(None, count):
        if isinstance(piece, Piece):
            meter.add(piece.values)
            samples = sample_format.decode(piece.values)
            whole = len(samples) // _STRETCH_SAMPLES * _STRETCH_SAMPLES
            powers.append(samples[:whole].reshape(-1, _STRETCH_SAMPLES).var(axis=1))
    heard = np.concatenate(powers)
    floor = float(np.percentile(heard, _QUIET_PERCENT)) if len(heard) else 0.0
    # Noise under one step rounds to nothing, and the rounding is then the noise.
    rounding = 0 if sample_format.dtype.kind == "f" else 1 / (6 * sample_format.full_scale**2)
    return power_to_db(max(floor, rounding, 1e-20)), meter.clip_ratio or 0.0
