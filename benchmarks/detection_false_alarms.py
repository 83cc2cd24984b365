"""False drones and false suspects at 20 MS/s. Mixed data: simulated devices, real packets.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_false_alarms.py [--minutes 20] [--dvbt FILE]

Scenes of 3 s take the kinds of look-alike in turn; `airwaves.trials.drone_free` says how they vary.
`gnuradio_dvbt.py` writes the file for --dvbt. Three quiet hours bound the rate to one an hour.

With --households every scene is a home at 2.4 GHz, and no centre is given. One in ten then comes
from rotorwave's simulator, and every third is seen as a HackRF would.
"""

import math
from collections import Counter, defaultdict
from functools import cache, partial

import numpy as np
from detection_trials import call_of, describe, drone_names, make_parser, outcomes
from measuring import finish, report
from scipy import stats

import airwaves
from airwaves.trials import RATE_HZ, SCENE_S, Trial, drone_free
from rotorwave.links import link_table
from rotorwave.simulation import Emitter, Receiver, Scene
from rotorwave.simulation.transmitter import channels_in_view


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


@cache
def noise_of(seed):
    return airwaves.Air(RATE_HZ, SCENE_S + 1, np.random.default_rng(seed))


def home(number, *, seed=0, dc_db=None):
    """The number decides the devices, and the seed only the noise."""
    rng = np.random.default_rng(number)
    center_hz = rng.uniform(2408e6, 2474e6)
    if number % 10 == 9:
        air, names = simulated(center_hz, rng)
    else:
        air = noise_of(seed).excerpt(SCENE_S, rng).retuned(center_hz)
        names = airwaves.household.furnish(air)
    packets = airwaves.real_packets(airwaves.real_recordings(), ("wifi", "ble", "zigbee"))
    air.scatter(packets, per_second=rng.uniform(10, 100), snr_db=(0, 30))
    return Trial.of(air, note=", ".join(names), dc_db=dc_db, hackrf=number % 3 == 0, center=False)


def listen(trial):
    """The counts of alarms and of names, and what went wrong."""
    made = trial()
    found = made.scan().to_json()
    emitters, drones = found["emitters"], drone_names(found)
    suspects = [emitter for emitter in emitters if emitter.get("suspect")]
    raised = [describe(e) for e in emitters if e["drone"] or e.get("suspect")]
    raised += [f"{link} for a while" for link in drones - {e["link"] for e in emitters}]
    alarms = Counter(scenes=1, drones=len(drones), suspects=len(suspects))
    names = Counter(emitter["link"] for emitter in emitters)
    return alarms, names, raised and f"{', '.join(raised)}; {made}"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--kinds", nargs="+", choices=[*airwaves.LOOK_ALIKES, "dvb-t"])
    parser.add_argument("--dvbt", metavar="FILE")
    parser.add_argument("--households", action="store_true")
    options = parser.parse_args()
    kinds = options.kinds or [*airwaves.LOOK_ALIKES, *["dvb-t"] * bool(options.dvbt)]
    if "dvb-t" in kinds and not options.dvbt:
        parser.error("dvb-t needs --dvbt FILE")
    count, trials = math.ceil(round(options.minutes * 60 / SCENE_S, 6)), []
    for index in range(count):
        if options.households:
            seed = options.first + options.seed
            kind, trial = "household", partial(home, options.first + index, seed=seed)
        else:
            kind, number = kinds[index % len(kinds)], options.first + index // len(kinds)
            dvbt = options.dvbt if kind == "dvb-t" else None
            trial = partial(drone_free, kind, number, seed=options.seed, real=True, dvbt=dvbt)
        trials.append((kind, partial(trial, dc_db=options.dc_db)))

    alarms, names = defaultdict(Counter), defaultdict(Counter)
    results = outcomes(listen, [trial for _, trial in trials], options.jobs)
    for (kind, trial), (raised, named, fault) in zip(trials, results, strict=True):
        alarms[kind] += raised
        names[kind] += named
        if fault:
            print(f"  {call_of(trial)}\n    {fault}", flush=True)
    print(f"{'Kind':<18} Scenes Drones Suspects  Emitters")
    for kind, n in alarms.items():
        emitters = ", ".join(f"{times} {link}" for link, times in names[kind].most_common())
        print(f"{kind:<18} {n['scenes']:>6} {n['drones']:>6} {n['suspects']:>8}  {emitters}")
    hours, total = count * SCENE_S / 3600, sum(alarms.values(), Counter())
    for what in ("drones", "suspects"):
        report(f"False {what} in {60 * hours:g} minutes", total[what], "", at_most=0)
        bound = stats.gamma.ppf(0.95, total[what] + 1) / hours
        report("  their rate, with 95% confidence, is under", bound, "an hour")
    finish()


if __name__ == "__main__":
    main()
