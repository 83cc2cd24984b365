"""Giving each transmitter one id, also when it falls silent for a while or is seen in pieces."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rotorwave.detection.measurements import Measurements
from rotorwave.detection.results import UNKNOWN, Identity

_MAX_LISTINGS = 256
# Two measurements of one clock differ by less than this share.
_SAME_PERIOD = 0.005


@dataclass(eq=False)
class Listing:
    """``identity`` comes from the best seen of the groups that are reported under it."""

    link: str
    identity: Identity
    # A train that has it now. Another on the air at the same time is another transmitter.
    holder: object | None = None
    drone: bool = False
    count: int = 0
    updated_s: float = -math.inf


class Directory:
    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._listings: list[Listing] = []

    def listing(self, link: str, measured: Measurements, *, exclusive: bool) -> Listing:
        """That of the transmitter which was measured so before, or a new one."""
        for listing in reversed(self._listings):
            if (
                listing.link == link
                and not (exclusive and listing.holder)
                and _is_alike(listing.identity.measurements, measured, named=link != UNKNOWN)
            ):
                self._listings.remove(listing)
                break
        else:
            listing = Listing(link, Identity(next(self._ids), measured))
        self._listings = [*self._listings[1 - _MAX_LISTINGS :], listing]
        return listing


def _is_alike(known: Measurements, new: Measurements, *, named: bool) -> bool:
    if known.continuous != new.continuous and not named:
        return False
    if known.period_s and new.period_s:
        if abs(known.period_s / new.period_s - 1) > _SAME_PERIOD and (new.hops or not named):
            return False
    elif not named and (known.period_s or new.period_s or known.modulation or new.modulation):
        # Without a name, a clock or a modulation is all that sets an emitter apart.
        alike = known.modulation and new.modulation and known.modulation.agrees_with(new.modulation)
        if not alike:
            return False
    narrow_hz, wide_hz = sorted((known.bandwidth_hz, new.bandwidth_hz))
    if known.hops or new.hops:
        return wide_hz < 2.5 * narrow_hz
    apart_hz = abs(known.channels_hz[0] - new.channels_hz[0])
    if not (named or new.period_s):
        return wide_hz < 2.5 * narrow_hz and apart_hz < max(wide_hz, 10e6)
    return apart_hz < wide_hz / 2 - narrow_hz / 4
