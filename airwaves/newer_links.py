"""More drone links, in every band, from the figures in their open firmware.

Where a figure is not published it is drawn from the range that the radio chip allows.
"""

from functools import partial

from airwaves.radio import Reply, on_grid
from airwaves.waveforms import droneid, fsk, lora, video

DRONEID_MHZ = (2399.5, 2414.5, 2429.5, 2444.5, 2459.5), (5756.5, 5776.5, 5796.5, 5816.5)
# First and last channel in MHz, and their number.
_EXPRESSLRS_REGIONS = {
    "fcc915": (903.5, 926.9, 40),
    "eu868": (863.275, 869.575, 13),
    "au915": (915.5, 926.9, 20),
    "in866": (865.375, 866.95, 4),
    "au433": (433.42, 434.42, 3),
    "eu433": (433.1, 434.45, 3),
    "us433": (433.25, 438, 8),
    "us433w": (423.5, 438, 20),
    "th920": (920.5, 924.7, 8),
}


def chirps(factor, width_hz, preamble):
    """The wave and its width, as a `Radio` begins."""
    settings = {"factor": factor, "width_hz": width_hz, "preamble": preamble}
    return partial(lora, **settings, downchirps=2.25), width_hz


def keying(baud, deviation_hz, bt=0.5, **more):
    """The wave and its width, which is Carson's less what the symbols' shaping removes."""
    wave = partial(fsk, baud=baud, deviation_hz=deviation_hz, bt=bt, **more)
    return wave, 2 * deviation_hz + baud * (0.6 if bt else 1)


def _expresslrs(rng):
    k1000, high = keying(300e3, 100e3, bt=0, preamble=16), (2400.4, 1, 80)
    sub_ghz = {
        "100hz-full": (*chirps(6, 500e3, 8), 10, 6.69, 4),
        "250hz": (*chirps(5, 500e3, 8), 4, 3.216, 4),
        "200hz-full": (*chirps(5, 500e3, 8), 5, 4.24, 4),
        "k1000-full": (*k1000, 1, 0.658, 2),
        "d50": (*chirps(6, 500e3, 8), 5, 4.38, 2),
        "dual-150hz": (*chirps(6, 500e3, 12), 6.666, 5.871, 4),
        "dual-100hz-full": (*chirps(6, 500e3, 18), 10, 7.456, 4),
        "200hz": (*chirps(6, 500e3, 8), 5, 4.38, 4),
        "100hz": (*chirps(7, 500e3, 8), 10, 8.77, 4),
        "50hz": (*chirps(8, 500e3, 10), 20, 18.56, 4),
        "25hz": (*chirps(9, 500e3, 10), 40, 29.95, 2),
    }
    regions = rng.permutation(list(_EXPRESSLRS_REGIONS))
    modes = [
        on_grid(rng, *k1000, 1, 0.69, high, 2, name="2g4-k1000"),
        on_grid(rng, *chirps(7, 812.5e3, 12), 10, 7.456, high, 4, name="2g4-dual-100hz-full"),
        on_grid(rng, *chirps(5, 812.5e3, 12), 3.003, 2.374, high, 4, name="2g4-333hz"),
    ]
    for number, (name, (*figures, dwell)) in enumerate(sub_ghz.items()):
        first, last, count = _EXPRESSLRS_REGIONS[region := regions[number % len(regions)]]
        grid = first, (last - first) / (count - 1), count
        modes.append(on_grid(rng, *figures, grid, dwell, name=f"{region}-{name}"))
    return modes


def _crossfire(rng):
    """23 bytes up and 13 down. The preamble's length and the first channel are not published."""
    extra, byte_ms = rng.integers(5, 11), 8 / 85
    up_ms, down_ms = (23 + extra) * byte_ms, (13 + extra) * byte_ms
    reply = Reply(up_ms + rng.uniform(0.3, 1), down_ms, rng.uniform(-10, 3), shift_mhz=13)
    figures = *keying(85e3, 42.3e3, bt=rng.choice([0, 0.5, 1])), 6.667, up_ms
    return [
        on_grid(rng, *figures, (mhz + rng.uniform(0, 2.5), 0.26, 50), reply=reply, name=name)
        for name, mhz in (("868", 860), ("915", 900))
    ]


def _mlrs(rng):
    """Both ends send a packet of the same length in every frame."""
    high, eu, fcc = (2401, 1, 80), (863.275, 0.525, 10), (902.4, 0.6, 43)
    modes = {
        "2g4-50hz": (chirps(5, 812.5e3, 12), 20, 7.892, high, 24),
        "2g4-31hz": (chirps(6, 812.5e3, 12), 32, 13.418, high, 18),
        "2g4-19hz": (chirps(7, 812.5e3, 12), 53, 23.527, high, 12),
        "2g4-flrc": (keying(650e3, 162.5e3, bt=1, preamble=32), 9, 2.383, high, 24),
    }
    for band, grid, used in (("868", eu, 6), ("915", fcc, 25)):
        modes[f"{band}-31hz"] = chirps(5, 500e3, 12), 32, 13.2, grid, used
        modes[f"{band}-19hz"] = chirps(6, 500e3, 12), 53, 22.56, grid, used
        modes[f"{band}-fsk"] = keying(100e3, 50e3, bt=1, preamble=16), 20, 7.6, grid, used
    radios = []
    for name, (wave, period_ms, ms, grid, used) in modes.items():
        reply = Reply(rng.uniform(ms + 0.5, period_ms / 2), ms, rng.uniform(-10, 3))
        radios.append(on_grid(rng, *wave, period_ms, ms, grid, used=used, reply=reply, name=name))
    return radios


