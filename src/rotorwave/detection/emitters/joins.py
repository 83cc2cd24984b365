"""Joining the tracks of one transmitter: its replies, its other lengths, and its debris."""

import math
from collections.abc import Sequence

import numpy as np

from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.emitters.carriers import Carrier
from rotorwave.detection.emitters.groups import Group, same_level, same_modulation
from rotorwave.detection.emitters.schedulers import join_cells, join_grants
from rotorwave.detection.emitters.tracks import Shape, Track

# One crystal, fitted at two times, differs by this much.
_DRIFT = 5e-6


def group_tracks(
    tracks: Sequence[Track], carriers: Sequence[Carrier], grid: CellGrid
) -> list[Group]:
    groups: list[Group] = []
    unmeasured = []
    for track in sorted(
        tracks,
        key=lambda t: (
            not t.clock,
            not t.hops,
            t.bursts[-1].cut and not t.shape.fixed,
            -t.duty,
        ),
    ):
        if not (track.clock or track.modulation):
            unmeasured += [track] * bool(track.unreported)
        elif group := next((group for group in groups if _joins(track, group, grid)), None):
            group.tracks.insert(0 if _is_unspoilt(track, group) else len(group.tracks), track)
            # A box of another width has another transmitter in it too.
            if group.shape.has_width(track.shape.width_hz, grid):
                group.modulation = group.modulation or track.modulation
        else:
            groups.append(Group([track], track.modulation))
    groups = join_grants(join_cells(_join_slivers(groups, grid), unmeasured, carriers))
    groups = _join_fragments(groups, grid)
    hosts = sorted(groups, key=lambda group: -len(group.tracks))
    in_cells = {track for group in groups for track in group.strays}
    for track in (track for track in unmeasured if track not in in_cells):
        # No piece is much wider than the whole.
        least_hz = (track.shape.width_hz - grid.bin_hz) / 2
        near = (group for group in hosts if group.shape.width_hz > least_hz or group.scheduled)
        if host := next((group for group in near if _resembles(track, group, grid)), None):
            (host.strays if host.modulation or host.tracks[0].clock else host.tracks).append(track)
        else:
            groups.append(Group([track], None))
            hosts.append(groups[-1])
    return groups


def _same_place(one: Shape, other: Shape, grid: CellGrid) -> bool:
    return (
        one.fixed == other.fixed
        and one.has_width(other.width_hz, grid)
        and (not one.fixed or one.has_channel(other.center_hz))
    )


def _joins(track: Track, group: Group, grid: CellGrid) -> bool:
    main = group.tracks[0]
    if track.clock and any(track.partner is t or t.partner is track for t in group.tracks):
        return True
    if _is_edge_hop(track, main, grid):
        return True
    alike = same_modulation(track.modulation, group.modulation)
    if track.modulation and group.modulation and not alike:
        return False
    if _is_same_hopper(track, group):
        return True
    if track.steady != main.steady or not _same_place(main.shape, track.shape, grid):
        return False
    if main.shape.fixed:
        return alike or _same_clock(track, main)
    if not main.clock:
        return alike and same_level(main.shape, track.shape) and main.in_carrier == track.in_carrier
    return _same_clock(track, main) and (
        _keeps_time(track, group) or any(_answers(track, other) for other in group.tracks)
    )


def _is_unspoilt(track: Track, group: Group) -> bool:
    """Of two common lengths in the same slots, the longer is two bursts in one box."""
    main = group.tracks[0]
    return (
        track.hops
        and track.shape.length_s < main.shape.length_s
        and 2 * track.count > main.count
        and _keeps_time(track, group)
    )


def _is_same_hopper(track: Track, group: Group) -> bool:
    """A change of level gives a hopper's boxes another width, and some links have two lengths."""
    main = group.tracks[0]
    widths_hz = sorted((track.shape.width_hz, main.shape.width_hz))
    return (
        main.hops
        and not track.shape.fixed
        and (widths_hz[1] < 2 * widths_hz[0] or track.is_debris)
        and _same_clock(track, main)
        and _keeps_time(track, group)
    )


def _is_edge_hop(track: Track, hopper: Track, grid: CellGrid) -> bool:
    """The band's edge gives a hopper's bursts a smaller width, but not another time."""
    if not (track.clock and hopper.clock and hopper.hops and track.bursts[-1].cut):
        return False
    if track.shape.width_hz > 2 * hopper.shape.width_hz:
        return False
    excess_s = abs(track.shape.length_s - hopper.shape.length_s)
    on_time = sum(hopper.clock.is_on_tick(burst.start_s) for burst in track.bursts[-8:])
    return excess_s < 2 * track.shape.length_slack_s(grid) and on_time > len(track.bursts[-8:]) / 2


