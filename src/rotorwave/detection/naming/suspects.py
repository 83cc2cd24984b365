"""Whether an emitter that no entry explains behaves like a drone's link."""

from rotorwave.detection.emitters.carriers import SUBCARRIER_SPACING_HZ
from rotorwave.detection.emitters.profile import Profile

# Some fifty clocks are searched for in a second of a busy band, so random starts reach this
# significance about once in a hundred hours.
_MIN_SIGNIFICANCE = 17.0
# Control links send 25 packets a second or more, of which a narrow receiver sees a few.
_MAX_PERIOD_S, _MIN_SEEN_PER_S = 0.055, 2.0
# A mouse changes channel when it is disturbed. A control link does so every few packets.
_MIN_HOPS, _MAX_PACKETS_PER_HOP = 3, 16
# Hopping is for getting away, so the outer channels lie a width apart, or for a wide link this far.
_CLEAR_HZ = 1e6
# A shorter burst is a pulse, such as a wider signal's pilots give, unless it has a modulation and
# comes no faster than a control link's packets.
_MIN_PACKET_COLUMNS, _MIN_PERIOD_S = 3, 0.9e-3
_COMMON_SPACINGS_HZ = (SUBCARRIER_SPACING_HZ, 78.125e3)
_MIN_VIDEO_HZ, _MIN_VIDEO_S, _MIN_VIDEO_DUTY = 4e6, 0.25, 0.15


def suspicion(emitter: Profile) -> str | None:
    """What it behaves like, and why, or None."""
    if _is_like_control(emitter):
        return "it hops on a steady clock, as a control link does"
    if _is_like_video(emitter):
        return "it is wide and lasting on one channel, as a video link is"
    return None


def _is_clocked(emitter: Profile) -> bool:
    period_s = emitter.measured.period_s
    steady = emitter.clock and emitter.clock.significance >= _MIN_SIGNIFICANCE
    return bool(steady and period_s and period_s <= _MAX_PERIOD_S)


def _is_brief(emitter: Profile) -> bool:
    burst_s = emitter.measured.burst_s or 0
    return not emitter.measured.continuous and burst_s < _MIN_PACKET_COLUMNS * emitter.grid.column_s


def _has_own_subcarriers(emitter: Profile) -> bool:
    """OFDM of a spacing that neither mobile networks nor Wi-Fi use is no piece of theirs."""
    modulation = emitter.measured.modulation
    if _is_brief(emitter) or not (modulation and modulation.subcarrier_spacing_hz):
        return False
    ratios = (modulation.subcarrier_spacing_hz / spacing_hz for spacing_hz in _COMMON_SPACINGS_HZ)
    return all(abs(ratio - max(round(ratio), 1)) > 0.01 * ratio for ratio in ratios)


def _is_like_control(emitter: Profile) -> bool:
    measured = emitter.measured
    if not (_is_clocked(emitter) and measured.hops and measured.period_s):
        return False
    apart_hz = max(measured.channels_hz) - min(measured.channels_hz) - measured.bandwidth_hz
    # What the band's edges cut may be the skirts of one wide signal.
    unsure = measured.truncated or apart_hz < min(measured.bandwidth_hz, _CLEAR_HZ)
    if unsure and not _has_own_subcarriers(emitter):
        return False
    if _is_brief(emitter) and not (measured.modulation and measured.period_s > _MIN_PERIOD_S):
        return False
    # Whatever lies in a cell's carrier can seem to have the cell's own subcarriers, or no waveform.
    spacing_hz = measured.modulation.subcarrier_spacing_hz if measured.modulation else 0.0
    if emitter.in_cell and spacing_hz is not None and not spacing_hz % SUBCARRIER_SPACING_HZ:
        return False
    hop_count = max(_MIN_HOPS, len(emitter.starts_s) / _MAX_PACKETS_PER_HOP)
    return emitter.hop_count >= hop_count and emitter.fill / measured.period_s >= _MIN_SEEN_PER_S


def _is_like_video(emitter: Profile) -> bool:
    """Noise is wide and lasting too, and Wi-Fi may be regular, so the waveform must be clear."""
    measured = emitter.measured
    is_ofdm = bool(measured.modulation and measured.modulation.kind == "ofdm")
    other = not measured.modulation and emitter.clear_analyses > 3 and _is_clocked(emitter)
    return (
        (is_ofdm or other)
        and measured.bandwidth_hz >= _MIN_VIDEO_HZ
        and not (measured.hops or emitter.scheduled or _is_brief(emitter))
        and emitter.span_s >= _MIN_VIDEO_S
        and (measured.duty or 0) >= _MIN_VIDEO_DUTY
    )
