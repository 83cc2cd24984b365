"""How often each link is found and rightly named. Mixed data: simulated links, real packets.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_links.py [--receiver hackrf] [--snr 0 5 10]

A trial succeeds if the link is named and no other drone link is. Trials take the link's modes in
turn, and each draws its own stretch of one background of noise, real Wi-Fi and real BLE packets.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from detection_trials import real_data
from measuring import finish, report

import airwaves
from airwaves import detect
from rotorwave.links import link_table
from rotorwave.simulation import Emitter, Receiver, Scene

PACKETS_PER_SECOND = 200
TARGET_SNR_DB = 10
WIDE_VIDEO_HZ = 17e6


@dataclass(frozen=True)
class Setup:
    rate_hz: float
    duration_s: float
    hackrf: bool

    def offset_hz(self, link: str, width_hz: float, rng: np.random.Generator) -> float | None:
        """A HackRF sees half of a wide video link."""
        if self.hackrf and link == "ocusync-video" and width_hz >= WIDE_VIDEO_HZ:
            return rng.choice([-0.5, 0.5]) * self.rate_hz
        return None


SETUPS = {"wide": Setup(40e6, 0.3, hackrf=False), "hackrf": Setup(20e6, 2.0, hackrf=True)}


def independent(setup, link, trial, snr_db, background, rng):
    modes = airwaves.radios(rng)[link]
    radio = modes[trial % len(modes)]
    air = background.excerpt(setup.duration_s, rng)
    air.transmit(radio, snr_db=snr_db, offset_hz=setup.offset_hz(link, radio.width_hz, rng))
    return air


def simulator(setup, link, trial, snr_db, background, rng):
    modes = [mode for mode in link_table()[link].modes if max(mode.channels_hz) > 2e9]
    mode = modes[trial % len(modes)]
    center_hz = 2440e6 if min(mode.channels_hz) < 3e9 else 5800e6
    receiver = Receiver(sample_rate_hz=setup.rate_hz, center_frequency_hz=center_hz)
    emitter = Emitter(
        mode.full_name,
        snr_db=snr_db,
        offset_hz=setup.offset_hz(link, mode.bandwidth_hz, rng) or rng.uniform(-4e6, 4e6),
        clock_error_ppm=rng.uniform(-25, 25),
    )
    scene = Scene([emitter], receiver=receiver, duration_s=setup.duration_s, seed=trial)
    air = background.excerpt(setup.duration_s, rng)
    air.samples += scene.samples() * np.float32(10 ** (-receiver.noise_dbfs / 20))
    return air


def make_background(setup, generator, seed):
    """The simulator brings its own noise."""
    rng = np.random.default_rng(seed)
    air = airwaves.Air(setup.rate_hz, setup.duration_s + 1, rng, noise=generator is independent)
    air.scatter(airwaves.real_packets(real_data()), per_second=PACKETS_PER_SECOND)
    return air


def run_trial(setup, generator, link, trial, snr_db, background, seed):
    rng = np.random.default_rng([seed, trial, *link.encode()])
    air = generator(setup, link, trial, snr_db, background, rng)
    return detect(air.as_hackrf() if setup.hackrf else air.samples, setup.rate_hz)


def main() -> None:
    links = [name for name, link in link_table().items() if link.drone and not link.looks_like]
    generators = {function.__name__: function for function in (independent, simulator)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--receiver", choices=SETUPS, default="wide")
    parser.add_argument("--generator", choices=generators, default="independent")
    parser.add_argument("--links", nargs="+", choices=links, default=links)
    parser.add_argument("--snr", nargs="+", type=float, default=[TARGET_SNR_DB])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    setup, generator = SETUPS[options.receiver], generators[options.generator]
    background = make_background(setup, generator, options.seed)
    for snr_db in options.snr:
        for link in options.links:
            failures = {}
            for trial in range(options.trials):
                found = run_trial(setup, generator, link, trial, snr_db, background, options.seed)
                if (named := {d.link for d in found if d.drone}) != {link}:
                    failures[trial] = "+".join(sorted(named)) or "nothing"
            target = {"at_least": 90} if snr_db >= TARGET_SNR_DB else {}
            share = 100 * (1 - len(failures) / options.trials)
            report(f"{link} at {snr_db:g} dB", share, f"% of {options.trials}", **target)
            if failures:
                print("   ", ", ".join(f"trial {n}: {named}" for n, named in failures.items()))
    finish()


if __name__ == "__main__":
    main()
