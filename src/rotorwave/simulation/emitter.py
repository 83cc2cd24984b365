"""What a scene holds: a link or an aircraft, by name."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

from rotorwave.links import Link, Mode, aircraft_table, find_mode, link_table
from rotorwave.simulation import limits
from rotorwave.simulation.playable import check_playable

# The name that stands for no emitter at all.
BACKGROUND = "background"


@dataclass(frozen=True)
class Emitter:
    """A link or an aircraft, as one receiver hears it.

    Parameters
    ----------
    name : ``link``, ``link:mode`` or an aircraft
    snr_db : a burst's power over the noise in its own bandwidth, averaged over channels in view
    offset_hz : a link that does not hop takes the channel nearest this offset from the centre
    clock_error_ppm : the error of its crystal, which moves the carrier and stretches all timing
    echo_db : the mean power of all echoes, relative to the line of sight; ``-inf`` for none
    links : the table that ``name`` is in, from :func:`rotorwave.links.load_links`
    """

    name: str
    _: KW_ONLY
    snr_db: float = 20.0
    offset_hz: float = 0.0
    clock_error_ppm: float = 0.0
    echo_db: float = -13.0
    links: Mapping[str, Link] | None = field(default=None, repr=False, hash=False)

    def __post_init__(self) -> None:
        modes_of(self.name, self.links)
        limits.SNR_DB.check(self.snr_db)
        limits.CLOCK_ERROR_PPM.check(self.clock_error_ppm)


def modes_of(name: str, links: Mapping[str, Link] | None = None) -> tuple[Mode, ...]:
    """The links that a name stands for, the main one first."""
    links = links or link_table()
    if name == BACKGROUND:
        return ()
    if name.partition(":")[0] in links:
        mode = find_mode(name, links)
        check_playable(mode)
        return (mode,)
    limits.check_choice(name, [*aircraft_table(), *links, BACKGROUND], name="emitter")
    return aircraft_table()[name].modes
