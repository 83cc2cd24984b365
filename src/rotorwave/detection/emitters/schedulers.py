"""Transmitters whose bursts have many widths and places: cells, phones and 802.11ax."""

import math
from collections.abc import Sequence

from rotorwave.detection.emitters.carriers import SLOT_S, SUBCARRIER_SPACING_HZ, Carrier
from rotorwave.detection.emitters.groups import Group, same_modulation
from rotorwave.detection.emitters.tracks import Track

# A channel is one transmitter's own while bursts of other widths have less of the airtime in it.
# Collisions break a video link's bursts too, so a train that is busy may have more of them.
_MAX_OTHERS_SHARE, _MAX_OTHERS_SHARE_OF_A_TRAIN = 0.3, 0.5
# A scheduler shows in this many different widths. It needs close subcarriers to share them out.
_MIN_WIDTHS, _MAX_SPACING_HZ = 3, 100e3
# A wide train within a cell's carrier is another's if it is busier and stronger than this.
_OWN_DUTY, _OWN_LEVEL_RATIO = 0.15, 2.0


def _carrier_of(low_hz: float, high_hz: float, carriers: Sequence[Carrier]) -> Carrier | None:
    for carrier in carriers:
        shared_hz = min(high_hz, carrier.high_hz) - max(low_hz, carrier.low_hz)
        if shared_hz > 0.6 * min(high_hz - low_hz, carrier.high_hz - carrier.low_hz):
            return carrier
    return None


def join_cells(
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
        low_hz, high_hz = group.span_hz()
        beyond = max(carrier.low_hz - low_hz, high_hz - carrier.high_hz) > 2 * main.shape.width_hz
        return not beyond and (main.shape.length_s < SLOT_S / 2 or not (louder or other))
    return not (louder and main.duty > _OWN_DUTY)


def join_grants(groups: list[Group]) -> list[Group]:
    """OFDM of one numerology in many widths is one scheduler's, unless a link outweighs it all."""
    ofdm = [
        group
        for group in groups
        if 0
        < ((group.modulation and group.modulation.subcarrier_spacing_hz) or 0)
        < _MAX_SPACING_HZ
        and not group.scheduled
    ]
    spans = {group: group.span_hz() for group in ofdm}

    def company(group: Group, among: Sequence[Group]) -> list[Group]:
        return [
            other
            for other in among
            if other is not group
            and same_modulation(group.modulation, other.modulation)
            and spans[other][0] < spans[group][1]
            and spans[group][0] < spans[other][1]
        ]

    grants = [group for group in ofdm if not group.hops]
    owners = [group for group in grants if _owns_its_channel(group, company(group, grants))]
    grants = [group for group in grants if group not in owners]
    links, joined = [group for group in ofdm if group not in grants], set[Group]()
    for group in sorted(grants, key=lambda group: spans[group][0] - spans[group][1]):
        parts = [part for part in (group, *company(group, grants)) if part not in joined]
        widths = {round(4 * math.log(part.shape.width_hz)) for part in parts if not part.is_debris}
        rival_area = max((link.area for link in company(group, links)), default=0)
        area = sum(part.area for part in parts)
        if group in parts and len(widths) >= _MIN_WIDTHS and area > _MAX_OTHERS_SHARE * rival_area:
            parts.sort(key=lambda part: -part.area)
            cell = Group(
                [t for part in parts for t in part.tracks], group.modulation, scheduled=True
            )
            trains = _slot_trains(cell, [g for g in groups if g not in parts and g not in owners])
            cell.strays = [track for train in trains for track in train.tracks]
            joined.update(parts, trains)
            groups = [cell, *(other for other in groups if other not in joined)]
    return groups


def _owns_its_channel(group: Group, company: Sequence[Group]) -> bool:
    others_area, main = sum(other.area for other in company), group.tracks[0]
    steady = main.clock and main.clock.period_s > 1.2 * main.shape.length_s
    most = _MAX_OTHERS_SHARE_OF_A_TRAIN if steady else _MAX_OTHERS_SHARE
    return group.shape.fixed and others_area < most * (others_area + group.area)


def _slot_trains(cell: Group, groups: Sequence[Group]) -> list[Group]:
    """A cell with no reference symbols to show it still has trains that keep to its slots."""
    assert cell.modulation
    if cell.modulation.rate_hz % SUBCARRIER_SPACING_HZ:
        return []
    carrier = Carrier(*cell.span_hz(), max(track.shape.snr for track in cell.tracks))
    # Unlike a cell's carrier, grants are no proof that a hopper among them is the cell's.
    return [
        group
        for group in groups
        if group.tracks[0].clock
        and not (group.scheduled or (group.hops and group.modulation))
        and _carrier_of(*group.span_hz(), [carrier])
        and _is_the_cells(group, carrier)
    ]
