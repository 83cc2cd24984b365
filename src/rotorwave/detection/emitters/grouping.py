"""Joining the tracks of one transmitter: its replies, its other lengths, or a cell's grants."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.emitters.carriers import SLOT_S, SUBCARRIER_SPACING_HZ, Carrier
from rotorwave.detection.emitters.tracks import Shape, Track
from rotorwave.detection.measurements import Modulation

# A channel is one transmitter's own if bursts of other widths have less of the airtime in it.
_MAX_OTHERS_SHARE = 0.3
# A scheduler shows in this many different widths. It needs close subcarriers to share them out.
_MIN_WIDTHS, _MAX_SCHEDULED_SPACING_HZ = 3, 100e3
# One transmitter's bursts differ in level by less than this factor.
_LEVEL_RATIO = 4.0
# A wide train within a cell's carrier is another's if it is busier and stronger than this.
_OWN_DUTY, _OWN_LEVEL_RATIO = 0.15, 2.0


@dataclass
class Group:
    """``tracks`` are what it is measured by, the main one first. ``strays`` only resemble them.

    A ``scheduled`` group has bursts of many widths, and ``carrier`` is the cell it is or is in.
    """

    tracks: list[Track]
    modulation: Modulation | None
    strays: list[Track] = field(default_factory=list)
    scheduled: bool = False
    carrier: Carrier | None = None

    @property
    def shape(self) -> Shape:
        return self.tracks[0].shape

    @property
    def hops(self) -> bool:
        return self.tracks[0].hops

    def span_hz(self) -> tuple[float, float]:
        bursts = [burst for track in self.tracks for burst in track.bursts[-8:]]
        return min(burst.low_hz for burst in bursts), max(burst.high_hz for burst in bursts)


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
            -_bursts_per_s(t) * t.shape.length_s,
        ),
    ):
        if not (track.clock or track.modulation):
            unmeasured.append(track)
        elif group := next((group for group in groups if _joins(track, group, grid)), None):
            group.tracks.append(track)
            group.modulation = group.modulation or track.modulation
        else:
            groups.append(Group([track], track.modulation))
    groups = _join_grants(_join_cells(groups, unmeasured, carriers))
    groups = _join_fragments(_join_slot_trains(groups), grid)
    hosts = sorted(groups, key=lambda group: -len(group.tracks))
    in_cells = {track for group in groups for track in group.strays}
    for track in (track for track in unmeasured if track not in in_cells):
        if host := next((group for group in hosts if _resembles(track, group, grid)), None):
            (host.strays if host.modulation or host.tracks[0].clock else host.tracks).append(track)
        else:
            groups.append(Group([track], None))
            hosts.append(groups[-1])
    return groups


def _bursts_per_s(track: Track) -> float:
    return len(track.bursts) / max(track.last_s - track.bursts[0].start_s, 0.05)


def _area(group: Group) -> float:
    """Hertz times the share of the time on the air, up to a common factor."""
    return sum(t.count * t.shape.length_s * t.shape.width_hz for t in group.tracks)


def _same_modulation(one: Modulation | None, other: Modulation | None) -> bool:
    return bool(one and other and one.agrees_with(other))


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
    alike = _same_modulation(track.modulation, group.modulation)
    if track.modulation and group.modulation and not alike:
        return False
    if track.steady != main.steady or not _same_place(main.shape, track.shape, grid):
        return False
    if main.shape.fixed:
        return alike or _same_clock(track, main)
    if not main.clock:
        return alike and _same_level(main.shape, track.shape)
    return _same_clock(track, main) and any(_answers(track, other) for other in group.tracks)


def _is_edge_hop(track: Track, hopper: Track, grid: CellGrid) -> bool:
    """The band's edge gives a hopper's bursts another width, but not another time."""
    if not (track.clock and hopper.clock and hopper.hops and track.bursts[-1].cut):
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
    return abs(slow.period_s - ratio * fast.period_s) < 4 * error_s


def _answers(track: Track, other: Track) -> bool:
    """Whether most bursts of either come within one period of the other's, on the same channel."""
    assert other.clock
    few, many = sorted((track.bursts[-24:], other.bursts[-48:]), key=len)
    starts_s, centers_hz = np.array([(burst.start_s, burst.center_hz) for burst in many]).T
    own = np.array([(b.start_s, b.center_hz) for b in few if starts_s[0] <= b.start_s] or [(0, 0)])
    near = abs(own[:, :1] - starts_s) < other.clock.period_s
    near &= abs(own[:, 1:] - centers_hz) < 0.3 * other.shape.width_hz
    return bool(near.any(axis=1).mean() > 0.5)


