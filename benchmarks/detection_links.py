"""How often each link is found and rightly named, with no other drone link.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_links.py [--receiver hackrf] [--snr 0 5 10]
python benchmarks/detection_links.py --set newer [--links mlrs sik]

Trials take a link's modes in turn. There are three sets:

common    The usual links at 2.4 GHz, with no centre given. Each trial draws its own stretch of one
          background of noise, real Wi-Fi and real BLE packets. Mixed data.
newer     The other links, each in its own band: 2 s at 20 MS/s, among Wi-Fi at 30% duty and
          Bluetooth. Simulated data.
aircraft  DJI video, control and DroneID at once, in the same crowd. The video must be named, and
          nothing that the aircraft does not send. Simulated data.
"""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from detection_trials import check_names, drone_names, make_parser, numbered, run
from measuring import finish

import airwaves
from airwaves.trials import Trial, newer_link, whole_aircraft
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
    return air, str(radio)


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
    return air, mode.full_name


GENERATORS = {"independent": independent, "simulator": simulator}


@lru_cache(1)
def background_of(setup, generator, seed):
    """The simulator brings its own noise."""
    rng = np.random.default_rng(seed)
    air = airwaves.Air(setup.rate_hz, setup.duration_s + 1, rng, noise=generator == "independent")
    air.scatter(airwaves.real_packets(airwaves.real_recordings()), per_second=PACKETS_PER_SECOND)
    return air


def common_link(link, number, *, snr_db, receiver, generator, seed=0, dc_db=None):
    setup, rng = SETUPS[receiver], np.random.default_rng([seed, number, *link.encode()])
    background = background_of(setup, generator, seed)
    air, note = GENERATORS[generator](setup, link, number, snr_db, background, rng)
    return Trial.of(air, note=note, dc_db=dc_db, hackrf=setup.hackrf, center=False)


def check_aircraft(trial):
    made = trial()
    found = made.scan().to_json()
    named, count = drone_names(found), len(found.get("aircraft", ()))
    sent = {"ocusync-video", "ocusync-control", "dji-droneid"}
    if "ocusync-video" not in named or named - sent or count != 1:
        return f"{count} aircraft, named {'+'.join(sorted(named)) or 'nothing'}; {made}"
    return None


def main() -> None:
    parser = make_parser(__doc__, trials=20)
    parser.add_argument("--set", choices=["common", "newer", "aircraft"], default="common")
    parser.add_argument("--links", nargs="+", help="all of the set's, unless given")
    parser.add_argument("--snr", nargs="+", type=float, default=[TARGET_SNR_DB])
    parser.add_argument("--receiver", choices=SETUPS, default="wide", help="for the common set")
    parser.add_argument("--generator", choices=GENERATORS, default="independent", help="likewise")
    options = parser.parse_args()
    table, make, settings = airwaves.newer_radios, newer_link, {}
    if options.set == "common":
        table, make = airwaves.radios, common_link
        settings = {"receiver": options.receiver, "generator": options.generator}
    links = list(table(np.random.default_rng(0)))
    if strangers := set(options.links or ()) - set(links):
        parser.error(f"this set has {', '.join(links)}, and no {', '.join(strangers)}")
    for snr_db in options.snr:
        target = {"at_least": 90} if snr_db >= TARGET_SNR_DB else {}
        if options.set == "aircraft":
            trials = numbered(options, whole_aircraft, snr_db=snr_db)
            run(f"One aircraft at {snr_db:g} dB", check_aircraft, trials, options.jobs, **target)
            continue
        for link in options.links or links:
            trials = numbered(options, make, link, snr_db=snr_db, **settings)
            check = partial(check_names, {link})
            run(f"{link} at {snr_db:g} dB", check, trials, options.jobs, **target)
    finish()


if __name__ == "__main__":
    main()
