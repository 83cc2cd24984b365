"""Measuring a group of tracks: what is reported of an emitter, and what naming compares."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.emitters.channels import Channels, find_channels, find_spacing
from rotorwave.detection.emitters.clocks import Clock, find_frame
from rotorwave.detection.emitters.groups import Group
from rotorwave.detection.emitters.tracks import MAX_BURSTS, Track
from rotorwave.detection.measurements import Measurements
from rotorwave.detection.waveforms.analysis import Vote
from rotorwave.dsp.types import Doubles

# A length recurs if it has this share of the bursts.
_RECURRING_SHARE = 0.1
# A clock needs this share of its intervals unbroken, or it may be the recorder's trigger.
_UNBROKEN_SHARE = 0.6


@dataclass(frozen=True)
class Profile:
    """`Measurements`, with the figures behind them and how well they are known.

    ``starts_s`` are those of the main train's packets, or of all whole bursts if there is no
    ``clock``, and ``intervals_s`` those between them that span no gap of unknown length. ``fill``
    is the share of its packets that were seen, and ``hop_count`` how often it changed channel.
    ``clear_analyses`` would have shown any modulation that can be estimated.
    """

    measured: Measurements
    grid: CellGrid
    frequency_hz: float | None
    box_width_hz: float
    snr: float
    count: int
    span_s: float
    lengths_s: Doubles
    starts_s: Doubles
    intervals_s: Doubles
    jitter_s: float
    clock: Clock | None
    fill: float
    channels: Channels
    hop_count: int
    clear_analyses: int
    vote: Vote
    scheduled: bool
    is_cell: bool
    in_cell: bool


def profile_of(
    group: Group,
    grid: CellGrid,
    center_frequency_hz: float | None,
    listened_s: Callable[[float, float], float],
    breaks_s: Sequence[float],
) -> Profile:
    """``listened_s`` gives how much of the time between two moments the receiver was here.

    At each of ``breaks_s``, an unknown time was lost.
    """
    main = group.tracks[0]
    shape, clock = main.shape, None if group.scheduled else main.clock
    if clock and breaks_s:
        ticks_s = main.starts_s()[1]
        if len(_intervals_s(ticks_s, breaks_s)) < _UNBROKEN_SHARE * (len(ticks_s) - 1):
            clock = None
    bursts = [burst for track in group.tracks for burst in track.bursts]
    # A busy track remembers less far back than a quiet one.
    since_s = max(t.bursts[0].start_s if len(t.bursts) >= MAX_BURSTS else 0 for t in group.tracks)
    bursts = sorted((b for b in bursts if b.start_s >= since_s), key=lambda b: b.start_s)
    span_s = max(burst.stop_s for burst in bursts) - bursts[0].start_s
    heard_s = max(listened_s(bursts[0].start_s, bursts[0].start_s + span_s), 1e-9)
    sent = _sent(group) if clock and not shape.fixed else bursts
    lengths_s = np.array([burst.duration_s for burst in sent if burst.whole])
    timed, starts_s = main.starts_s() if clock else _whole(bursts)
    placed = [burst for burst in timed if not (burst.cut or burst.flanked)] or timed or bursts
    channels = find_channels(
        np.array([burst.center_hz for burst in placed]), apart_hz=0.3 * shape.width_hz
    )
    # A burst that the band's edge cuts cannot be placed, but still shows that the link has moved.
    visited_hz = np.array([burst.center_hz for burst in timed or bursts])
    moves = np.diff(channels.numbers), abs(np.diff(visited_hz)) > 2 * shape.width_hz
    hop_count = int(max(map(np.count_nonzero, moves)))
    hops = main.hops if clock else not (shape.fixed or group.scheduled) and hop_count > 0
    width_hz = _bandwidth_hz(group, grid)
    truncated = 2 * sum(bool(burst.cut) for burst in main.bursts) > len(main.bursts)
    if truncated and np.ptp(visited_hz) < 2 * width_hz:
        # The band's edge shows now more of one channel, now less.
        hops = False
    period_s = frame_s = fill = None
    slots_s: tuple[float, ...] = ()
    if clock:
        frame_s, slots_s = _frame(group, grid)
        period_s = frame_s / len(slots_s)
        main_s = listened_s(starts_s[0], starts_s[-1]) + period_s
        fill = len(starts_s) * period_s / main_s * len(_same_length(group, grid))
    recurring_s = _recurring(lengths_s, shape.length_slack_s(grid))
    burst_s = shape.length_s if clock else next(iter(recurring_s), None)
    centers_hz = (
        channels.centers_hz if hops else np.array([float(np.median([b.center_hz for b in placed]))])
    )
    measured = Measurements(
        width_hz,
        continuous=main.steady,
        burst_s=burst_s,
        burst_lengths_s=recurring_s,
        period_s=period_s,
        frame_s=frame_s,
        slots_s=slots_s,
        duty=min(sum(b.duration_s for b in bursts) / heard_s, 1.0) if len(bursts) > 2 else None,
        hops=hops,
        channels_hz=tuple((centers_hz + (center_frequency_hz or 0)).tolist()),
        channel_spacing_hz=find_spacing(channels) if hops else None,
        packets_per_hop=_dwell(main, timed, starts_s) if clock and hops else None,
        modulation=group.modulation,
        truncated=truncated,
    )
    return Profile(
        measured,
        grid,
        center_frequency_hz and center_frequency_hz + float(np.median(centers_hz)),
        box_width_hz=width_hz if group.scheduled else shape.width_hz,
        snr=shape.snr,
        count=sum(track.count for track in group.tracks),
        span_s=max(burst.stop_s for burst in bursts) - min(t.first_s for t in group.tracks),
        lengths_s=lengths_s[:: 1 + len(lengths_s) // 32],
        starts_s=starts_s,
        intervals_s=_intervals_s(starts_s, breaks_s),
        jitter_s=shape.jitter_s(grid),
        clock=clock,
        fill=fill or 0.0,
        channels=channels,
        hop_count=hop_count,
        clear_analyses=sum(one.clear for track in group.tracks for _, one in track.analyses),
        vote=_vote(group),
        scheduled=group.scheduled,
        is_cell=bool(group.carrier and group.scheduled),
        in_cell=bool(group.carrier),
    )


def _intervals_s(starts_s: Doubles, breaks_s: Sequence[float]) -> Doubles:
    unbroken = np.diff(np.searchsorted(np.array(breaks_s), starts_s, "right")) == 0
    return np.diff(starts_s)[unbroken]


def _vote(group: Group) -> Vote:
    votes = [track.vote for track in group.tracks if track.modulation]
    return Vote(
        group.modulation,
        sum(vote.significance for vote in votes),
        sum(vote.bursts for vote in votes),
        max((vote.peak for vote in votes), default=0.0),
    )


def _whole(bursts: list[Burst]) -> tuple[list[Burst], Doubles]:
    whole = [burst for burst in bursts if burst.whole]
    return whole, np.array([burst.start_s for burst in whole])


def _sent(group: Group) -> list[Burst]:
    """Of a hopper, the main train's: the others may be the far end's replies."""
    return group.tracks[0].bursts


def _bandwidth_hz(group: Group, grid: CellGrid) -> float:
    modulation = group.modulation
    if group.scheduled:
        low_hz, high_hz = group.carrier[:2] if group.carrier else group.span_hz()
        return high_hz - low_hz
    if modulation and modulation.spreading_factor:
        return modulation.rate_hz * 2**modulation.spreading_factor
    widths_hz = np.sort([burst.width_hz for burst in group.tracks[0].bursts])
    # Boxes are whole bins wide, and the window spreads a signal over half a bin more.
    middle = widths_hz[len(widths_hz) // 4 : len(widths_hz) - len(widths_hz) // 4]
    width_hz = max(float(middle.mean()) - grid.bin_hz / 2, grid.bin_hz / 2)
    if modulation and modulation.deviation_hz:
        # Gentle keying has a peaked spectrum, whose box holds only its top.
        return max(width_hz, 0.7 * modulation.rate_hz + modulation.deviation_hz)
    return width_hz


def _recurring(lengths_s: Doubles, slack_s: float) -> tuple[float, ...]:
    if not len(lengths_s):
        return ()
    lengths = find_channels(lengths_s, apart_hz=slack_s / 4)
    order = np.argsort(-lengths.visits, kind="stable")
    often = order[: max(1, np.count_nonzero(lengths.visits >= _RECURRING_SHARE * len(lengths_s)))]
    return tuple(lengths.centers_hz[often].tolist())


def _same_length(group: Group, grid: CellGrid) -> list[Track]:
    """The trains that carry the transmitter's own packets, as against replies."""
    main = group.tracks[0]
    assert main.clock
    return [
        track
        for track in group.tracks
        if track.clock
        and track.hops == main.hops
        and abs(track.clock.period_s / main.clock.period_s - 1) < 0.01
        and (
            main.shape.fixed
            or abs(track.shape.length_s - main.shape.length_s) < main.shape.length_slack_s(grid)
        )
    ]


