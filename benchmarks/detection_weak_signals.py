"""The real DroneID burst and FPV video under added noise. Mixed data: real signal, simulated noise.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_weak_signals.py [--snr -8 -13] [--rate 50]

Each trial is a 25 ms recording with the signal at a random offset, and the burst at a random time.
The SNR is taken in 9 MHz for DroneID, and for the video in the width that holds 99% of its power.
"""

import argparse

import numpy as np
from detection_trials import real_data
from measuring import finish, report

import airwaves
from airwaves import detect

TARGET_SNR_DB = -8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snr", nargs="+", type=float, default=[TARGET_SNR_DB, -13])
    parser.add_argument("--rate", nargs="+", type=float, default=[20, 50], help="in MS/s")
    parser.add_argument("--trials", type=int, default=50)
    options = parser.parse_args()
    for link, packet in airwaves.real_drone_signals(real_data()).items():
        print(f"{link}: {packet.width_hz / 1e6:.1f} MHz wide")
        for rate in options.rate:
            for snr_db in options.snr:
                rng, found = np.random.default_rng(0), 0
                for _ in range(options.trials):
                    air = airwaves.Air(rate * 1e6, 25e-3, rng)
                    air.add_anywhere(packet, snr_db=snr_db)
                    found += {d.link for d in detect(air.samples, air.rate_hz) if d.drone} == {link}
                target = {"at_least": 90} if snr_db >= TARGET_SNR_DB else {}
                name, unit = f"  {rate:g} MS/s, {snr_db:g} dB", f"% of {options.trials}"
                report(name, 100 * found / options.trials, unit, **target)
    finish()


if __name__ == "__main__":
    main()
