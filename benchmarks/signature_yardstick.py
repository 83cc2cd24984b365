"""Trained in a field and used in a town: any model, on the independent generator.

python benchmarks/signature_yardstick.py SEED MODEL[,key=value...]...

Each model learns five quiet recordings of each class. A test recording is right if `scan` gives
its aircraft their labels and gives no other; `unknown` is wrong. SEED draws the unlisted links and
every recording; those under 13 were used in development. `signature` and `psd-lda` take about
3 CPU-minutes, and 2 GB of temporary space.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from measuring import finish, parse_model, report, use_cache

import airwaves
import rotorwave
from airwaves import household
from airwaves.radio import on_grid
from rotorwave.core.errors import hold_warnings
from rotorwave.recordings.sample_format import SampleFormat

RATE_HZ, CENTER_HZ, DURATION_S = 20e6, 2440e6, 0.5
OTHER_RATES_HZ = (15.36e6, 25e6, 30.72e6)
TRAINING_COUNT, TEST_COUNT = 5, 36
SNR_DB = (10, 25)
# A test is fair if each hopper has this many packets in view.
FEWEST_PACKETS = 10
CROWD, PAIRS, RECEIVER = "among Wi-Fi and Bluetooth", "two aircraft at once", "another receiver"
TRAFFIC, STRANGERS = "traffic alone: no label", "aircraft of no class: no label"
TARGETS = {CROWD: 0.95, PAIRS: 0.9, RECEIVER: 0.9, TRAFFIC: 1.0, STRANGERS: -np.inf}


def makes(seed: int) -> tuple[dict, dict]:
    """The classes and the strangers: each a function from a generator to one aircraft's radios."""
    rng = np.random.default_rng(seed)

    def dji(model: str):
        return lambda rng: list(airwaves.dji_aircraft(rng, model).radios.values())[:2]

    def control(modulation: str) -> airwaves.Radio:
        while True:
            radio = airwaves.random_control_link(rng, modulation=modulation, band="2.4")
            if packets_in_view(radio, RATE_HZ, CENTER_HZ) >= 2 * FEWEST_PACKETS:
                return radio

    def video(share: float, burst_ms: float) -> airwaves.Radio:
        carriers = 2 * round(share * width_hz / spacing_hz / 2)
        wave = partial(airwaves.ofdm, spacing_hz=spacing_hz, carriers=carriers, prefix=1 / 8)
        return on_grid(rng, wave, carriers * spacing_hz, period_ms, burst_ms, (0, 0, 1))

    def slower(radio: airwaves.Radio, factor: float) -> airwaves.Radio:
        return replace(radio, period_ms=factor * radio.period_ms)

    def fixed(*radios: airwaves.Radio):
        return lambda _: list(radios)

    spacing_hz, width_hz = rng.uniform(40e3, 100e3), rng.uniform(7e6, 9e6)
    period_ms, keyed, listed = rng.uniform(4, 12), control("fsk"), airwaves.radios(rng)
    classes = {
        # These two differ only in the video's width.
        "mini-3": dji("mini-3"),
        "mini-3-narrow": dji("mini-3-narrow"),
        "avata-2": dji("avata-2"),
        "expresslrs": fixed(listed["expresslrs"][0]),
        # The rest are on links that no table lists, and differ in one figure from a neighbour.
        "keyed": fixed(keyed),
        "keyed-slower": fixed(slower(keyed, 1.1)),
        "video": fixed(video(1, 0.4 * period_ms), chirped := control("lora")),
        "video-narrower": fixed(video(0.7, 0.4 * period_ms), chirped),
        "video-longer": fixed(video(1, 0.5 * period_ms), chirped),
    }
    strangers = {
        "air-2s": dji("air-2s"),
        "expresslrs-250": fixed(listed["expresslrs"][1]),
        "keyed-slowest": fixed(slower(keyed, 1.25)),
        "other-control": fixed(control("ofdm")),
    }
    return classes, strangers


def packets_in_view(radio: airwaves.Radio, rate_hz: float, center_hz: float) -> float:
    if not radio.hops_mhz or is_video(radio):
        return np.inf
    offsets_hz = 1e6 * np.array(radio.hops_mhz) - center_hz
    return np.mean(abs(offsets_hz) < 0.45 * rate_hz) * DURATION_S / radio.period_s


