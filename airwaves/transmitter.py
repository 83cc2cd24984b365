"""Sending packets onto an `Air`."""

from collections import Counter

import numpy as np

from airwaves.resampling import PASSBAND, upconvert


class Transmitter:
    """Renders a few payloads once and sends them again, which makes hours of traffic affordable.

    Each channel has its own level, within ``ripple_db``, and each packet within ``fading_db``.
    Only the first payload of a length and the ripple are drawn from the air's generator, so the
    number of payloads changes nothing else in a scene.
    """

    def __init__(self, air, wave, width_hz, snr_db, *, payloads=3, ripple_db=0, fading_db=0.5):
        self.air, self.wave, self.width_hz, self.snr_db = air, wave, width_hz, snr_db
        self.payloads, self.ripple_db, self.fading_db = payloads, ripple_db, fading_db
        self._rng, self._sent = air.rng.spawn(1)[0], Counter()
        self._waves, self._rendered, self._levels_db = {}, {}, {}

    def send(self, start_s, length_s, offset_hz, level_db=0):
        air, rng = self.air, self._rng
        if not air.sees(offset_hz, self.width_hz):
            return
        sent = self._sent[length_s]
        self._sent[length_s] += 1
        payload = length_s, sent if sent < self.payloads else int(rng.random() * self.payloads)
        if payload not in self._waves:
            wave, rate_hz = self.wave(length_s, rng if sent else air.rng)
            self._waves[payload] = air.scaled(wave, self.width_hz, self.snr_db), rate_hz
        if (payload, offset_hz) not in self._rendered:
            rendered = upconvert(*self._waves[payload], air.rate_hz, offset_hz)
            self._rendered[payload, offset_hz] = rendered
        if (length_s, offset_hz) not in self._levels_db:
            self._levels_db[length_s, offset_hz] = air.rng.normal(0, self.ripple_db)
        level_db += self._levels_db[length_s, offset_hz] + rng.normal(0, self.fading_db)
        samples, carrier_hz = self._rendered[payload, offset_hz]
        air.place(samples, start_s, 10 ** (level_db / 20), carrier_hz)


def device(air, wave, width_hz, snr_db=(0, 32)):
    """Returns ``send(start_s, length_s, channel_mhz)`` for a device at some distance."""
    level_db, clock = air.rng.uniform(*snr_db), 1 + air.rng.uniform(-20e-6, 20e-6)
    transmitter = Transmitter(air, wave, width_hz, level_db, ripple_db=2)

    def send(start_s, length_s, channel_mhz):
        transmitter.send(start_s * clock, length_s, channel_mhz * 1e6 * clock - air.center_hz)

    return send


def _offsets_hz(air, radio, offset_hz, clock):
    rng, (first, spacing, count) = air.rng, radio.channels
    if radio.hops_mhz and (offset_hz is None or len(radio.hops_mhz) > 1):
        return np.array(radio.hops_mhz) * 1e6 * clock - air.center_hz
    if offset_hz is None:
        offset_hz = rng.uniform(-1, 1) * max(0, 0.45 * air.rate_hz - radio.width_hz / 2)
    if radio.hops_mhz or count == 1:
        return [offset_hz]
    parts = np.array_split(np.arange(count), radio.used or count)
    numbers = np.array([rng.choice(part) for part in parts])
    return (first + spacing * rng.permutation(numbers)) * 1e6 * clock - air.center_hz


def play(air, radio, *, snr_db, offset_hz=None, clock=None, frame_s=None, span_s=(-np.inf, np.inf)):
    """Send a link's packets. Returns the number in view, replies aside.

    ``offset_hz`` places a link that does not hop. The crystal's ``clock`` is off by up to 25 ppm
    unless given. ``frame_s`` is the start of the first frame. Bursts start only within ``span_s``.
    """
    rng = air.rng
    clock = clock or 1 + rng.uniform(-25e-6, 25e-6)
    offsets_hz = _offsets_hz(air, radio, offset_hz, clock)

    def wave(length_s, rng):
        samples, rate_hz = radio.wave(length_s, rng)
        return samples, rate_hz * clock

    def send_new(start_s, length_s, offset_hz, level_db=0):
        if air.sees(offset_hz, radio.width_hz):
            where = {"start_s": start_s, "offset_hz": offset_hz, "width_hz": radio.width_hz}
            air.add(*wave(length_s, rng), **where, snr_db=snr_db + level_db)

    if not radio.slots:
        samples, rate_hz = wave(min(air.duration_s, 0.055), rng)
        piece = air.render(samples, rate_hz, offsets_hz[0], radio.width_hz, snr_db)
        first_s, last_s = np.clip(span_s, 0, air.duration_s)
        for start_s in np.arange(first_s, last_s, len(samples) / rate_hz):
            air.place(piece, start_s)
        return 1
    send = send_new
    if radio.payloads:
        options = {"payloads": radio.payloads, "fading_db": 0.5 * (radio.burst_s != radio.period_s)}
        send = Transmitter(air, wave, radio.width_hz, snr_db, **options).send
    period_s, drawn, seen = radio.period_ms / 1e3 / clock, callable(radio.slots), 0
    frame_s = -rng.random() * period_s if frame_s is None else frame_s
    for frame, time_s in enumerate(np.arange(frame_s, air.duration_s, period_s)):
        slots = radio.slots(rng) if drawn else radio.slots
        for slot, (start_ms, length_ms) in enumerate(slots):
            hop = frame if drawn else frame * len(slots) + slot
            offset_hz = offsets_hz[hop // radio.dwell % len(offsets_hz)]
            if span_s[0] <= (start_s := time_s + start_ms / 1e3) < span_s[1]:
                send(start_s, length_ms / 1e3, offset_hz)
                seen += time_s > -period_s and abs(offset_hz) < PASSBAND * air.rate_hz
        reply = radio.reply
        if reply and frame % reply.every == 0 and span_s[0] <= time_s < span_s[1]:
            start_s, offset_hz = time_s + reply.start_ms / 1e3, offset_hz + 1e6 * reply.shift_mhz
            send(start_s, reply.length_ms / 1e3, offset_hz, reply.level_db)
    return int(seen)