def _frame(group: Group, grid: CellGrid) -> tuple[float, tuple[float, ...]]:
    """The frame's length, and where in it packets start, counting from the main train's origin."""
    main, trains = group.tracks[0], _same_length(group, grid)
    assert main.clock
    timed, starts_s = main.starts_s()
    ticks, centers_hz = main.clock.ticks(starts_s), np.array([burst.center_hz for burst in timed])
    channels = find_channels(centers_hz, apart_hz=0.3 * main.shape.width_hz).centers_hz
    size, used = find_frame(ticks, len(channels) if main.hops else len(ticks))
    period_s, slots_s = main.clock.period_s, set()
    for train in trains:
        assert train.clock
        offset_s = (train.clock.origin_s - main.clock.origin_s) % period_s
        if train is main or main.shape.length_s / 2 < offset_s < period_s - 1e-4:
            slots_s.update((offset_s + used * period_s).tolist())
    return size * period_s, tuple(sorted(slots_s))


def _dwell(train: Track, bursts: list[Burst], starts_s: Doubles) -> int:
    """The longest run of packets on one channel that is common; collisions cut the others short."""
    assert train.clock
    ticks = train.clock.ticks(starts_s)
    centers_hz = np.array([burst.center_hz for burst in bursts])
    moved = (abs(np.diff(centers_hz)) > 0.3 * train.shape.width_hz) | (np.diff(ticks) > 3)
    firsts = np.append(0, np.flatnonzero(moved) + 1)
    runs = Counter((ticks[np.append(firsts[1:], len(ticks)) - 1] - ticks[firsts] + 1).tolist())
    return max(length for length, count in runs.items() if 2 * count >= max(runs.values()))
