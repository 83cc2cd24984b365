"""What a receiver's band and rate keep it from seeing, so that silence is not taken for safety."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from rotorwave.detection.bursts.line_rate import MIN_SAMPLE_RATE_HZ
from rotorwave.detection.bursts.zadoff_chu import MIN_VISIBLE_SHARE, has_chirp
from rotorwave.detection.naming.entries import LEAST_CUT_WIDTH
from rotorwave.dsp.types import Doubles, Mask
from rotorwave.links import Link, Mode, schema

RATE_TOO_LOW = "the sample rate is too low"
OUT_OF_BAND = "no channel lies in the band"
TOO_SHORT = "the recording is too short to be sure"
# A link that is known by its timing needs about this many bursts in view.
_BURSTS_NEEDED = 5
# A channel is in view while the band's edge is this share of its width short of its centre.
_OVERHANG = 0.2
# Channels further apart than this are in different bands.
_BAND_GAP_HZ = 30e6


@dataclass(frozen=True)
class Coverage:
    """``blind_spots`` are the drone links that may be on the air unseen, each with the reason.

    ``partial`` are those that would be seen on only some of their channels, with the others.
    """

    blind_spots: dict[str, str]
    partial: dict[str, str]
    in_a_drone_band: bool
    any_link_in_view: bool


def coverage_of(
    links: Mapping[str, Link],
    *,
    sample_rate_hz: float,
    centers_hz: Sequence[float | None],
    bandwidth_hz: float | None = None,
    duration_s: float = math.inf,
) -> Coverage:
    """``bandwidth_hz`` is the filter's. An unknown centre is taken to suit every link."""
    width_hz = min(bandwidth_hz or math.inf, sample_rate_hz)
    tuned_hz = None if None in centers_hz else np.array(centers_hz, float)
    blind_spots, partial, drones = {}, {}, drone_links(links)
    for link in drones:
        modes = [mode for mode in link.modes if width_hz >= least_width_hz(mode)]
        shares = [_share_in_view(mode, width_hz, tuned_hz) for mode in modes]
        if not modes:
            blind_spots[link.name] = RATE_TOO_LOW
        elif not any(shares):
            blind_spots[link.name] = OUT_OF_BAND
        elif all(duration_s * s < _time_needed_s(m) for m, s in zip(modes, shares, strict=True)):
            blind_spots[link.name] = TOO_SHORT
        elif tuned_hz is not None and (missed := _missed(link, modes, width_hz, tuned_hz)):
            partial[link.name] = missed
    in_a_band = tuned_hz is None or any(
        ((low_hz - width_hz / 2 <= tuned_hz) & (tuned_hz <= high_hz + width_hz / 2)).any()
        for low_hz, high_hz in drone_bands_hz(links)
    )
    return Coverage(blind_spots, partial, in_a_band, len(blind_spots) < len(drones))


def drone_bands_hz(links: Mapping[str, Link]) -> list[tuple[float, float]]:
    """From the lower edge of each band's lowest channel to the upper edge of its highest."""
    edges_hz = sorted(
        (channels_hz.min() - mode.bandwidth_hz / 2, channels_hz.max() + mode.bandwidth_hz / 2)
        for link in drone_links(links)
        for mode in link.modes
        for channels_hz in map(_channels_hz, mode.bands)
    )
    bands_hz: list[tuple[float, float]] = []
    for low_hz, high_hz in edges_hz:
        if bands_hz and low_hz <= bands_hz[-1][1]:
            low_hz, high_hz = bands_hz[-1][0], max(bands_hz.pop()[1], high_hz)
        bands_hz.append((low_hz, high_hz))
    return bands_hz


def describe_ranges(ranges_hz: Sequence[tuple[float, float]]) -> str:
    rounded = ((f"{low_hz / 1e6:.0f}", f"{high_hz / 1e6:.0f}") for low_hz, high_hz in ranges_hz)
    return ", ".join(low if low == high else f"{low}–{high}" for low, high in rounded) + " MHz"


def drone_links(links: Mapping[str, Link]) -> list[Link]:
    return [link for link in links.values() if link.drone and not link.looks_like]


@cache
def _channels_hz(band: schema.Band) -> Doubles:
    return np.array(band.centers_hz)


def _has_references(mode: Mode) -> bool:
    return isinstance(mode.waveform, schema.Ofdm) and has_chirp(mode.waveform)


def least_width_hz(mode: Mode) -> float:
    if isinstance(mode.waveform, schema.FmVideo):
        return MIN_SAMPLE_RATE_HZ
    if _has_references(mode):
        return MIN_VISIBLE_SHARE * mode.bandwidth_hz
    width_hz = mode.min_bandwidth_hz or mode.bandwidth_hz
    return (LEAST_CUT_WIDTH if isinstance(mode.waveform, schema.Ofdm) else 1) * width_hz


def _in_view(mode: Mode, band: schema.Band, width_hz: float, tuned_hz: Doubles | None) -> Mask:
    """For each centre, which of the band's channels."""
    channels_hz = _channels_hz(band)
    centers_hz = channels_hz[[len(channels_hz) // 2]] if tuned_hz is None else tuned_hz
    reach_hz = width_hz / 2 + _OVERHANG * mode.bandwidth_hz
    return np.asarray(abs(channels_hz - centers_hz[:, None]) < reach_hz)


def _share_in_view(mode: Mode, width_hz: float, tuned_hz: Doubles | None) -> float:
    """Of its bursts, at the best centre."""
    share = max(_in_view(mode, band, width_hz, tuned_hz).mean(axis=1).max() for band in mode.bands)
    return float(share > 0 if mode.hopping.rule == "fixed" else share)


def _missed(link: Link, modes: Sequence[Mode], width_hz: float, tuned_hz: Doubles) -> str | None:
    """A link that stays on a channel is missed on each one out of view; a hopper only by band."""
    heard: dict[float, bool] = {}
    hopping_bands_hz = []
    for mode in modes:
        for band in mode.bands:
            channels_hz = _channels_hz(band)
            seen = np.asarray(_in_view(mode, band, width_hz, tuned_hz).any(axis=0))
            if mode.hopping.rule != "fixed" and seen.any():
                hopping_bands_hz.append((channels_hz.min(), channels_hz.max()))
                continue
            for hertz, in_view in zip(channels_hz.tolist(), seen.tolist(), strict=True):
                heard[hertz] = heard.get(hertz, False) or in_view
    hops = all(mode.hopping.rule != "fixed" for mode in link.modes)
    if hops:
        heard = {hz: any(low <= hz <= high for low, high in hopping_bands_hz) for hz in heard}
    if not (ranges_hz := list(_unheard_ranges_hz(heard))):
        return None
    count = f"{sum(not seen for seen in heard.values())} of its {len(heard)} channels: "
    return f"unheard on {'' if hops else count}{describe_ranges(ranges_hz)}"


def _unheard_ranges_hz(heard: Mapping[float, bool]) -> Iterator[tuple[float, float]]:
    run_hz: list[float] = []
    for hertz in [*sorted(heard), math.inf]:
        if run_hz and (heard.get(hertz, True) or hertz - run_hz[-1] > _BAND_GAP_HZ):
            yield run_hz[0], run_hz[-1]
            run_hz = []
        if not heard.get(hertz, True):
            run_hz.append(hertz)


def _time_needed_s(mode: Mode) -> float:
    if not isinstance(mode.timing, schema.Frames):
        return 5e-3
    bursts = 1 if _has_references(mode) else _BURSTS_NEEDED
    return bursts * mode.timing.period_s / sum(not slot.reply for slot in mode.timing.slots)
