"""The terms of the comparison. Each is a log-likelihood ratio for one measured figure.

It is that of a table entry against an unlisted transmitter (`priors`): positive for a match, by as
much as the match is rare, and for a mismatch the logarithm of the chance that the entry's
transmitter would still measure so. A figure that was not measured gives 0.
"""

import math
from collections.abc import Callable

import numpy as np

from rotorwave.detection.emitters.channels import grid_agreement
from rotorwave.detection.emitters.clocks import GATE
from rotorwave.detection.emitters.profile import Profile
from rotorwave.detection.naming import priors
from rotorwave.detection.naming.entries import LEAST_CUT_WIDTH, Entry
from rotorwave.detection.naming.priors import SPREAD, gain
from rotorwave.dsp.types import Doubles
from rotorwave.links import schema

# The chance of a mismatch in a figure that is well measured and well documented; in one that
# collisions and fading can spoil; and in one that the table only guesses.
IMPOSSIBLE, UNLIKELY, GUESSED = math.log(1e-6), math.log(0.02), math.log(0.5)
# That a modulation, or a clock, shows in none of several strong bursts.
HIDDEN = math.log(0.1)
# That a hopper has just one channel in view, against the many gadgets that have only one.
_ONE_IN_VIEW = math.log(1e-3)
# So many clocks and modulations are tried that, before its significance is known, one that is
# found is this much likelier chance than a transmitter's.
_CHANCE_ODDS = math.log(1e6)
# A length that is documented is mostly right to within this share.
_EXACT_LENGTH = 0.02
# With more bursts than this, a clock would have been found.
_PLAIN_SCORE = 14.0
_FEW_BURSTS = 8
_FEW_CHANNELS = 4
_MAX_EVENT_TICKS, _CRYSTAL_ERROR = 48, 1e-4
_SYMBOLS_PER_SLOT = 14
_USABLE_SHARE_OF_RATE = 0.9
# A cell's reference symbols, and a scheduler's many widths, are this rare in other transmitters.
_REFERENCE_SYMBOLS, _MANY_WIDTHS = math.log(1e6), math.log(1e2)


def _by_chance(significance: float) -> float:
    """What a match loses because the figure that matches may itself be chance."""
    return float(np.logaddexp(0, _CHANCE_ODDS - significance))


def width(emitter: Profile, entry: Entry) -> float:
    least_hz, most_hz = entry.widths_hz
    least_hz, most_hz = least_hz - emitter.grid.bin_hz, most_hz + 2 * emitter.grid.bin_hz
    # Only some of a hopper's bursts can lie at the edge of a band that has room for several.
    roomy = entry.hops and emitter.grid.sample_rate_hz > 2 * entry.mode.bandwidth_hz
    if emitter.is_cell and entry.scheduled:
        return 0.0
    if emitter.measured.truncated and not roomy:
        least_hz = min(least_hz, LEAST_CUT_WIDTH * entry.mode.bandwidth_hz)
    if not least_hz <= emitter.box_width_hz <= most_hz:
        return IMPOSSIBLE
    return gain(math.log(most_hz / max(least_hz, emitter.grid.bin_hz / 2)) / SPREAD)


def modulation(emitter: Profile, entry: Entry) -> float:
    found, expected, known = (
        emitter.measured.modulation,
        entry.modulation,
        entry.mode.waveform_known,
    )
    if not expected:
        return 0.0
    if not found:
        # Narrow OFDM of an unusual numerology is the one modulation that a clear burst may hide.
        return HIDDEN * (known and expected.kind != "ofdm" and emitter.clear_analyses > 3)
    # A line is placed to about half a cycle over the burst, and a chirp's rate to a few per cent.
    cycles = found.rate_hz * min(emitter.measured.burst_s or 1e-3, 1e-3)
    error = {"fsk": 0.4 / max(cycles, 1), "lora": 0.02}.get(found.kind, 0.002)
    tolerance = entry.mode.rate_tolerance + error
    same_rate = abs(found.rate_hz - expected.rate_hz) <= tolerance * expected.rate_hz
    if found.kind == expected.kind and (same_rate or not expected.rate_hz):
        matched = gain(priors.modulation_chance(expected, tolerance))
        matched -= min(_by_chance(emitter.vote.significance), matched)
        return matched if known else matched + GUESSED
    if _is_another_line(emitter, entry):
        return 0.0 if getattr(entry.mode.waveform, "spreading", None) else GUESSED
    if not known or _may_be_reference_symbols(emitter, entry):
        return GUESSED
    # A payload that is sent again and again repeats its faint chance lines too.
    return IMPOSSIBLE if emitter.vote.peak > _PLAIN_SCORE or found.kind != "fsk" else HIDDEN


