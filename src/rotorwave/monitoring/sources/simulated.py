"""The simulator as a source, so that a sensor can be tried with no radio."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from threading import Event
from typing import Any

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources.band_plan import centers_of, dwell_samples
from rotorwave.monitoring.sources.source import Arrivals, Gap, Gatherer, Source
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.simulation import Emitter, Receiver, Scene, compose_scene, limits
from rotorwave.simulation.emitter import modes_of
from rotorwave.simulation.named_scenes import DEFAULT_CENTER_HZ, DEFAULT_RATE_HZ
from rotorwave.simulation.transmitter import channels_in_view

_SNR_DB = 15.0
# Simulating takes a core or two, so the show plays each of its scenes in a loop. Every link in it
# sends a whole number of frames in this time, and so keeps its clock across the joins.
_LOOP_S = 0.6
# What flies, which is the first of these that can be heard, and for how many loops.
_SHOW = (
    ((), 2),
    (("dji-mini-3",), 12),
    ((), 14),
    (("expresslrs:250hz", "expresslrs:915-200hz"), 10),
    ((), 14),
)
_SHOW_NOISE_DBFS = -34.0
_DAY_S = limits.DURATION_S.most
_EMPTY_CENTER_HZ = 1500e6
# A channel this share of the rate from the centre is clear of the filter's slope.
_WELL_INSIDE = 0.3
# Centres that differ by this share are in different bands.
_OTHER_BAND = 0.2


@dataclass
class Simulation(Source):
    """Plays each scene its number of times, in turn and for ever."""

    acts: Sequence[tuple[Scene, int]]

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        gatherer = Gatherer(block_samples, self.sample_format)
        for values in self._values():
            if stop.is_set():
                return
            yield from gatherer.copy(values.data.cast("B"), self.centers_hz[0])

    def _values(self) -> Iterator[Values]:
        loops: dict[Scene, list[Values]] = {}
        for scene, times in itertools.cycle(self.acts):
            for _ in range(times):
                if scene in loops:
                    yield from loops[scene]
                    continue
                kept = []
                for values in map(self.sample_format.encode, scene.blocks()):
                    kept += [values] * (times > 1)
                    yield values
                if kept:
                    loops[scene] = kept


@dataclass(frozen=True)
class _Visits:
    """The stretches of the stream that are spent at one centre, in samples."""

    first: int
    period: int
    length: int

    def within(self, start: int, stop: float) -> Iterator[tuple[int, int]]:
        latest = self.first + max(start - self.first, 0) // self.period * self.period
        for begin in itertools.takewhile(
            lambda at: at < stop, itertools.count(latest, self.period)
        ):
            if begin + self.length > start:
                yield max(begin, start), int(min(begin + self.length, stop))


_Play = Callable[[float, _Visits], Generator[Values, None, None]]


@dataclass
class SteppedSimulation(Source):
    """``play`` gives the samples of a centre's visits. The air's time runs on between them."""

    play: _Play
    dwell_s: float
    settle_s: float

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        gatherer = Gatherer(block_samples, self.sample_format)
        dwell = dwell_samples(self.dwell_s, self.sample_rate_hz, block_samples)
        settle = max(1, round(self.settle_s * self.sample_rate_hz))
        period = len(self.centers_hz) * (dwell + settle)
        with ExitStack() as playing:
            players = [
                (hz, self.play(hz, _Visits(index * (dwell + settle), period, dwell)))
                for index, hz in enumerate(filter(None, self.centers_hz))
            ]
            for _, player in players:
                playing.enter_context(closing(player))
            for center_hz, player in itertools.cycle(players):
                wanted = dwell
                while wanted:
                    if stop.is_set():
                        return
                    wanted -= len(values := next(player))
                    yield from gatherer.copy(values.data.cast("B"), center_hz)
                yield from gatherer.cut(center_hz)
                yield Gap(settle, lost=False)


def open_simulation(names: Sequence[str], settings: Settings, *, paced: bool) -> Source:
    """The named emitters among Wi-Fi and Bluetooth, or with no names a show of drones passing."""
    rate_hz = settings.rate or DEFAULT_RATE_HZ
    sample_format = settings.format or SampleFormat.parse("ci16" if names else "ci8")
    stage = _Stage(rate_hz, sample_format, settings.seed)
    try:
        centers_hz = centers_of(settings, rate_hz) or (stage.usual_center_hz(names),)
    except InputError as error:
        raise InputError(f"{settings.source}: {error}") from error
    stream = f"sim:{','.join(names)}" if names else "sim", rate_hz, sample_format, centers_hz
    traits: dict[str, Any] = {"live": settings.live, "paced": paced or settings.live}
    traits |= {"endless": True, "simulated": True}
    if len(centers_hz) > 1:
        play = stage.named(names, centers_hz) if names else stage.show(centers_hz)
        return SteppedSimulation(*stream, play, settings.dwell_s, settings.settle_s, **traits)
    if names:
        return Simulation(*stream, [(stage.scene(names, centers_hz[0]), 1)], **traits)
    cast = stage.cast(centers_hz)
    loops = {name: stage.loop(name, centers_hz[0]) for name, _, _ in cast}
    return Simulation(*stream, [(loops[name], times) for name, _, times in cast], **traits)


@dataclass(frozen=True)
class _Stage:
    """Makes scenes for one receiver. Where it steps, each link flies at just one of its centres."""

    rate_hz: float
    sample_format: SampleFormat
    seed: int

    def usual_center_hz(self, names: Sequence[str]) -> float:
        if not names:
            return DEFAULT_CENTER_HZ
        return self._compose(names, "clean", None).receiver.center_frequency_hz

    def scene(self, names: Sequence[str], center_hz: float, duration_s: float = _DAY_S) -> Scene:
        return self._compose(
            names, "both" if _is_busy(center_hz) else "clean", center_hz, duration_s
        )

    def loop(self, name: str | None, center_hz: float) -> Scene:
        quiet = self.scene([], center_hz)
        return Scene(
            [*quiet.emitters, *([Emitter(name, snr_db=_SNR_DB)] if name else [])],
            receiver=replace(quiet.receiver, noise_dbfs=_SHOW_NOISE_DBFS, clock_error_ppm=0),
            duration_s=_LOOP_S,
            seed=self.seed,
        )

    def cast(self, centers_hz: Sequence[float]) -> list[tuple[str | None, float | None, int]]:
        """For each act of the show: what flies, at which centre, and for how many loops."""
        cast = []
        for names, times in _SHOW:
            homes = ((name, self._home_hz(name, centers_hz)) for name in names)
            name, home_hz = next(((name, hz) for name, hz in homes if hz), (None, None))
            cast.append((name, home_hz, times))
        return cast

    def show(self, centers_hz: Sequence[float]) -> _Play:
        turns = [(name, hz) for name, hz, times in self.cast(centers_hz) for _ in range(times)]
        length = round(_LOOP_S * self.rate_hz)

        @cache
        def looped(name: str | None, center_hz: float) -> Values:
            blocks = self.loop(name, center_hz).blocks()
            return np.concatenate(list(map(self.sample_format.encode, blocks)))

        def play(center_hz: float, visits: _Visits) -> Generator[Values, None, None]:
            for start, stop in visits.within(0, math.inf):
                while start < stop:
                    turn, offset = divmod(start, length)
                    name, home_hz = turns[turn % len(turns)]
                    name = name if home_hz == center_hz else None
                    # Noise is the same everywhere, so the empty centres share one loop.
                    at_hz = center_hz if name or _is_busy(center_hz) else _EMPTY_CENTER_HZ
                    yield (values := looped(name, at_hz)[offset : offset + stop - start])
                    start += len(values)

        return play

    def named(self, names: Sequence[str], centers_hz: Sequence[float]) -> _Play:
        flying: dict[float, list[str]] = {hz: [] for hz in centers_hz}
        for name in filter(modes_of, names):
            if not (home_hz := self._home_hz(name, centers_hz)):
                # The scene says where it could be heard.
                self.scene([name], home_hz := centers_hz[0])
            flying[home_hz].append(name)
            # A racer's handset may be in another band than its video.
            for mode in modes_of(name):
                in_view = channels_in_view(mode, self._receiver(home_hz))
                away_hz = None if in_view else self._home_hz(mode.full_name, centers_hz)
                if away_hz and abs(away_hz / home_hz - 1) > _OTHER_BAND:
                    flying[away_hz].append(mode.full_name)

        def play(center_hz: float, visits: _Visits) -> Generator[Values, None, None]:
            rounds = max(1, int(_DAY_S * self.rate_hz / visits.period))
            scene = self.scene(flying[center_hz], center_hz, rounds * visits.period / self.rate_hz)
            while True:
                for first, block in scene.blocks_where(lambda *ends: any(visits.within(*ends))):
                    for start, stop in visits.within(first, first + len(block)):
                        yield self.sample_format.encode(block[start - first : stop - first])

        return play

    def _home_hz(self, name: str, centers_hz: Sequence[float]) -> float | None:
        """The centre nearest to its usual one that shows its main link well, or else at all."""
        mode, usual_hz = modes_of(name)[0], self.usual_center_hz([name])
        ranked = [
            (
                min(abs(hz - at_hz) for hz in seen) > _WELL_INSIDE * self.rate_hz,
                abs(at_hz - usual_hz),
                at_hz,
            )
            for at_hz in centers_hz
            if (seen := channels_in_view(mode, self._receiver(at_hz)))
        ]
        return min(ranked)[-1] if ranked else None

    def _receiver(self, center_hz: float) -> Receiver:
        return Receiver(sample_rate_hz=self.rate_hz, center_frequency_hz=center_hz)

    def _compose(
        self,
        names: Sequence[str],
        interference: str,
        center_hz: float | None,
        duration_s: float = _DAY_S,
    ) -> Scene:
        return compose_scene(
            names,
            sample_rate_hz=self.rate_hz,
            center_frequency_hz=center_hz,
            duration_s=duration_s,
            snr_db=_SNR_DB,
            interference=interference,
            seed=self.seed,
        )


def _is_busy(center_hz: float) -> bool:
    """With Wi-Fi and Bluetooth."""
    return 2402e6 <= center_hz <= 2480e6
