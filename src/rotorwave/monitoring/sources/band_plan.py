"""The fewest centre frequencies at which a radio of some width hears the drone links of a band."""

import math
from collections.abc import Iterable, Iterator, Mapping

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_hz
from rotorwave.detection.coverage import drone_links, least_width_hz
from rotorwave.links import Link, Mode, link_table, load_links, schema
from rotorwave.monitoring.settings import BANDS_HZ, Settings
from rotorwave.monitoring.sources.source import PASSBAND_SHARE
from rotorwave.pipeline.detectors import MAX_CENTERS

# The lowest and highest centre that would do for one channel, or for one hopper's band.
_Need = tuple[float, float]

# How much of a video signal's width must be in view. Any other signal must be so whole.
_OFDM_VIDEO_SHARE, _FM_VIDEO_SHARE = 0.5, 0.75
# One centre must show this share of the hops that the best centre would.
_HOPS_SHARE = 0.75
# A link that uses fewer channels, or sends more seldom, may stay out of one centre's view.
_FEW_CHANNELS, _SELDOM_S = 6, 0.2
# A signal that all but fills the passband is let overhang it by this share of its own width.
_LEAST_REACH = 0.05


def centers_of(
    settings: Settings, sample_rate_hz: float, bandwidth_hz: float | None = None
) -> tuple[float, ...]:
    """Those of ``freq``, or else the plan for ``band``."""
    if settings.freq or not settings.band:
        return settings.freq
    width_hz = min(bandwidth_hz or math.inf, PASSBAND_SHARE * sample_rate_hz)
    links = load_links(settings.links) if settings.links else link_table()
    return plan_centers(settings.band, width_hz, links)


def plan_centers(
    bands: Iterable[str], width_hz: float, links: Mapping[str, Link]
) -> tuple[float, ...]:
    """Links that are too wide for the radio are left out, and coverage reports them."""
    modes = [
        mode
        for link in drone_links(links)
        for mode in link.modes
        if least_width_hz(mode) <= width_hz
    ]
    needs: set[_Need] = set()
    for name in bands:
        if not (own := {n for mode in modes for n in _needs(mode, BANDS_HZ[name], width_hz)}):
            raise InputError(
                f"no drone link of --band {name} fits in {format_hz(width_hz)}. Raise --rate."
            )
        needs |= own
    centers_hz = tuple(_fewest_centers_hz(needs))
    if len(centers_hz) > MAX_CENTERS:
        raise InputError(
            f"--band takes {len(centers_hz)} steps of {format_hz(width_hz)}, and at most "
            f"{MAX_CENTERS} are followed. Raise --rate, or give fewer bands."
        )
    return centers_hz


def dwell_samples(dwell_s: float, sample_rate_hz: float, block_samples: int) -> int:
    """Whole blocks, which the detector takes without a copy."""
    return block_samples * math.ceil(dwell_s * sample_rate_hz / block_samples)


def _needs(mode: Mode, edges_hz: tuple[float, float], width_hz: float) -> Iterator[_Need]:
    stays = mode.hopping.rule == "fixed"
    share = 1.0
    if isinstance(mode.waveform, schema.FmVideo):
        share = _FM_VIDEO_SHARE
    elif isinstance(mode.waveform, schema.Ofdm) and stays and not _is_seldom(mode):
        share = _OFDM_VIDEO_SHARE
    reach_hz = width_hz / 2 + (0.5 - share) * mode.bandwidth_hz
    reach_hz = max(reach_hz, _LEAST_REACH * mode.bandwidth_hz)
    for band in mode.bands:
        channels_hz = mode.channels_in(band)
        # The top of the band may carry only the aircraft's replies.
        channels_hz = channels_hz[: len(channels_hz) - mode.hopping.reply_shift]
        if not (inside_hz := [hz for hz in channels_hz if edges_hz[0] <= hz < edges_hz[1]]):
            continue
        if stays or _is_seldom(mode) or (mode.hopping.used or _FEW_CHANNELS) < _FEW_CHANNELS:
            yield from ((hz - reach_hz, hz + reach_hz) for hz in inside_hz)
        else:
            low_hz, high_hz = min(inside_hz), max(inside_hz)
            shown_hz = _HOPS_SHARE * min(high_hz - low_hz, 2 * reach_hz)
            yield low_hz + shown_hz - reach_hz, high_hz - shown_hz + reach_hz


def _is_seldom(mode: Mode) -> bool:
    return isinstance(mode.timing, schema.Frames) and mode.timing.period_s > _SELDOM_S


def _fewest_centers_hz(needs: Iterable[_Need]) -> Iterator[float]:
    """The need that ends lowest is met together with all that overlap it, which is optimal."""
    waiting = sorted(needs, key=lambda need: need[1])
    while waiting:
        high_hz = waiting[0][1]
        low_hz = max(low for low, _ in waiting if low <= high_hz)
        waiting = [need for need in waiting if need[0] > high_hz]
        middles_hz = (round((low_hz + high_hz) / 2, digits) for digits in range(-6, 1))
        yield next((hz for hz in middles_hz if low_hz <= hz <= high_hz), high_hz)