def _may_be_reference_symbols(emitter: Profile, entry: Entry) -> bool:
    """A phone's are Zadoff-Chu sequences, which are chirps with a constant envelope."""
    found, burst_s = emitter.measured.modulation, emitter.measured.burst_s or math.inf
    if not (entry.scheduled and found and found.kind != "ofdm"):
        return False
    half_slot = abs(burst_s - entry.scheduled.slot_s / 2) < 2 * emitter.jitter_s
    return burst_s < _sounding_s(emitter, entry) or (half_slot and found.kind == "lora")


def _sounding_s(emitter: Profile, entry: Entry) -> float:
    """The longest that a lone reference symbol is boxed as."""
    assert entry.scheduled
    return entry.scheduled.slot_s / entry.scheduled.symbols_per_slot + emitter.grid.column_s


def _is_another_line(emitter: Profile, entry: Entry) -> bool:
    """Whether the symbol clock that was found is one of the other lines that the waveform has.

    Keying has them at its rate's harmonics, at half its rate, and at a spreading code's. A phone's
    steady envelope passes for keying at a harmonic of its symbol rate, or at its grant's width.
    """
    found, waveform, expected = emitter.measured.modulation, entry.mode.waveform, entry.modulation
    assert found
    assert expected
    if isinstance(waveform, schema.Fsk):
        chips = {None: 1, "barker-11": 11, "pn-64": 64, "802.15.4": 32}[waveform.spreading]
        lines = [(waveform.symbol_rate_hz / chips, 3 * chips), (waveform.symbol_rate_hz / 2, 1)]
    elif entry.scheduled and expected.symbol_rate_hz:
        lines = [(expected.symbol_rate_hz, 16), (entry.scheduled.block_hz, 32)]
    else:
        return False
    harmonics = ((found.rate_hz / step_hz, most) for step_hz, most in lines)
    return found.kind == "fsk" and any(
        n < most + 0.5 and abs(n - round(n)) < 0.008 * n for n, most in harmonics
    )