def _carrier_of(low_hz: float, high_hz: float, carriers: Sequence[Carrier]) -> Carrier | None:
    for carrier in carriers:
        shared_hz = min(high_hz, carrier.high_hz) - max(low_hz, carrier.low_hz)
        if shared_hz > 0.6 * min(high_hz - low_hz, carrier.high_hz - carrier.low_hz):
            return carrier
    return None


def _join_cells(
    groups: list[Group], unmeasured: list[Track], carriers: Sequence[Carrier]
) -> list[Group]:
    """All in a cell's carrier is the cell's, unless it shows that it is another transmitter."""
    if not carriers:
        return groups
    cells = {carrier: Group([], None, scheduled=True, carrier=carrier) for carrier in carriers}
    others = []
    for group in groups:
        group.carrier = carrier = _carrier_of(*group.span_hz(), carriers)
        if carrier and _is_the_cells(group, carrier):
            cells[carrier].tracks += group.tracks
            if _has_cell_numerology(group):
                cells[carrier].modulation = group.modulation
        else:
            others.append(group)
    for track in unmeasured:
        if carrier := _carrier_of(*Group([track], None).span_hz(), carriers):
            cells[carrier].strays.append(track)
    for cell in cells.values():
        cell.tracks = cell.tracks or cell.strays[:1]
    return [cell for cell in cells.values() if cell.tracks] + others


def _has_cell_numerology(group: Group) -> bool:
    return bool(
        group.modulation and group.modulation.subcarrier_spacing_hz == SUBCARRIER_SPACING_HZ
    )


def _is_the_cells(group: Group, carrier: Carrier) -> bool:
    """Another transmitter keeps another clock, or is far busier and louder than grants are."""
    main = group.tracks[0]
    if not (clock := main.clock):
        return _has_cell_numerology(group)
    slack_s = 2e-4 * clock.period_s + 4 * clock.period_error_s
    if abs(math.remainder(clock.period_s, SLOT_S / 2)) > slack_s:
        return False
    louder = main.shape.snr > _OWN_LEVEL_RATIO * carrier.snr
    if main.hops:
        other = main.modulation and not _has_cell_numerology(group)
        return main.shape.length_s < SLOT_S / 2 or not (louder or other)
    return not (louder and _bursts_per_s(main) * main.shape.length_s > _OWN_DUTY)


def _join_grants(groups: list[Group]) -> list[Group]:
    """OFDM of one numerology in many widths that overlap is one scheduler's."""
    grants = [
        group
        for group in groups
        if group.modulation
        and 0 < (group.modulation.subcarrier_spacing_hz or 0) < _MAX_SCHEDULED_SPACING_HZ
        and not (group.hops or group.scheduled)
    ]
    spans = {id(group): group.span_hz() for group in grants}

    def company(group: Group) -> list[Group]:
        low_hz, high_hz = spans[id(group)]
        return [
            other
            for other in grants
            if other is not group
            and _same_modulation(group.modulation, other.modulation)
            and spans[id(other)][0] < high_hz
            and low_hz < spans[id(other)][1]
        ]

    owners = [
        group
        for group in grants
        if group.shape.fixed
        and sum(map(_area, company(group))) * (1 - _MAX_OTHERS_SHARE)
        < _MAX_OTHERS_SHARE * _area(group)
    ]
    grants = [group for group in grants if not any(group is owner for owner in owners)]
    joined: set[int] = set()
    for group in sorted(grants, key=lambda group: spans[id(group)][0] - spans[id(group)][1]):
        others = [other for other in company(group) if id(other) not in joined]
        widths = {round(math.log(one.shape.width_hz) / 0.25) for one in (group, *others)}
        if id(group) not in joined and len(widths) >= _MIN_WIDTHS:
            group.scheduled = True
            group.tracks += [track for other in others for track in other.tracks]
            joined.update(map(id, others))
    return [group for group in groups if id(group) not in joined]


