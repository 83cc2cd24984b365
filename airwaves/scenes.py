"""Drone-free air: the crowd that drones are sought in, and the look-alikes in their own bands."""

from functools import partial

import numpy as np

from airwaves import cellular, household, narrowband, wifi
from airwaves.resampling import upconvert

ISM_MHZ = 2408, 2474
_DVBT_RATE_HZ = 64e6 / 7


def at_2400(air):
    """The air as tuned in the 2.4 GHz band, if it is not, so that its devices can be mixed in."""
    if 2400e6 <= air.center_hz <= 2484e6:
        return air
    return air.retuned(1e6 * air.rng.uniform(*ISM_MHZ))


def crowd(air, *, duty=0.3):
    """Three Wi-Fi networks in view, with ``duty`` in all, and two Bluetooth links. In any band."""
    air = at_2400(air)
    for _ in range(3):
        wifi.network(air, duty=duty / 3)
    household.bluetooth_classic(air)
    household.ble_connection(air)


def television(air, path):
    """Loop the DVB-T signal that benchmarks/gnuradio_dvbt.py wrote."""
    wave, rng = np.fromfile(path, np.complex64), air.rng
    scaled, offset_hz = air.scaled(wave, 7.61e6, rng.uniform(3, 30)), rng.uniform(-0.4, 0.4)
    piece, carrier_hz = upconvert(scaled, _DVBT_RATE_HZ, air.rate_hz, offset_hz * air.rate_hz)
    for start_s in np.arange(0, air.duration_s, len(wave) / _DVBT_RATE_HZ):
        air.place(piece, start_s, carrier_hz=carrier_hz)


def _home(air):
    return ", ".join(household.furnish(air))


# What puts each on the air, and the ranges of centres in MHz at which a receiver would meet it.
LOOK_ALIKES = {
    "household": (_home, [ISM_MHZ]),
    "lte-fdd": (cellular.cell, [(796, 816), (930, 955), (1810, 1875), (2115, 2165), (2625, 2685)]),
    "lte-tdd": (partial(cellular.cell, tdd=True), [(2310, 2395), (2501, 2685), (3410, 3790)]),
    "5g-fdd": (partial(cellular.cell, nr=True), [(763, 798), (2115, 2165)]),
    "5g-tdd": (partial(cellular.cell, nr=True, tdd=True), [(2510, 2680), (3410, 4190)]),
    "lte-phones": (cellular.phones, [(837, 857), (885, 910), (1715, 1780), (2505, 2565)]),
    "lte-tdd-phones": (partial(cellular.phones, tdd=True), [(2310, 2395), (2501, 2685)]),
    "5g-phones": (partial(cellular.phones, nr=True, tdd=True), [(2510, 2680), (3410, 4190)]),
    "lorawan": (narrowband.lorawan, [(863, 872), (908, 920)]),
    "wireless-mbus": (narrowband.wireless_mbus, [(863, 872)]),
    "hopping-meters": (narrowband.hopping_meters, [(910, 920)]),
    "dect": (narrowband.dect, [(1885, 1895)]),
    "ads-b": (narrowband.ads_b, [(1085, 1095)]),
    "mouse": (narrowband.mouse, [ISM_MHZ]),
    "game-pad": (narrowband.game_pad, [ISM_MHZ]),
    "hopping-game-pad": (narrowband.hopping_game_pad, [ISM_MHZ]),
    "wifi-6": (wifi.resource_units, [ISM_MHZ]),
    "wifi-50": (partial(wifi.network, duty=0.5), [ISM_MHZ]),
    "crowd": (crowd, [ISM_MHZ]),
}