def is_video(radio: airwaves.Radio) -> bool:
    return radio.channels[2] == 1


def record(aircraft: list[list], task: str | None, rng: np.random.Generator) -> rotorwave.Recording:
    """Without a ``task``, in a quiet place. Two videos lie side by side."""
    rate_hz, center_hz = RATE_HZ, CENTER_HZ
    radios = [radio for own in aircraft for radio in own]
    while task == RECEIVER:
        rate_hz, center_hz = rng.choice(OTHER_RATES_HZ), round(rng.uniform(2420e6, 2460e6), -5)
        if all(packets_in_view(x, rate_hz, center_hz) >= FEWEST_PACKETS for x in radios):
            break
    air = airwaves.Air.pooled(rate_hz, DURATION_S, rng, center_hz)
    videos = sum(map(is_video, radios))
    for side, own in zip((-1, 1), aircraft, strict=False):
        # One aircraft's links keep one clock, so that they take turns as its design has it.
        timing = {"clock": 1 + rng.uniform(-25e-6, 25e-6), "frame_s": -rng.uniform(0, 0.02)}
        snr_db = rng.uniform(*SNR_DB)
        for radio in own:
            if is_video(radio):
                room_hz = max(0, 0.48 * rate_hz - radio.width_hz / 2)
                offset_hz = room_hz * (side if videos > 1 else rng.uniform(-1, 1))
                radio = replace(radio, hops_mhz=((center_hz + offset_hz) / 1e6,))
            air.transmit(radio, snr_db=snr_db, **timing)
    if task:
        airwaves.crowd(air)
    if task == TRAFFIC:
        household.furnish(air)
    samples = air.digitize()
    return rotorwave.open(samples, sample_rate_hz=rate_hz, center_frequency_hz=center_hz)


def training_set(seed: int) -> Iterator[tuple[str, rotorwave.Recording]]:
    classes, rng = makes(seed)[0], np.random.default_rng([seed, 0])
    for _ in range(TRAINING_COUNT):
        yield "background", record([], None, rng)
        yield from ((label, record([make(rng)], None, rng)) for label, make in classes.items())


def test_set(seed: int, task: str) -> Iterator[tuple[set[str], rotorwave.Recording]]:
    """Recordings, each with the labels that it should be given."""
    (classes, strangers), rng = makes(seed), np.random.default_rng([seed, *task.encode()])
    count = TEST_COUNT // 2 if task in (TRAFFIC, STRANGERS) else TEST_COUNT
    for label in islice(cycle(strangers if task == STRANGERS else classes), count):
        if task in (TRAFFIC, STRANGERS):
            yield set(), record([strangers[label](rng)] if task == STRANGERS else [], task, rng)
            continue
        aircraft = {label: classes[label](rng)}
        while task == PAIRS and len(aircraft) < 2:
            other = str(rng.choice(list(classes)))
            radios = classes[other](rng)
            if sum(x.width_hz for x in (*aircraft[label], *radios) if is_video(x)) < RATE_HZ:
                aircraft[other] = radios
        yield set(aircraft), record(list(aircraft.values()), task, rng)


def main(seed: int, specifications: list[str], folder: Path) -> None:
    use_cache(folder / "cache")
    for number, (label, recording) in enumerate(training_set(seed)):
        (folder / label).mkdir(exist_ok=True)
        path = folder / label / f"{number}_{CENTER_HZ / 1e6:g}M_{RATE_HZ / 1e6:g}Msps.ci16"
        SampleFormat.parse("ci16").encode(recording[:]).tofile(path)
    models = {
        text: rotorwave.train(folder, name, settings=settings)
        for text, (name, settings) in ((text, parse_model(text)) for text in specifications)
    }
    for task, least in TARGETS.items():
        right = defaultdict(list)
        for labels, recording in test_set(seed, task):
            for text, model in models.items():
                with hold_warnings():
                    aircraft = rotorwave.scan(recording, model).aircraft
                right[text].append({one.label for one in aircraft} - {None} == labels)
        for text, outcomes in right.items():
            target = least if text == "signature" else -np.inf
            report(f"{text}: {task}", np.mean(outcomes), f"of {len(outcomes)}", at_least=target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]), sys.argv[2:], Path(scratch))
    finish()