def _frsky_r9(rng):
    """The firmware allows a packet 11.1 ms. Its 26 bytes alone take 7.8."""
    grids = {
        "r9-fcc": (904, 0.5, 43),
        "r9-flex-868": (860, 0.5, 29),
        "r9-flex-915": (915, 0.5, 29),
        "r9-eu": (863.25, 0.25, 19),
    }
    figures = *chirps(6, 500e3, 9), 20, rng.uniform(7.8, 11.1)
    return [on_grid(rng, *figures, grid, name=name) for name, grid in grids.items()]


def _sik(rng):
    """The ends take turns, a window and a channel each, and send what MAVLink has queued."""

    def mode(name, baud, grid):
        byte_ms, busy = 8e3 / baud, rng.uniform(0.2, 0.8)
        window_ms = min(131, 3 * (13 + 252) * byte_ms)
        sizes = [252, *rng.integers(17, 200, 6)]

        def packets(rng):
            slots, time_ms = [], rng.uniform(0, 1)
            while rng.random() < busy:
                length_ms = (13 + rng.choice(sizes)) * byte_ms
                if time_ms + length_ms + 15 * byte_ms + 1 < window_ms:
                    slots.append((time_ms, length_ms))
                    time_ms += length_ms + rng.uniform(0.3, 8)
            # An empty packet gives up the rest of the window.
            return [*slots, (min(time_ms, window_ms - 15 * byte_ms), 15 * byte_ms)]

        wave = keying(baud, min(baud, 159e3), preamble=64)
        return on_grid(rng, *wave, window_ms + 28 * byte_ms, packets, grid, name=name, payloads=2)

    return [
        mode("915", 64e3, (915.25, 0.25, 50)),
        mode("433", 64e3, (433.2, 0.145, 10)),
        mode("868", 64e3, (868.2, 0.167, 10)),
        mode("915-128k", 128e3, (915.25, 0.25, 50)),
    ]


def _toys(rng):
    def toy(name, baud, size, period_ms):
        # The preamble, address and checksum take 8 bytes on an nRF24 and 10 on an XN297.
        length_ms = 8e3 * (size + rng.choice([8, 10])) / baud
        wave = keying(baud, rng.uniform(160e3, 250e3), preamble=8)
        grid = int(rng.integers(2403, 2420)), 1, int(rng.choice([16, 60]))
        return on_grid(rng, *wave, period_ms, length_ms, grid, used=4, name=name)

    hubsan = keying(100e3, rng.uniform(100e3, 190e3), bt=0, preamble=32)
    return [
        toy("bayang", 1e6, 15, 2),
        toy("cx10", 1e6, 15, 1.316),
        toy("cx10-blue", 1e6, 19, 6),
        toy("h8-3d", 1e6, 20, 1.8),
        toy("mjx", 1e6, 16, 4),
        toy("mjx-250k", 250e3, 16, 4),
        toy("syma", 250e3, 10, 4),
        on_grid(rng, *hubsan, 10, 0.08 * (16 + 8), (2410, 5, 12), used=1, name="hubsan"),
    ]


def _dsm2(rng):
    wave, _ = keying(1e6, 250e3, code=rng.choice([-1, 1], 64))
    slots = (0, length_ms := rng.uniform(1, 1.5)), (4.01, length_ms)
    return [
        on_grid(rng, wave, 1e6, ms, slots, (2403, 1, 74), used=2, name=f"dsm2-{ms}ms")
        for ms in (11, 22)
    ]


def _radiolink(rng):
    length_ms, grid = 8 / 38 * (33 + rng.integers(6, 12)), (rng.uniform(2403, 2412), 4, 16)
    return [on_grid(rng, *keying(38e3, 38e3, preamble=32), 20, length_ms, grid, name="radiolink")]


def _low_band_video(rng):
    return [
        on_grid(rng, wave, 9e6, 0, (), (5362, 37, 8), used=1, name=f"low-band-{name}")
        for name, line_hz in (("ntsc", 15734), ("pal", 15625))
        for wave in [partial(video, line_hz=line_hz, swing_hz=rng.uniform(4e6, 10e6))]
    ]


def droneid_radio(rng, channels_mhz, name="9-symbols", *, period_ms=640, start_ms=0):
    """It stays 6 to 20 bursts on a channel. The longer burst has two pairs in its middle."""
    wave, length_ms = droneid, 0.643
    if name != "9-symbols":
        root = {"10-symbols": int(rng.choice([15, 147, 186])), "10-symbols-any-root": None}[name]
        wave, length_ms = partial(droneid, roots=(([3, 4], root), ([5, 6], 600))), 0.7135
    figures = wave, 9e6, period_ms, ((start_ms, length_ms),), (0, 0, 1), int(rng.integers(6, 21))
    return on_grid(rng, *figures, hops_mhz=tuple(map(float, channels_mhz)), payloads=0, name=name)


def newer_radios(rng):
    """Each link's modes. A mode has its own channels: tune to it with `Radio.tuning_hz`."""
    bursts = "9-symbols", "10-symbols", "10-symbols-any-root"
    return {
        "expresslrs": _expresslrs(rng),
        "crossfire": _crossfire(rng),
        "mlrs": _mlrs(rng),
        "frsky": _frsky_r9(rng),
        "sik": _sik(rng),
        "spektrum": _dsm2(rng),
        "radiolink": _radiolink(rng),
        "toy-drone": _toys(rng),
        "analog-fpv": _low_band_video(rng),
        "dji-droneid": [
            droneid_radio(rng, rng.permutation(band), name)
            for band in DRONEID_MHZ
            for name in bursts
        ],
    }