def _same_clock(one: Track, other: Track) -> bool:
    if not (one.clock and other.clock):
        return False
    slow, fast = sorted((one.clock, other.clock), key=lambda clock: -clock.period_s)
    ratio = round(slow.period_s / fast.period_s)
    error_s = math.hypot(slow.period_error_s, ratio * fast.period_error_s)
    return abs(slow.period_s - ratio * fast.period_s) < 4 * error_s + _DRIFT * slow.period_s


def _answers(track: Track, other: Track) -> bool:
    """Whether most bursts of either come within one period of the other's, on the same channel."""
    assert other.clock
    few, many = sorted((track.bursts[-24:], other.bursts[-48:]), key=len)
    starts_s, centers_hz = np.array([(burst.start_s, burst.center_hz) for burst in many]).T
    own = np.array([(b.start_s, b.center_hz) for b in few if starts_s[0] <= b.start_s] or [(0, 0)])
    near = abs(own[:, :1] - starts_s) < other.clock.period_s
    near &= abs(own[:, 1:] - centers_hz) < 0.3 * other.shape.width_hz
    return bool(near.any(axis=1).mean() > 0.5)


def _join_slivers(groups: list[Group], grid: CellGrid) -> list[Group]:
    """Collisions leave strips of a wide burst, now here and now there, which seem to hop."""
    wide = [group for group in groups if group.shape.fixed and group.tracks[0].clock]
    kept = []
    for group in groups:
        hosts = (
            host
            for host in wide
            if group.hops
            and group.area < host.area
            and abs(group.shape.length_s - host.shape.length_s) < host.shape.length_slack_s(grid)
            and _keeps_time(group.tracks[0], host)
        )
        if host := next(hosts, None):
            host.strays += group.tracks
        else:
            kept.append(group)
    return kept


def _join_fragments(groups: list[Group], grid: CellGrid) -> list[Group]:
    """What collisions and echoes leave of a transmitter's bursts still has its modulation."""
    kept: list[Group] = []
    for group in sorted(groups, key=lambda group: (not group.hops, -group.area)):
        hosts = (host for host in kept if _is_fragment(group, host, grid))
        if not (group.hops or group.carrier) and (host := next(hosts, None)):
            host.strays += group.tracks + group.strays
        else:
            kept.append(group)
    return kept


def _is_fragment(group: Group, host: Group, grid: CellGrid) -> bool:
    own, main, clocked = group.shape, host.shape, bool(group.tracks[0].clock)
    if not same_modulation(group.modulation, host.modulation) or group.area > host.area:
        return False
    if host.scheduled:
        return not clocked and host.spans(own.center_hz) and same_level(own, main)
    if main.fixed:
        low_hz, high_hz = group.span_hz()
        reach_hz = 0.75 * main.width_hz
        inside = main.center_hz - reach_hz < low_hz and high_hz < main.center_hz + reach_hz
        return inside and (own.fixed or group.is_debris or _keeps_time(group.tracks[0], host))
    if not (host.tracks[0].clock and same_level(own, main)):
        return False
    if clocked:
        return _keeps_time(group.tracks[0], host)
    return own.width_hz < main.width_hz or main.has_width(own.width_hz, grid) or group.is_debris


def _keeps_time(track: Track, group: Group) -> bool:
    """Whether most of its bursts start on the ticks of the group's trains."""
    bursts, clocks = track.bursts[-12:], [train.clock for train in group.tracks if train.clock]
    on_time = sum(any(clock.is_on_tick(burst.start_s) for clock in clocks) for burst in bursts)
    return on_time > 0.7 * len(bursts)


def _is_chirp_at_the_edge(track: Track, group: Group) -> bool:
    """Chirps on a channel that lies partly outside the band come into view as slivers."""
    main, bursts = group.tracks[0], track.bursts[-16:]
    if not (main.clock and main.hops and group.modulation and group.modulation.kind == "lora"):
        return False
    origin_s, period_s, length_s = main.clock.origin_s, main.clock.period_s, main.shape.length_s
    return track.shape.width_hz < main.shape.width_hz and all(
        burst.cut and (burst.stop_s - origin_s - burst.duration_s / 2) % period_s < length_s
        for burst in bursts
    )


def _resembles(track: Track, group: Group, grid: CellGrid) -> bool:
    """Whether bursts that showed no modulation, or were not analysed, may be the group's."""
    shape, main = track.shape, group.tracks[0]
    if track.steady != main.steady:
        return False
    if group.modulation and sum(analysis.clear for _, analysis in track.analyses) > 1:
        return False
    if group.scheduled:
        return group.spans(shape.center_hz) and same_level(shape, main.shape)
    if _is_chirp_at_the_edge(track, group):
        return True
    if main.clock and not main.shape.fixed:
        shorter = shape.length_s < main.shape.length_s and track.is_debris
        return (
            shorter and main.shape.has_width(shape.width_hz, grid) and same_level(shape, main.shape)
        )
    return _same_place(main.shape, shape, grid) and (
        shape.fixed or not group.modulation or same_level(shape, main.shape)
    )
