"""False drones in a busy band at 20 MS/s. Mixed data: simulated devices, real packets.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_false_alarms.py [--minutes 10]

Every scene has its own tuning and devices, and real Wi-Fi, BLE and ZigBee packets. One in ten comes
from rotorwave's simulator and the rest from the tests' generator; every third is seen as a HackRF
would. The noise is drawn from one pool. Three quiet hours bound the rate to one an hour.
"""

import argparse
import math
from collections import Counter

import numpy as np
from detection_trials import real_data
from measuring import finish, report
from scipy import stats

import airwaves
from airwaves import detect, household
from rotorwave.links import link_table
from rotorwave.simulation import Emitter, Receiver, Scene
from rotorwave.simulation.transmitter import channels_in_view

RATE_HZ = 20e6
SCENE_S = 3.0


def simulated(center_hz, rng):
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=center_hz, noise_dbfs=-46)
    modes = [
        mode.full_name
        for link in link_table().values()
        for mode in link.modes
        if (link.looks_like or not link.drone) and channels_in_view(mode, receiver)
    ]
    names = rng.choice(modes, 5).tolist()
    emitters = [
        Emitter(
            name,
            snr_db=rng.uniform(0, 30),
            offset_hz=rng.uniform(-10e6, 10e6),
            clock_error_ppm=rng.uniform(-20, 20),
        )
        for name in names
    ]
    scene = Scene(emitters, receiver=receiver, duration_s=SCENE_S, seed=int(rng.integers(2**31)))
    air = airwaves.Air(RATE_HZ, SCENE_S, rng, center_hz, noise=False)
    air.samples = scene.samples() * np.float32(10 ** (-receiver.noise_dbfs / 20))
    return air, names


def make_scene(number, noise, packets):
    rng = np.random.default_rng(number)
    center_hz = rng.uniform(2408e6, 2474e6)
    if number % 10 == 9:
        air, names = simulated(center_hz, rng)
    else:
        air = noise.excerpt(SCENE_S, rng)
        air.center_hz = center_hz
        names = household.furnish(air)
    air.scatter(packets, per_second=rng.uniform(10, 100), snr_db=(0, 30))
    return air.samples if number % 3 else air.as_hackrf(), names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first scene's number and seed")
    options = parser.parse_args()
    packets = airwaves.real_packets(real_data(), ("wifi", "ble", "zigbee"))
    noise = airwaves.Air(RATE_HZ, SCENE_S + 1, np.random.default_rng(options.first))
    scenes, alarms, links = math.ceil(options.minutes * 60 / SCENE_S), 0, Counter()
    for number in range(options.first, options.first + scenes):
        samples, names = make_scene(number, noise, packets)
        found = detect(samples, RATE_HZ)
        links.update(detection.link for detection in found)
        for alarm in {d.link: d for d in reversed(found) if d.drone}.values():
            alarms += 1
            print(f"scene {number} ({', '.join(names)}): {alarm}", flush=True)
    hours = scenes * SCENE_S / 3600
    print("Bursts:", ", ".join(f"{count:,} {link}" for link, count in links.most_common()))
    report(f"False drones in {60 * hours:g} minutes", alarms, "", at_most=0)
    report(
        "Their rate, with 95% confidence, is under",
        stats.gamma.ppf(0.95, alarms + 1) / hours,
        "an hour",
    )
    finish()


if __name__ == "__main__":
    main()