def _join_slot_trains(groups: list[Group]) -> list[Group]:
    """A cell with no reference symbols to show it still has trains that keep to its slots."""
    for cell in [group for group in groups if group.scheduled and not group.carrier]:
        assert cell.modulation
        if cell.modulation.rate_hz % SUBCARRIER_SPACING_HZ:
            continue
        carriers = [Carrier(*cell.span_hz(), max(track.shape.snr for track in cell.tracks))]
        for group in [group for group in groups if group.tracks[0].clock and not group.scheduled]:
            # Unlike a cell's carrier, grants are no proof that a hopper among them is the cell's.
            own = group.hops and group.modulation
            inside = _carrier_of(*group.span_hz(), carriers) and not own
            if inside and _is_the_cells(group, carriers[0]):
                cell.strays += group.tracks
                groups = [other for other in groups if other is not group]
    return groups


def _join_fragments(groups: list[Group], grid: CellGrid) -> list[Group]:
    """What collisions leave of a transmitter's bursts has its modulation, but keeps no clock."""
    kept: list[Group] = []
    for group in sorted(groups, key=lambda group: (not group.tracks[0].clock, -_area(group))):
        hosts = (host for host in kept if _is_fragment(group, host, grid))
        if not (group.tracks[0].clock or group.carrier) and (host := next(hosts, None)):
            host.strays += group.tracks
        else:
            kept.append(group)
    return kept


def _is_fragment(group: Group, host: Group, grid: CellGrid) -> bool:
    own, main = group.shape, host.shape
    if not _same_modulation(group.modulation, host.modulation) or _area(group) > _area(host):
        return False
    if main.fixed:
        low_hz, high_hz = group.span_hz()
        reach_hz = 0.6 * main.width_hz
        inside = main.center_hz - reach_hz < low_hz and high_hz < main.center_hz + reach_hz
        return inside and (own.fixed or all(_is_piece(track) for track in group.tracks))
    alike = own.width_hz < main.width_hz or main.has_width(own.width_hz, grid)
    return alike and bool(host.tracks[0].clock) and _same_level(own, main)


def _is_piece(track: Track) -> bool:
    bursts = track.bursts[-8:]
    return 2 * sum(burst.flanked or burst.cut or not burst.whole for burst in bursts) > len(bursts)


def _same_level(one: Shape, other: Shape) -> bool:
    return 1 / _LEVEL_RATIO < (1 + one.snr) / (1 + other.snr) < _LEVEL_RATIO


def _resembles(track: Track, group: Group, grid: CellGrid) -> bool:
    """Whether bursts that showed no modulation, or were not analysed, may be the group's."""
    shape, main = track.shape, group.tracks[0]
    if track.steady != main.steady:
        return False
    if group.modulation and sum(analysis.clear for _, analysis in track.analyses) > 1:
        return False
    if group.scheduled:
        low_hz, high_hz = group.span_hz()
        return low_hz < shape.center_hz < high_hz and _same_level(shape, main.shape)
    if main.clock and not main.shape.fixed:
        shorter = shape.length_s < main.shape.length_s and _is_piece(track)
        return (
            shorter
            and main.shape.has_width(shape.width_hz, grid)
            and _same_level(shape, main.shape)
        )
    return _same_place(main.shape, shape, grid) and (
        shape.fixed or not group.modulation or _same_level(shape, main.shape)
    )
