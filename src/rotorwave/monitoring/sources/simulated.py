"""The simulator as a source, so that a sensor can be tried with no radio."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from threading import Event

from rotorwave.monitoring.sources.source import Arrivals, Gatherer, Source
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.simulation import Emitter, Scene, compose_scene, limits
from rotorwave.simulation.named_scenes import DEFAULT_CENTER_HZ, DEFAULT_RATE_HZ

_SNR_DB = 15.0
# Simulating takes a core or two, so the show plays each of its scenes in a loop. Every link in it
# sends a whole number of frames in this time, and so keeps its clock across the joins.
_LOOP_S = 0.6
# What flies, and for how many loops.
_SHOW = ((None, 2), ("dji-mini-3", 12), (None, 14), ("expresslrs:250hz", 10), (None, 14))
_SHOW_NOISE_DBFS = -34.0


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


def open_simulation(
    names: Sequence[str],
    *,
    sample_rate_hz: float | None,
    center_hz: float | None,
    sample_format: SampleFormat | None,
    seed: int,
    live: bool,
    paced: bool,
) -> Simulation:
    """The named emitters among Wi-Fi and Bluetooth, or with no names a show of drones passing."""
    sample_rate_hz = sample_rate_hz or DEFAULT_RATE_HZ

    def compose(emitters: Sequence[str], interference: str, at_hz: float | None) -> Scene:
        return compose_scene(
            emitters,
            sample_rate_hz=sample_rate_hz,
            center_frequency_hz=at_hz,
            duration_s=limits.DURATION_S.most,
            snr_db=_SNR_DB,
            interference=interference,
            seed=seed,
        )

    if names:
        center_hz = compose(names, "clean", center_hz).receiver.center_frequency_hz
    center_hz = center_hz or DEFAULT_CENTER_HZ
    stage = compose(names, "both" if 2402e6 <= center_hz <= 2480e6 else "clean", center_hz)
    return Simulation(
        f"sim:{','.join(names)}" if names else "sim",
        sample_rate_hz,
        sample_format or SampleFormat.parse("ci16" if names else "ci8"),
        (center_hz,),
        [(stage, 1)] if names else _show(stage, seed),
        live=live,
        paced=paced or live,
        endless=True,
        simulated=True,
    )


def _show(stage: Scene, seed: int) -> list[tuple[Scene, int]]:
    receiver = replace(stage.receiver, noise_dbfs=_SHOW_NOISE_DBFS, clock_error_ppm=0)
    scenes = {
        name: Scene(
            [*stage.emitters, *([Emitter(name, snr_db=_SNR_DB)] if name else [])],
            receiver=receiver,
            duration_s=_LOOP_S,
            seed=seed,
        )
        for name in dict(_SHOW)
    }
    return [(scenes[name], times) for name, times in _SHOW]
