"""The benchmarks' trials. Each is rebuilt exactly by calling its function with the same numbers."""

from dataclasses import dataclass
from functools import partial

import numpy as np

import rotorwave
from airwaves import household
from airwaves.air import Air
from airwaves.aircraft import DJI_MODELS, dji_aircraft
from airwaves.captures import real_packets, real_recordings
from airwaves.links import radios
from airwaves.newer_links import newer_radios
from airwaves.radio import on_grid
from airwaves.random_links import MODULATIONS, random_control_link, random_video_link
from airwaves.scenes import ISM_MHZ, LOOK_ALIKES, at_2400, crowd, television

RATE_HZ, DURATION_S, SCENE_S = 20e6, 2.0, 3.0
# The fewest packets in view for which a period is asked of the detector.
_FEWEST_PACKETS = 10


@dataclass(frozen=True)
class Trial:
    """What the receiver gave, and what was sent. ``center_hz`` is None if it is to be withheld."""

    samples: np.ndarray
    rate_hz: float
    center_hz: float | None
    radios: tuple = ()
    note: str = ""

    @classmethod
    def of(cls, air, radios=(), note="", *, dc_db=None, hackrf=False, center=True):
        air.add_dc(dc_db)
        center_hz = air.center_hz if center else None
        return cls(air.digitize(hackrf=hackrf), air.rate_hz, center_hz, tuple(radios), note)

    def recording(self):
        return rotorwave.open(
            self.samples, sample_rate_hz=self.rate_hz, center_frequency_hz=self.center_hz
        )

    def scan(self, **options):
        return rotorwave.scan(self.recording(), **options)

    def __str__(self):
        where = f"at {self.center_hz / 1e6:.3f} MHz" if self.center_hz else "no centre"
        return "; ".join(filter(None, [where, self.note, *map(str, self.radios)]))


def _rng(name, number, seed):
    return np.random.default_rng([seed, number, *name.encode()])


def _air(rng, tuned_to, rate_hz=RATE_HZ, duration_s=DURATION_S, crowded=True):
    air = Air.pooled(rate_hz, duration_s, rng, tuned_to.tuning_hz(rate_hz, rng))
    if crowded:
        crowd(air)
    return air


def heard(radio, rng, *, snr_db=10, dc_db=None, **receiver):
    """One link in the crowd. ``receiver`` may set rate_hz, duration_s and crowded."""
    air = _air(rng, radio, **receiver)
    seen = air.transmit(radio, snr_db=snr_db)
    return Trial.of(air, [radio], f"{seen} packets in view", dc_db=dc_db)


def newer_link(link, number, *, seed=0, **options):
    """Trials take the link's modes in turn. The options are those of `heard`."""
    rng = _rng(link, number, seed)
    modes = newer_radios(rng)[link]
    return heard(modes[number % len(modes)], rng, **options)


def unlisted_link(number, *, seed=0, video=False, take=0, **options):
    """Another ``take`` is the same link on another day, at another centre."""
    rng = _rng("unlisted", number, seed)
    modulation = MODULATIONS[number % len(MODULATIONS)]
    radio = random_video_link(rng) if video else random_control_link(rng, modulation=modulation)
    return heard(radio, _rng(f"take {take}", number, seed), **options)


def whole_aircraft(number, *, seed=0, snr_db=10, dc_db=None, **receiver):
    rng = _rng("aircraft", number, seed)
    aircraft = dji_aircraft(rng, list(DJI_MODELS)[number % len(DJI_MODELS)])
    air = _air(rng, aircraft, **receiver)
    seen = aircraft.fly(air, snr_db=snr_db)
    return Trial.of(air, aircraft.radios.values(), f"in view: {seen}", dc_db=dc_db)


def five_emitters(number, *, seed=0, snr_db=10, dc_db=None, crowded=False):
    """Two handsets of one make, which come first in ``radios``, and three unlisted links."""
    rng = _rng("five", number, seed)
    air = Air.pooled(RATE_HZ, DURATION_S, rng, round(rng.uniform(2412e6, 2468e6), -3))
    makes = [
        mode
        for modes in radios(rng).values()
        for mode in modes
        if mode.channels[2] > 1 and len(mode.slots) == 1
    ]
    make = makes[number % len(makes)]
    figures = make.wave, make.width_hz, make.period_ms, make.slots, make.channels
    handset = partial(on_grid, rng, *figures, make.dwell, make.used)
    unlisted = partial(random_control_link, rng, band="2.4", reply=False)

    def in_view(draw):
        while True:
            radio = draw()
            offsets_hz = 1e6 * np.array(radio.hops_mhz) - air.center_hz
            share = np.mean(np.abs(offsets_hz) < 0.48 * RATE_HZ - radio.width_hz / 2)
            if share * DURATION_S / radio.period_s >= _FEWEST_PACKETS:
                return radio

    sent = [in_view(draw) for draw in [handset] * 2 + [unlisted] * 3]
    for radio in sent:
        air.transmit(radio, snr_db=snr_db)
    if crowded:
        crowd(air)
    return Trial.of(air, sent, dc_db=dc_db)


def drone_free(kind, number, *, seed=0, dc_db=None, duration_s=SCENE_S, dvbt=None, real=False):
    """One of `LOOK_ALIKES`, or "dvb-t" from the file ``dvbt``.

    An even ``number`` is alone in its own band. An odd one is given a centre at 2.4 GHz, and every
    other such scene has a household too. Every third is seen as a HackRF would. With ``real``,
    real Wi-Fi, BLE and ZigBee packets join the scenes at 2.4 GHz.
    """
    rng = _rng(kind, number, seed)
    send, bands_mhz = (
        (partial(television, path=dvbt), [(474, 690)]) if kind == "dvb-t" else LOOK_ALIKES[kind]
    )
    center_hz = round(1e6 * rng.uniform(*bands_mhz[rng.integers(len(bands_mhz))]), -3)
    air = Air.pooled(RATE_HZ, duration_s, rng, center_hz)
    notes = [send(air)]
    if number % 2:
        air = at_2400(air)
    if number % 4 == 3:
        notes += household.furnish(air)
    if real and ISM_MHZ[0] <= air.center_hz / 1e6 <= ISM_MHZ[1]:
        packets = real_packets(real_recordings(), ("wifi", "ble", "zigbee"))
        air.scatter(packets, per_second=rng.uniform(10, 100), snr_db=(0, 30))
    return Trial.of(air, note=", ".join(filter(None, notes)), dc_db=dc_db, hackrf=number % 3 == 2)
