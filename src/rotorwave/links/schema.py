"""What a table entry says about a link: its waveform, its timing and its channels."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Ofdm:
    """OFDM with a cyclic prefix, an empty centre subcarrier and Zadoff-Chu reference symbols.

    Symbol positions count from 0, or from the end of the burst when negative. Without
    ``reference_roots`` the roots vary by product and cannot be relied on.
    """

    subcarrier_spacing_hz: float
    subcarriers: int
    prefix_s: float
    long_prefix_s: float = 0.0
    long_prefix_symbols: tuple[int, ...] = ()
    reference_symbols: tuple[int, ...] = ()
    reference_roots: tuple[int, ...] = ()
    qam_orders: tuple[int, ...] = (4,)


@dataclass(frozen=True, kw_only=True)
class WifiOfdm:
    """IEEE 802.11 OFDM: training fields, then data symbols with four pilots."""

    subcarrier_spacing_hz: float
    subcarriers: int
    prefix_s: float
    qam_orders: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class WifiDsss:
    """IEEE 802.11b: binary phase keying spread by the Barker code."""

    chip_rate_hz: float


@dataclass(frozen=True, kw_only=True)
class Fsk:
    """Continuous-phase binary keying. It is MSK when the deviation is a quarter of the rate.

    For a spread link a symbol is one chip. Without ``gaussian_bt`` the keying is unfiltered.
    """

    symbol_rate_hz: float
    deviation_hz: float
    gaussian_bt: float | None = None
    preamble_symbols: int = 0
    spreading: Literal["barker-11", "pn-64", "802.15.4"] | None = None


@dataclass(frozen=True, kw_only=True)
class Lora:
    """Chirps across the mode's bandwidth, each ``2**spreading_factor / bandwidth_hz`` long."""

    spreading_factor: int
    preamble_symbols: int


@dataclass(frozen=True, kw_only=True)
class FmVideo:
    """Frequency-modulated composite video. Sync tip to white spans twice ``deviation_hz``."""

    line_rate_hz: float
    lines_per_frame: int
    blank_lines: int
    sync_s: float
    deviation_hz: float
    color_carrier_hz: float
    audio_carriers_hz: tuple[float, ...] = ()
    audio_level_db: float = 0.0


@dataclass(frozen=True, kw_only=True)
class SweptTone:
    """A magnetron's tone, pulled across ``sweep_hz`` and back by each half-cycle of the mains."""

    sweep_hz: float


Waveform = Ofdm | WifiOfdm | WifiDsss | Fsk | Lora | FmVideo | SweptTone


@dataclass(frozen=True, kw_only=True)
class Slot:
    """A place in a frame, filled with probability ``chance``.

    The burst takes one of ``durations_s``, by ``weights`` or else evenly. A ``reply`` comes from
    the far end of the link, and only after the slot before it was filled.
    """

    durations_s: tuple[float, ...]
    start_s: float = 0.0
    weights: tuple[float, ...] = ()
    chance: float = 1.0
    reply: bool = False


@dataclass(frozen=True, kw_only=True)
class Frames:
    """Slots that repeat every ``period_s``, plus a random wait of up to ``jitter_s``."""

    period_s: float
    slots: tuple[Slot, ...]
    jitter_s: float = 0.0
    slots_per_hop: int = 1


@dataclass(frozen=True, kw_only=True)
class Flow:
    """Clusters of packets, every ``period_s`` if ``regular``, else that often on average.

    ``packets`` and ``duration_s`` are (least, most). A ``reply`` flow comes from the far end.
    """

    period_s: float
    duration_s: tuple[float, float]
    packets: tuple[int, int] = (1, 1)
    regular: bool = True
    acknowledged: bool = True
    reply: bool = False


@dataclass(frozen=True, kw_only=True)
class Contention:
    """Flows that take turns on one channel by 802.11's rules of gaps and random back-off."""

    flows: tuple[Flow, ...]
    ack_s: float
    sifs_s: float
    slot_s: float


@dataclass(frozen=True)
class Continuous:
    """A signal that never stops."""


Timing = Frames | Contention | Continuous


@dataclass(frozen=True, kw_only=True)
class Band:
    """The channels in one band: ``count`` on a grid from ``first_hz``, then any ``listed_hz``."""

    first_hz: float = 0.0
    spacing_hz: float = 0.0
    count: int = 0
    listed_hz: tuple[float, ...] = ()

    @property
    def centers_hz(self) -> tuple[float, ...]:
        """The centre frequency of every channel."""
        return (*(self.first_hz + k * self.spacing_hz for k in range(self.count)), *self.listed_hz)


@dataclass(frozen=True, kw_only=True)
class Hopping:
    """How a transmitter moves among the channels of its band.

    ``fixed``
        It stays on one.
    ``cycle``
        It visits them in the table's order.
    ``step``
        It adds a constant in the range ``steps``, modulo ``modulus`` (by default the number of
        channels), and skips numbers that are not channels.
    ``shuffle``
        It repeats one shuffled list of ``used`` channels (by default all), taken evenly from
        ``sub_bands`` parts of the band and from every ``stride``-th channel.
    ``sync``
        It starts each pass on the middle channel, then visits the others in a new order.
    ``random``
        It draws each channel afresh, but stays where it is with ``stay_chance``.
    """

    rule: Literal["fixed", "cycle", "step", "shuffle", "sync", "random"] = "fixed"
    steps: tuple[int, int] = (1, 1)
    modulus: int | None = None
    used: int | None = None
    sub_bands: int = 1
    stride: int = 1
    stay_chance: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Mode:
    """One variant of a link. ``bandwidth_hz`` is a burst's width, in which its SNR is defined.

    The detector accepts bursts that are longer or shorter by the share ``length_tolerance``.
    Without ``waveform_known`` the waveform is a guess, which the detector never holds against it.
    """

    link: str
    name: str
    bandwidth_hz: float
    waveform: Waveform
    timing: Timing
    bands: tuple[Band, ...]
    hopping: Hopping = Hopping()
    length_tolerance: float = 0.15
    waveform_known: bool = True

    @property
    def full_name(self) -> str:
        """``link:mode``, as :func:`rotorwave.links.find_mode` takes it."""
        return f"{self.link}:{self.name}"

    @property
    def channels_hz(self) -> list[float]:
        """The centre of every channel in every band. One transmitter keeps to one band."""
        return [hz for band in self.bands for hz in band.centers_hz]


@dataclass(frozen=True, kw_only=True)
class Link:
    """A family of signals with one name. Its first mode is the usual one.

    A link that ``looks_like`` another has that one's waveform, and is detected under its name.
    """

    name: str
    description: str
    drone: bool
    modes: tuple[Mode, ...]
    looks_like: str | None = None


@dataclass(frozen=True, kw_only=True)
class Aircraft:
    """The links of an aircraft and its controller, video first. Their frames share one clock."""

    name: str
    modes: tuple[Mode, ...]