def length(emitter: Profile, entry: Entry) -> float:
    timing, lengths_s = entry.mode.timing, emitter.lengths_s
    if emitter.measured.continuous:
        return 0.0 if not entry.frames else IMPOSSIBLE
    if isinstance(timing, schema.Continuous):
        return IMPOSSIBLE
    if not len(lengths_s) or isinstance(timing, schema.Contention):
        return 0.0
    error_s = 2 * emitter.jitter_s
    if isinstance(timing, schema.Scheduled):
        # Most grants are whole slots. A phone may hop in mid-slot, or send one reference symbol.
        ratios = np.where(lengths_s < _sounding_s(emitter, entry), 2.0, 0.4)
        for unit_s, share in ((timing.slot_s, 0.45), (timing.slot_s / 2, 0.15)):
            off_s = abs((lengths_s / unit_s + 0.5) % 1 - 0.5) * unit_s
            ratios += (
                ((off_s < error_s) & (lengths_s > unit_s / 2)) * share * unit_s / (2 * error_s)
            )
    else:
        ratios = _length_ratios(lengths_s[:, None], entry, error_s)
    # An odd length among others is a collision, so the verdict is that of most bursts.
    middle = float(np.sort(ratios)[len(ratios) * 2 // 3])
    return math.log(middle) if middle else IMPOSSIBLE


def _length_ratios(lengths_s: Doubles, entry: Entry, error_s: float) -> Doubles:
    least_s, most_s, shares = entry.lengths_s.T
    ratios = np.zeros(len(lengths_s))
    for tolerance in (min(_EXACT_LENGTH, entry.mode.length_tolerance), entry.mode.length_tolerance):
        low_s = np.maximum(least_s * (1 - tolerance) - error_s, least_s / 4)
        high_s = most_s * (1 + tolerance) + error_s
        inside = (low_s <= lengths_s) & (lengths_s <= high_s)
        ratios += inside @ (shares * 0.5 * SPREAD / np.log(high_s / low_s))
    return ratios


def clock(emitter: Profile, entry: Entry) -> float:
    found, frames = emitter.clock, entry.frames
    step_s = entry.period_step_s
    if found and step_s:
        return _keeps_steps(emitter, entry, step_s)
    if not entry.clocked or step_s:
        # Traffic may well be regular, but then it keeps to one channel.
        return UNLIKELY * bool(found and emitter.measured.hops and not entry.shares_its_channel)
    mismatch = IMPOSSIBLE if entry.mode.timing_known else GUESSED
    if not found:
        return _few_intervals(emitter, entry)
    assert frames
    tolerance = entry.mode.period_tolerance + 4 * found.period_error_s / found.period_s
    if not _keeps_frames(emitter, entry, tolerance):
        return mismatch
    matched = gain(priors.period_chance(frames.period_s, tolerance))
    by_chance = _by_chance(found.significance)
    return (matched if entry.mode.timing_known else 0.0) - min(by_chance, matched)


def _keeps_steps(emitter: Profile, entry: Entry, step_s: float) -> float:
    """For standards that allow any multiple of a step as the period, and ask for a good crystal.

    The packets of one event, or the calls in one frame, can make a faster clock appear. They leave
    some of its ticks empty, fill them all on one channel, or divide a frame that has one length.
    """
    found = emitter.clock
    assert found
    ticks = found.ticks(emitter.starts_s)
    for size in range(1, _MAX_EVENT_TICKS + 1):
        steps = size * found.period_s / step_s
        error = _CRYSTAL_ERROR * steps + 4 * size * found.period_error_s / step_s
        if round(steps) and abs(steps - round(steps)) < error:
            if size == 1:
                return 1.0
            counts = np.bincount(ticks % size)
            used = np.count_nonzero(counts > 0.1 * counts.max())
            sparse = used < size and 3 * used <= len(ticks) and 4 * used <= 3 * size
            # Collisions cut a long event's run on one channel short.
            dwells = (emitter.measured.packets_per_hop or 0) >= min(size, max(size / 2, 4))
            framed = len(entry.slots_s) > 1 and entry.frames and entry.frames.period_s == step_s
            if sparse or dwells or (framed and round(steps) == 1):
                return 0.0
    return UNLIKELY if entry.scheduled else IMPOSSIBLE


def _keeps_frames(emitter: Profile, entry: Entry, tolerance: float) -> bool:
    """Whether the packets fall on the entry's slots, and not only on those of every n-th frame."""
    found, frames = emitter.clock, entry.frames
    assert found
    assert frames
    slots_s, frame_s = emitter.measured.slots_s, emitter.measured.frame_s or math.inf
    if len(slots_s) > 1 and frame_s / len(slots_s) < 0.7 * frames.period_s / len(frames.slots):
        return False
    ratio = frames.period_s / found.period_s
    if ratio < 0.75:
        # A short list of channels may leave just every n-th packet in view.
        skipped, used = round(1 / ratio), entry.mode.hopping.used or 0
        listed = 0 < used <= _FEW_CHANNELS and used * frames.slots_per_hop % skipped == 0
        few = entry.partial and entry.hops and len(emitter.channels.visits) < _FEW_CHANNELS
        return (listed or few) and abs(skipped * ratio - 1) < min(tolerance, 0.1 * ratio)
    if abs(ratio / round(ratio) - 1) > tolerance:
        return False
    period_s = round(ratio) * found.period_s
    phases_s = emitter.starts_s - emitter.starts_s[len(emitter.starts_s) // 2]
    apart_s = phases_s[:, None, None] + entry.slots_s[:, None] - entry.slots_s
    off_s = abs((apart_s / period_s + 0.5) % 1 - 0.5).min(axis=2) * period_s
    return bool((off_s < 2 * GATE * emitter.jitter_s + 0.01 * period_s).mean(axis=0).max() > 0.8)


def _few_intervals(emitter: Profile, entry: Entry) -> float:
    """Too few bursts to show a clock of their own can still keep the entry's.

    Unless they plainly do, they count against it: bursts that merely share a shape are many.
    """
    frames, intervals_s = entry.frames, emitter.intervals_s
    assert frames
    unbroken = len(intervals_s) >= len(emitter.starts_s) - 1
    if unbroken and len(intervals_s) >= _FEW_BURSTS:
        return IMPOSSIBLE if entry.mode.timing_known else UNLIKELY
    slack_s = 1.5 * GATE * emitter.jitter_s + entry.mode.period_tolerance * intervals_s
    if len(intervals_s) < 2:
        return UNLIKELY
    leads_s = entry.leads_s
    turns = (intervals_s[:, None] - leads_s) / frames.period_s
    on_time = abs(turns - np.rint(turns)).min(axis=1) * frames.period_s < slack_s
    on_time &= intervals_s > slack_s
    # A burst that a collision has spoilt costs the choice of which it is.
    chances = np.where(on_time, np.minimum(2 * slack_s * len(leads_s) / frames.period_s, 1), 4)
    matched = gain(priors.period_chance(frames.period_s, entry.mode.period_tolerance))
    matched *= entry.mode.timing_known
    return max(matched - _by_chance(gain(float(chances[-_FEW_BURSTS:].prod()))), UNLIKELY)


def _view(emitter: Profile, entry: Entry) -> tuple[float, float]:
    """The share of the entry's packets that fall in the receiver's band, and on how many channels.

    It is that of the most favourable band, with the receiver well within it.
    """
    if not entry.hops:
        return 1.0, 1.0
    seen_hz = _USABLE_SHARE_OF_RATE * emitter.grid.sample_rate_hz
    center_hz = emitter.frequency_hz
    spans = [s for s in entry.spans_hz if center_hz and s[0] - seen_hz < center_hz < s[1] + seen_hz]
    views = [
        (share := min(seen_hz / max(high_hz - low_hz, 1), 1), share * count)
        for low_hz, high_hz, count in spans or entry.spans_hz
    ]
    return min(share for share, _ in views), min(channels for _, channels in views)


def hopping(emitter: Profile, entry: Entry) -> float:
    """Mice, sensors and a cell's sync block keep a clock too, but stay on one channel."""
    hops, channels = emitter.measured.hops, len(emitter.channels.centers_hz)
    if entry.shares_its_channel or emitter.scheduled:
        return 0.0
    if not entry.hops:
        # Without a clock, bursts on several channels may be several transmitters'.
        # Nor need they be one's if the standard has several share a clock.
        shared = not emitter.clock or entry.period_step_s
        return gain(0.5) if not hops else 0.0 if shared else IMPOSSIBLE
    share, in_view = _view(emitter, entry)
    dwells = len(emitter.starts_s) / entry.packets_per_hop
    if not (hops or emitter.clock or entry.link.drone):
        # Packets that keep no clock and one channel may be a hopper's advertisements.
        return GUESSED
    if not hops and (entry.mode.hopping.used or math.inf) <= len(entry.slots_s):
        # Each slot has its own channel.
        return gain(0.5)
    if not hops and entry.partial and (emitter.measured.duty or 1) < 0.6 * entry.duty:
        # The rest of its packets may be on the channels that were never seen.
        return 0.0
    if not hops:
        left = in_view < 1.5 and 0 < emitter.fill < 2 * share
        return 0.0 if dwells <= 1 else _ONE_IN_VIEW if left else IMPOSSIBLE
    if entry.mode.hopping.used and np.count_nonzero(emitter.channels.visits > 1) > 1 + (
        entry.mode.hopping.used
    ):
        return IMPOSSIBLE
    if emitter.hop_count < 0.1 * dwells and not entry.period_step_s:
        # A gadget moves when it is disturbed, and then stays.
        return UNLIKELY
    expected = in_view * (1 - math.exp(-dwells / max(in_view, 1)))
    if channels >= 0.3 * min(expected, 10):
        return gain(0.5)
    # Links that choose their period also choose their channels.
    return GUESSED if entry.period_step_s else UNLIKELY


def grid(emitter: Profile, entry: Entry) -> float:
    steps = len(emitter.channels.centers_hz) - 1
    if not (entry.hops and emitter.measured.hops and entry.spacings_hz and steps):
        return 0.0
    # A box's centre is known to a share of its width, or of a bin.
    error_hz = math.hypot(0.03 * emitter.box_width_hz, 0.15 * emitter.grid.bin_hz)
    scores = []
    for spacing_hz in entry.spacings_hz:
        blur = math.exp(-2 * (math.pi * error_hz / spacing_hz) ** 2)
        if (agreement := grid_agreement(emitter.channels, spacing_hz)) > 0.75 * blur:
            # Over a few channels, the commonest grid can pass for one that is near it.
            usual = grid_agreement(emitter.channels, priors.USUAL_GRID_HZ) > agreement
            by_chance = min(6 * error_hz / spacing_hz, 1) ** steps
            scores.append(
                gain(by_chance + priors.grid_chance(priors.USUAL_GRID_HZ if usual else spacing_hz))
            )
        else:
            scores.append(UNLIKELY * blur if steps > 1 else GUESSED)
    return max(scores)


def airtime(emitter: Profile, entry: Entry) -> float:
    """A link that sends all the time is not behind a few scattered bursts, nor a crowd of them."""
    frames, duty = entry.frames, emitter.measured.duty
    if not (frames and duty) or frames.period_step_s or frames.period_s > 0.25:
        return 0.0
    if emitter.span_s < 4 * frames.period_s * entry.packets_per_hop:
        return 0.0
    expected = entry.duty * _view(emitter, entry)[0]
    # Collisions and fades hide some bursts, and a short list of channels may have few in view.
    least = 0.1 if entry.hops else 0.4
    if duty < least * expected:
        return UNLIKELY * min(math.log2(least * expected / duty) + 1, 2)
    return 0.0 if entry.hops else gain(0.5)


def scheduling(emitter: Profile, entry: Entry) -> float:
    if emitter.is_cell:
        return _REFERENCE_SYMBOLS if entry.scheduled else IMPOSSIBLE
    if emitter.scheduled:
        return _MANY_WIDTHS if entry.mode.min_bandwidth_hz else IMPOSSIBLE
    if _is_granted_at_random(emitter):
        return _MANY_WIDTHS if entry.scheduled else UNLIKELY
    return _MANY_WIDTHS * bool(emitter.in_cell and entry.scheduled)


def _is_granted_at_random(emitter: Profile) -> bool:
    """Whether whole slots of OFDM follow each other with no pause and no pattern."""
    measured, found = emitter.measured, emitter.measured.modulation
    if not (found and found.subcarrier_spacing_hz and measured.frame_s and measured.burst_s):
        return False
    slot_s = _SYMBOLS_PER_SLOT / (found.symbol_rate_hz or math.inf)
    slots = measured.frame_s / slot_s
    return abs(slots - round(slots)) < 0.01 and measured.frame_s - measured.burst_s < 0.15 * slot_s


def band(emitter: Profile, entry: Entry) -> float:
    """With no centre given, the receiver is taken to be tuned to a band that drones use."""
    inside = entry.covers(emitter.frequency_hz) if emitter.frequency_hz else not entry.scheduled
    return gain(priors.IN_BAND_SHARE) if inside else math.log(priors.OUT_OF_BAND_CHANCE)


TERMS: tuple[Callable[[Profile, Entry], float], ...] = (
    *(width, modulation, length, clock, hopping),
    *(grid, airtime, scheduling, band),
)
