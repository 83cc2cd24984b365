"""LTE and 5G cells and phones, on the resource grids of 3GPP TS 36.211 and 38.211.

Signals have their places, widths and repetition from the standards. The primary synchronisation
sequences are the real ones; the other sequences are random, and fixed for each cell. A "slot" is
14 symbols here, which LTE calls a subframe. The SNR is that of the subcarriers in use.
"""

from itertools import pairwise

import numpy as np
from scipy import fft, signal

from airwaves.resampling import upconvert
from airwaves.waveforms import gaussian, qam, symbols, zadoff_chu

# Downlink, special and uplink slots.
LTE_TDD = ("DSUUDDSUUD", "DSUDDDSUDD", "DSUDDDSUDD", "DSUUUDSUUU", "DSUUUDDDDD")
NR_TDD = ("DDDSU", "DDDDDDDSUU", "DDDSUDDSUU", "DSUUU")


class Carrier:
    """One channel's numerology and clock, which a cell and its phones share."""

    def __init__(self, air, *, nr, tdd, blocks=None, offset_hz=None):
        rng = air.rng
        self.air, self.nr = air, nr
        self.spacing_hz = 30e3 if nr and tdd else 15e3
        widths = [6, 15, 25, 50, 50, 75, 100, 100]
        if nr:
            widths = [24, 51, 51, 106, 273] if tdd else [25, 52, 106]
        self.blocks = blocks or int(rng.choice(widths))
        self.pattern = str(rng.choice(NR_TDD if nr else LTE_TDD)) if tdd else ""
        self.offset_hz = rng.uniform(-0.3, 0.3) * air.rate_hz if offset_hz is None else offset_hz
        # The network keeps true time, so this error is the receiver's.
        self.slot_s = 15 / self.spacing_hz * (1 + rng.uniform(-20e-6, 20e-6))
        self.slots_per_ms = round(self.spacing_hz / 15e3)
        self.times_s = np.arange(-rng.uniform(0, 0.02), air.duration_s, self.slot_s)

    def kind(self, slot, fdd):
        return self.pattern[slot % len(self.pattern)] if self.pattern else fdd

    def grid(self):
        return np.zeros((14, 12 * self.blocks), np.complex64)

    def send(self, keys, make_grid, snr_db, *, uplink):
        """Send ``make_grid(*key)`` in each slot that has a key. Each key is rendered once."""
        air, rng, half = self.air, self.air.rng, 6 * self.blocks
        carriers, offset_hz = np.arange(-half, half), self.offset_hz
        if not self.nr:
            # LTE's downlink skips the centre, and its uplink straddles it.
            carriers[half:] += not uplink
            offset_hz += uplink * self.spacing_hz / 2
        seen = np.abs(offset_hz + carriers * self.spacing_hz) < air.rate_hz / 2
        if not seen.any():
            return
        middle = int(np.median(carriers[seen]))
        carriers, offset_hz = carriers[seen] - middle, offset_hz + middle * self.spacing_hz
        size = 2 ** max(7, int(np.ceil(np.log2(1.1 * len(carriers)))))
        guards = [160, *[144] * 6] * 2 if self.slots_per_ms == 1 else [176, *[144] * 13]
        guards = [guard * size // 2048 for guard in guards]
        delays = rng.uniform(0, 1e-6, 3) * self.spacing_hz
        echoes = rng.uniform(0, 0.3) * gaussian(3, rng)
        paths = 1 + np.exp(-2j * np.pi * np.outer(carriers, delays)) @ echoes
        paths *= (10 ** (snr_db / 10) * self.spacing_hz / air.rate_hz) ** 0.5
        rendered = {}
        for time_s, key in zip(self.times_s, keys, strict=True):
            if key is None:
                continue
            if key not in rendered:
                wave = symbols(make_grid(*key)[:, seen] * paths, carriers, size, guards)
                rendered[key] = upconvert(wave, size * self.spacing_hz, air.rate_hz, offset_hz)
            air.place(rendered[key][0], time_s, carrier_hz=rendered[key][1])


def _traffic(rng, count, load):
    """Which slots carry data. They come in runs, and make up ``load`` of all."""
    run = rng.choice([1, 3, 20])
    return np.repeat(rng.random(count) < load, rng.geometric(1 / run, count))[:count]


def _allocation(rng, blocks, load):
    """The subcarriers that a scheduler gives out in one slot."""
    used = np.zeros(blocks, bool)
    if rng.random() < load:
        used[:] = True
    elif rng.random() < 0.5:
        used[:] = np.repeat(rng.random(blocks) < rng.uniform(0.1, 0.8), 4)[:blocks]
    else:
        count = int(np.exp(rng.uniform(np.log(2), np.log(blocks))))
        used[rng.integers(blocks - count + 1) :][:count] = True
    return np.repeat(used, 12)


def lte_downlink(carrier, *, snr_db, load):
    rng, half, tdd = carrier.air.rng, 6 * carrier.blocks, bool(carrier.pattern)
    cell, ports = rng.integers(504), rng.choice([1, 2, 2])
    references = qam((10, 4, 2, half // 3), rng) * 10 ** (rng.choice([0, 3]) / 20)
    primary = np.pad(np.delete(zadoff_chu((25, 29, 34)[cell % 3], 63), 31), 5)
    secondary = np.pad(rng.choice([-1, 1], (2, 62)), ((0, 0), (5, 5)))
    special, middle = rng.choice([3, 9, 10]), slice(half - 36, half + 36)
    system_block = 12 * rng.integers(carrier.blocks - 3)

    def make_grid(slot, data, system):
        grid, control = carrier.grid(), rng.integers(1, 4) if data else 1
        groups = np.repeat(rng.random((control, half // 2)) < 0.08 + 0.6 * load * bool(data), 4, 1)
        grid[:control] = groups * qam(groups.shape, rng)
        used = _allocation(rng, carrier.blocks, load) & bool(data)
        used[system_block : system_block + 48] |= system
        grid[control:] = used * qam(grid[control:].shape, rng, rng.choice([4, 16, 64]))
        if slot == 0:
            grid[7:11, middle] = qam((4, 72), rng)
        for number, row in enumerate((0, 4, 7, 11)):
            for port in range(ports):
                first = (cell + 3 * (number + port)) % 6
                grid[row, first::6] = references[slot, number, port]
        if slot % 5 == 0:
            grid[13 if tdd else 5, middle] = secondary[slot // 5]
        if slot % 5 == tdd:
            grid[2 if tdd else 6, middle] = primary
        if carrier.kind(slot, "D") == "S":
            grid[special:] = 0
        return grid

    keys = [
        None if carrier.kind(n, "D") == "U" else (n % 10, busy * rng.integers(1, 4), n % 20 == 5)
        for n, busy in enumerate(_traffic(rng, len(carrier.times_s), load))
    ]
    carrier.send(keys, make_grid, snr_db, uplink=False)


def nr_downlink(carrier, *, snr_db, load):
    """An idle 5G cell sends only its synchronisation blocks and tracking signals."""
    rng, width, period = carrier.air.rng, 12 * carrier.blocks, 20 * carrier.slots_per_ms
    sequence = signal.max_len_seq(7, state=[0, 1, 1, 0, 1, 1, 1], taps=[4])[0]
    primary = 1 - 2 * np.roll(sequence, -43 * rng.integers(3))
    secondary, tracking = rng.choice([-1, 1], 127), qam((2, width // 4), rng)
    beams = 10 ** (rng.uniform(-12, 0, rng.choice([1, 1, 2, 4])) / 20)
    beams, in_view = beams / beams.max(), int(-carrier.offset_hz / carrier.spacing_hz)
    first = np.clip(width // 2 + in_view + rng.integers(-300, 60), 0, width - 240)
    tracked_slot = 10 * carrier.slots_per_ms

    def make_grid(data, special, sync, tracked):
        grid = carrier.grid()
        if data:
            grid[1:] = _allocation(rng, carrier.blocks, load) * qam((13, width), rng, 64)
            control = grid[0, 72 * rng.integers(width // 72 - 1) :][: 72 * rng.choice([2, 4, 8])]
            control[:] = qam(len(control), rng)
        if tracked:
            grid[[4, 8], ::4] = tracking
        if special:
            grid[10:] = 0
        for row, gain in zip((2, 8), beams[2 * sync :] if sync >= 0 else (), strict=False):
            block = qam((4, 240), rng)
            block[0], block[2, 48:192] = 0, 0
            block[[0, 2], 56:183] = primary, secondary
            grid[row : row + 4, first : first + 240] = gain * block
        return grid

    keys = []
    for n, busy in enumerate(_traffic(rng, len(carrier.times_s), load)):
        kind, sync = carrier.kind(n, "D"), n % period if 2 * (n % period) < len(beams) else -1
        tracked = n % (2 * period) - tracked_slot in (0, 1)
        data = busy * rng.integers(1, 25 if kind == "D" and sync < 0 and not tracked else 4)
        sends = kind != "U" and (data or sync >= 0 or tracked)
        keys.append((data, kind == "S", sync, tracked) if sends else None)
    carrier.send(keys, make_grid, snr_db, uplink=False)


def uplink(carrier, *, snr_db, activity):
    """One phone in a ``"voice"`` call, in an ``"upload"``, or acknowledging a ``"download"``."""
    rng, blocks, per_ms = carrier.air.rng, carrier.blocks, carrier.slots_per_ms
    spread = not carrier.nr or rng.random() < 0.4
    pilot_rows = [2, 11] if carrier.nr else [3, 10]
    edge, root = rng.integers(1 + blocks // 25), rng.integers(1, 30)

    def grant(least, most):
        count = int(np.exp(rng.uniform(np.log(least), np.log(most + 1))))
        return rng.integers(1, blocks - count), count

    def pilots(count):
        return np.resize(zadoff_chu(root, max(31, count - 1)), count)

    calls = [grant(2, 4) for _ in range(rng.choice([1, 2, 8]))]
    grants, sounded = [grant(1, blocks - 2) for _ in range(16)], grant(blocks // 2, blocks - 2)

    def make_grid(channel, where, _payload):
        grid = carrier.grid()
        if channel == "control":
            # One block at the channel's edge, which changes sides in mid-slot.
            values = qam((14, 1), rng) * pilots(12)
            grid[:7, 12 * edge :][:, :12] = values[:7]
            grid[7:, 12 * (blocks - 1 - edge) :][:, :12] = values[7:]
            return grid
        part = grid[:, 12 * where[0] :][:, : 12 * where[1]]
        if channel == "sounding":
            part[13, ::2] = 2**0.5 * pilots(6 * where[1])
        else:
            values = qam(part.shape, rng, rng.choice([4, 16]))
            part[:] = fft.fft(values, norm="ortho") if spread else values
            part[pilot_rows] = pilots(12 * where[1])
        return grid

    count = len(carrier.times_s)
    usable = np.array([n for n in range(count) if carrier.kind(n, "U") == "U"])
    special = np.array([n for n in range(count) if carrier.kind(n, "U") == "S"])

    def every(period_ms, slots=usable):
        due = np.arange(rng.integers(period_ms * per_ms), slots.max(initial=0), period_ms * per_ms)
        return slots[slots.searchsorted(due)]

    keys = [None] * count
    for n in every(rng.choice([5, 10, 20, 40, 80]), special if carrier.pattern else usable):
        keys[n] = "sounding", sounded, 0
    busy = usable[_traffic(rng, len(usable), rng.choice([0.1, 0.5, 1]))]
    for n in [*every(rng.choice([5, 10, 20, 40])), *(busy if activity == "download" else ())]:
        keys[n] = "control", None, rng.integers(4)
    if activity == "upload":
        for start, stop in pairwise([*range(0, len(busy), rng.choice([1, 8, 200])), len(busy)]):
            where = grants[rng.integers(len(grants))]
            for n in busy[start:stop]:
                keys[n] = "shared", where, rng.integers(2)
    if activity == "voice":
        # At a cell's edge each packet is sent in four slots running.
        bundle = 1 if carrier.pattern else rng.choice([1, 1, 4])
        for turn, n in enumerate(every(rng.choice([20, 20, 40]))):
            for slot in range(n, min(n + bundle, count)):
                keys[slot] = "shared", calls[turn % len(calls)], rng.integers(3)
    carrier.send(keys, make_grid, snr_db, uplink=True)


def _phones(carrier, count, snr_db=None, activity=None):
    rng = carrier.air.rng
    activities = [activity or rng.choice(["voice", "upload", "download"]) for _ in range(count)]
    for doing in activities:
        uplink(carrier, snr_db=rng.uniform(5, 32) if snr_db is None else snr_db, activity=doing)
    return ", ".join(activities) or "no phone"


def cell(air, *, nr=False, tdd=False, load=None, snr_db=None, **placement):
    """A base station, with up to two phones if they share its channel. Returns a description."""
    rng, carrier = air.rng, Carrier(air, nr=nr, tdd=tdd, **placement)
    load = rng.choice([0, 0.03, 0.1, 0.3, 0.6, 1]) if load is None else load
    snr_db = rng.uniform(3, 30) if snr_db is None else snr_db
    (nr_downlink if nr else lte_downlink)(carrier, snr_db=snr_db, load=load)
    heard = _phones(carrier, rng.integers(3) * tdd)
    return f"{carrier.blocks} blocks, {carrier.pattern or 'FDD'}, load {load:g}, {heard}"


def phones(air, *, nr=False, tdd=False, count=None, activity=None, snr_db=None, **placement):
    """Phones whose cell is out of hearing. Returns a description."""
    carrier = Carrier(air, nr=nr, tdd=tdd, **placement)
    heard = _phones(carrier, count or air.rng.integers(1, 4), snr_db, activity)
    return f"{carrier.blocks} blocks, {carrier.pattern or 'FDD'}, {heard}"
