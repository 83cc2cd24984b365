"""The real DroneID burst and FPV video under added noise. Mixed data: real signal, simulated noise.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_weak_signals.py [--snr -8 -13] [--rate 50]

Each trial is a 25 ms recording with the signal at a random offset, and the burst at a random time.
The SNR is taken in 9 MHz for DroneID, and for the video in the width that holds 99% of its power.
"""

from functools import partial

import numpy as np
from detection_trials import check_names, make_parser, numbered, run
from measuring import finish

import airwaves
from airwaves.trials import Trial

TARGET_SNR_DB = -8
_rngs = {}


def weak_signal(link, number, *, rate_hz, snr_db, seed=0, dc_db=None):
    """The trials of a series draw from one generator, so the earlier ones are drawn first."""
    packet = airwaves.real_drone_signals(airwaves.real_recordings())[link]
    drawn, rng = _rngs.pop((link, rate_hz, seed), (np.inf, None))
    if drawn > number:
        drawn, rng = 0, np.random.default_rng(seed)
    for _ in range(drawn, number + 1):
        air = airwaves.Air(rate_hz, 25e-3, rng)
        air.add_anywhere(packet, snr_db=snr_db)
    _rngs[link, rate_hz, seed] = number + 1, rng
    return Trial.of(air, dc_db=dc_db, center=False)


def main() -> None:
    parser = make_parser(__doc__, trials=50)
    parser.add_argument("--snr", nargs="+", type=float, default=[TARGET_SNR_DB, -13])
    parser.add_argument("--rate", nargs="+", type=float, default=[20, 50], help="in MS/s")
    options = parser.parse_args()
    for link, packet in airwaves.real_drone_signals(airwaves.real_recordings()).items():
        print(f"{link}: {packet.width_hz / 1e6:.1f} MHz wide")
        for rate in options.rate:
            for snr_db in options.snr:
                trials = numbered(options, weak_signal, link, rate_hz=rate * 1e6, snr_db=snr_db)
                target = {"at_least": 90} if snr_db >= TARGET_SNR_DB else {}
                name, check = f"{link}, {rate:g} MS/s, {snr_db:g} dB", partial(check_names, {link})
                run(name, check, trials, options.jobs, **target)
    finish()


if __name__ == "__main__":
    main()
