"""What a receiver's band and rate keep it from seeing, so that silence is not taken for safety."""

from collections.abc import Mapping, Sequence

from rotorwave.detection.bursts.line_rate import MIN_SAMPLE_RATE_HZ
from rotorwave.detection.bursts.zadoff_chu import MIN_VISIBLE_SHARE, has_chirp
from rotorwave.detection.signatures import LEAST_CUT_WIDTH
from rotorwave.links import Link, Mode, schema

RATE_TOO_LOW = "the sample rate is too low"
OUT_OF_BAND = "no channel lies in the band"
TOO_SHORT = "the recording is too short to be sure"
# A link that is known by its timing needs about this many bursts in view.
_BURSTS_NEEDED = 5


def blind_spots(
    links: Mapping[str, Link],
    *,
    sample_rate_hz: float,
    centers_hz: Sequence[float | None],
    duration_s: float,
) -> dict[str, str]:
    """The drone links that may be on the air unseen, each with the reason."""
    reasons = {}
    for name, link in links.items():
        if not link.drone or link.looks_like:
            continue
        modes = [mode for mode in link.modes if sample_rate_hz >= _least_rate_hz(mode)]
        shares = {mode: _share_in_view(mode, sample_rate_hz, centers_hz) for mode in modes}
        if not modes:
            reasons[name] = RATE_TOO_LOW
        elif not any(shares.values()):
            reasons[name] = OUT_OF_BAND
        elif all(duration_s * share < _time_needed_s(mode) for mode, share in shares.items()):
            reasons[name] = TOO_SHORT
    return reasons


def _has_references(mode: Mode) -> bool:
    return isinstance(mode.waveform, schema.Ofdm) and has_chirp(mode.waveform)


def _least_rate_hz(mode: Mode) -> float:
    if isinstance(mode.waveform, schema.FmVideo):
        return MIN_SAMPLE_RATE_HZ
    if _has_references(mode):
        return MIN_VISIBLE_SHARE * mode.bandwidth_hz
    return (LEAST_CUT_WIDTH if isinstance(mode.waveform, schema.Ofdm) else 1) * mode.bandwidth_hz


def _share_in_view(mode: Mode, sample_rate_hz: float, centers_hz: Sequence[float | None]) -> float:
    """Of its bursts. An unknown centre is taken to lie well within the link's band."""
    reach_hz, shares = (sample_rate_hz + 0.4 * mode.bandwidth_hz) / 2, [0.0]
    for channels_hz in (band.centers_hz for band in mode.bands):
        for center_hz in centers_hz:
            tuned_hz = channels_hz[len(channels_hz) // 2] if center_hz is None else center_hz
            shares.append(
                sum(abs(hz - tuned_hz) < reach_hz for hz in channels_hz) / len(channels_hz)
            )
    return float(max(shares) > 0) if mode.hopping.rule == "fixed" else max(shares)


def _time_needed_s(mode: Mode) -> float:
    if not isinstance(mode.timing, schema.Frames):
        return 5e-3
    bursts = 1 if _has_references(mode) else _BURSTS_NEEDED
    return bursts * mode.timing.period_s / sum(not slot.reply for slot in mode.timing.slots)
