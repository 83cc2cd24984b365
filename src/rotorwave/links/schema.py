"""What a table entry says about a link: its waveform, its timing and its channels."""

import math
from dataclasses import dataclass
from typing import Literal

# A range of centres is stood in for by at least this many steps, none longer than this.
_RANGE_STEPS = 32
_RANGE_STEP_HZ = 1e6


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
    """Chirps across the mode's bandwidth, each ``2**spreading_factor / bandwidth_hz`` long.

    Without ``spreading_factor`` a device may use any.
    """

    spreading_factor: int | None = None
    preamble_symbols: int = 8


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


@dataclass(frozen=True)
class Unknown:
    """A modulation of which only the width is known. The simulator sends noise of that width."""


Waveform = Ofdm | WifiOfdm | WifiDsss | Fsk | Lora | FmVideo | SweptTone | Unknown


@dataclass(frozen=True, kw_only=True)
class Slot:
    """A place in a frame, filled with probability ``chance``.

    The burst takes one of ``durations_s``, by ``weights`` or else evenly. With ``shortest_s`` it
    may have any length from that to the longest of them. A ``reply`` comes from the far end of the
    link, and only after the slot before it was filled.
    """

    durations_s: tuple[float, ...]
    start_s: float = 0.0
    weights: tuple[float, ...] = ()
    chance: float = 1.0
    reply: bool = False
    shortest_s: float | None = None


@dataclass(frozen=True, kw_only=True)
class Frames:
    """Slots that repeat every ``period_s``, plus a random wait of up to ``jitter_s``.

    With ``period_step_s`` a device may take any multiple of that as its period, and ``period_s``
    is a usual one.
    """

    period_s: float
    slots: tuple[Slot, ...]
    jitter_s: float = 0.0
    slots_per_hop: int = 1
    period_step_s: float | None = None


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


@dataclass(frozen=True, kw_only=True)
class Scheduled:
    """A cell's grants, each of whole slots and of whole resource blocks ``block_hz`` wide.

    A grant may lie anywhere in the carrier, whose width is the mode's. Grants fill the share
    ``load`` of the slots. A base station also sends what it must when it has no traffic: the
    symbols ``idle_symbols`` of each slot across the carrier, and every ``sync_period_s`` a block
    of ``sync_hz`` by ``sync_s`` in its middle.
    """

    slot_s: float
    frame_s: float
    block_hz: float
    load: float = 0.5
    symbols_per_slot: int = 14
    idle_symbols: tuple[int, ...] = ()
    sync_period_s: float | None = None
    sync_s: float = 0.0
    sync_hz: float = 0.0


@dataclass(frozen=True)
class Continuous:
    """A signal that never stops."""


Timing = Frames | Contention | Scheduled | Continuous


def _spread(low_hz: float, high_hz: float) -> tuple[float, ...]:
    steps = max(_RANGE_STEPS, math.ceil((high_hz - low_hz) / _RANGE_STEP_HZ))
    return tuple(sorted({low_hz + k * (high_hz - low_hz) / steps for k in range(steps + 1)}))


@dataclass(frozen=True, kw_only=True)
class Band:
    """The channels in one band: ``count`` on a grid from ``first_hz``, then any ``listed_hz``.

    ``names`` has a name for each, in that order. A band with ``range_hz`` has no grid: a burst may
    be centred anywhere from the first figure to the second. A ``partial`` band is only the part
    that a recording showed, so further channels on its grid say nothing against it.
    """

    first_hz: float = 0.0
    spacing_hz: float = 0.0
    count: int = 0
    listed_hz: tuple[float, ...] = ()
    range_hz: tuple[float, float] | None = None
    names: tuple[str, ...] = ()
    partial: bool = False

    @property
    def centers_hz(self) -> tuple[float, ...]:
        """The centre frequency of every channel, or evenly spaced centres across a range."""
        if self.range_hz:
            return _spread(*self.range_hz)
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

    Under any rule, it stays on a channel for ``dwell`` (least, most) turns before it moves on.
    Replies are sent ``reply_shift`` channels higher, so it leaves that many free at the top.
    """

    rule: Literal["fixed", "cycle", "step", "shuffle", "sync", "random"] = "fixed"
    steps: tuple[int, int] = (1, 1)
    modulus: int | None = None
    used: int | None = None
    sub_bands: int = 1
    stride: int = 1
    stay_chance: float = 0.0
    dwell: tuple[int, int] = (1, 1)
    reply_shift: int = 0


@dataclass(frozen=True, kw_only=True)
class Mode:
    """One variant of a link. ``bandwidth_hz`` is a burst's width, in which its SNR is defined.

    Where widths vary by grant or by device, it is the widest and ``min_bandwidth_hz`` the
    narrowest. The tolerances are the shares by which a true burst length, width, period, and
    symbol rate or subcarrier spacing may differ from the entry's.
    Without ``waveform_known`` the waveform is a guess, which the detector never holds against it.
    So are the period and the places of the slots without ``timing_known``.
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
    timing_known: bool = True
    min_bandwidth_hz: float | None = None
    bandwidth_tolerance: float = 0.2
    period_tolerance: float = 0.002
    rate_tolerance: float = 0.004

    @property
    def full_name(self) -> str:
        """``link:mode``, as :func:`rotorwave.links.find_mode` takes it."""
        return f"{self.link}:{self.name}"

    @property
    def channels_hz(self) -> list[float]:
        """The centre of every channel in every band. One transmitter keeps to one band."""
        return list(dict.fromkeys(hz for band in self.bands for hz in self.channels_in(band)))

    def channels_in(self, band: Band) -> tuple[float, ...]:
        """A band's channels; of a range, the centres at which the mode's whole width lies in it."""
        if not band.range_hz:
            return band.centers_hz
        low_hz, high_hz = band.range_hz
        margin_hz = min(self.bandwidth_hz, high_hz - low_hz) / 2
        return _spread(low_hz + margin_hz, high_hz - margin_hz)

    def channel_name(self, center_hz: float) -> str | None:
        """The name of the nearest named channel, if one is within half the mode's width.

        Examples
        --------
        >>> from rotorwave.links import find_mode
        >>> find_mode("analog-fpv").channel_name(5658.4e6)
        'R1'
        """
        named = [
            (abs(hz - center_hz), name)
            for band in self.bands
            if band.names
            for hz, name in zip(band.centers_hz, band.names, strict=True)
        ]
        distance_hz, name = min(named, default=(math.inf, ""))
        return name if distance_hz <= self.bandwidth_hz / 2 else None


@dataclass(frozen=True, kw_only=True)
class Link:
    """A family of signals with one name. Its first mode is the usual one.

    A link that ``looks_like`` another has that one's waveform, and is detected under its name.
    ``title`` is what a lay reader calls the aircraft or device that sends it, by default the
    description. A ``friendly`` link is one of the user's own, logged with no alarm.
    """

    name: str
    description: str
    drone: bool
    modes: tuple[Mode, ...]
    looks_like: str | None = None
    title: str = ""
    friendly: bool = False

    def __post_init__(self) -> None:
        if not self.title:
            object.__setattr__(self, "title", self.description)


@dataclass(frozen=True, kw_only=True)
class Aircraft:
    """The links of an aircraft and its controller, video first. Their frames share one clock."""

    name: str
    modes: tuple[Mode, ...]
