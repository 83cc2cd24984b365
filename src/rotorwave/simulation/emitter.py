"""What a scene holds: a link or an aircraft, by name."""

from dataclasses import KW_ONLY, dataclass

from rotorwave.links import Mode, aircraft_table, find_mode, link_table
from rotorwave.simulation import limits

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
    """

    name: str
    _: KW_ONLY
    snr_db: float = 20.0
    offset_hz: float = 0.0
    clock_error_ppm: float = 0.0
    echo_db: float = -13.0

    def __post_init__(self) -> None:
        modes_of(self.name)
        limits.SNR_DB.check(self.snr_db)
        limits.CLOCK_ERROR_PPM.check(self.clock_error_ppm)


def modes_of(name: str) -> tuple[Mode, ...]:
    """The links that a name stands for, the main one first."""
    if name == BACKGROUND:
        return ()
    if name in aircraft_table():
        return aircraft_table()[name].modes
    if name.partition(":")[0] not in link_table():
        limits.check_choice(name, [*aircraft_table(), *link_table(), BACKGROUND], name="emitter")
    return (find_mode(name),)
