"""Scenes by name: tune to the emitters, then draw everything that the user left open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwave.core.files import PathLike
from rotorwave.links import Link, Mode, link_table, load_links
from rotorwave.simulation import limits
from rotorwave.simulation.emitter import Emitter, modes_of
from rotorwave.simulation.interferers import interferer_modes
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.scene import Scene

DEFAULT_RATE_HZ = 20e6
DEFAULT_CENTER_HZ = 2440e6
DEFAULT_SNR_DB = 20.0
DEFAULT_SCENE_S = 0.5
INTERFERENCE = {
    "clean": (),
    "bluetooth": ("bluetooth",),
    "wifi": ("wifi",),
    "both": ("bluetooth", "wifi"),
}

Links = PathLike | Mapping[str, Link] | None

_UPPER_BAND_FROM_HZ = 5000e6
_UPPER_BAND_CENTER_HZ = 5800e6
_INTERFERER_SNR_DB = (5.0, 20.0)
# How far from the centre, as a fraction of the rate, a link that does not hop is aimed.
_EMITTER_OFFSET = 0.1
_INTERFERER_OFFSET = 0.4
_CRYSTAL_PPM = 10.0
_GAIN_DB = 4.0
_USUAL_NOISE_DBFS = -40.0
# The level of the strongest signal at the usual gain, which leaves room for OFDM's peaks.
_STRONGEST_DBFS = -16.0


@dataclass(frozen=True, kw_only=True)
class Draw:
    """All that varies by chance between recordings, drawn without regard to what they hold."""

    receiver: Receiver
    offsets_hz: tuple[float, ...]
    clock_errors_ppm: tuple[float, ...]
    interferers: tuple[Emitter, ...]
    seed: int

    def scene(
        self,
        names: Sequence[str],
        *,
        snr_db: float,
        duration_s: float,
        links: Mapping[str, Link] | None = None,
    ) -> Scene:
        emitters = [
            Emitter(
                name, snr_db=snr_db, offset_hz=offset_hz, clock_error_ppm=error_ppm, links=links
            )
            for name, offset_hz, error_ppm in zip(
                names, self.offsets_hz, self.clock_errors_ppm, strict=True
            )
        ]
        return Scene(
            [*emitters, *self.interferers],
            receiver=self.receiver,
            duration_s=duration_s,
            seed=self.seed,
        )


def compose_scene(
    emitters: Sequence[str],
    *,
    sample_rate_hz: float = DEFAULT_RATE_HZ,
    center_frequency_hz: float | None = None,
    duration_s: float = DEFAULT_SCENE_S,
    snr_db: float = DEFAULT_SNR_DB,
    interference: str = "clean",
    seed: int = 0,
    links: Links = None,
) -> Scene:
    """A scene of links or aircraft, with a receiver, channels and interferers drawn from ``seed``.

    It is drawn as each recording of :func:`compose_dataset` is. Without a centre frequency, the
    receiver is tuned to suit the emitters. ``links`` is a link file, or the table loaded from one.
    """
    links = table_of(links)
    limits.SEED.check(seed)
    receiver = tune(
        emitters,
        interference=[interference],
        sample_rate_hz=sample_rate_hz,
        center_frequency_hz=center_frequency_hz,
        strongest_snr_db=snr_db,
        links=links,
    )
    rng = np.random.default_rng(seed)
    draw = draw_recording(receiver, emitter_count=len(emitters), interference=interference, rng=rng)
    return draw.scene(emitters, snr_db=snr_db, duration_s=duration_s, links=links)


def table_of(links: Links) -> Mapping[str, Link] | None:
    return links if links is None or isinstance(links, Mapping) else load_links(links)


def own_links(links: Mapping[str, Link] | None) -> list[str]:
    """The names of the links that are not built in, or that replace one that is."""
    return [name for name, link in (links or {}).items() if link is not link_table().get(name)]


def tune(
    emitters: Sequence[str],
    *,
    interference: Sequence[str],
    sample_rate_hz: float,
    center_frequency_hz: float | None,
    strongest_snr_db: float,
    links: Mapping[str, Link] | None = None,
) -> Receiver:
    """A flawless receiver, with the gain and centre that an operator would choose."""
    limits.SNR_DB.check(strongest_snr_db)
    for condition in interference:
        limits.check_choice(condition, INTERFERENCE, name="interference condition")
    receiver = Receiver(
        sample_rate_hz=sample_rate_hz,
        center_frequency_hz=DEFAULT_CENTER_HZ,
        noise_dbfs=min(_USUAL_NOISE_DBFS, _STRONGEST_DBFS - strongest_snr_db),
    )
    if center_frequency_hz is None:
        interferers = {name for condition in interference for name in INTERFERENCE[condition]}
        wanted = [modes_of(name, links) for name in emitters]
        wanted += map(modes_of, sorted(interferers))
        center_frequency_hz = _best_center_hz([modes for modes in wanted if modes], sample_rate_hz)
    return replace(receiver, center_frequency_hz=center_frequency_hz)


def _best_center_hz(emitters: Sequence[Sequence[Mode]], sample_rate_hz: float) -> float:
    """The centre that shows most emitters, then most of their main links.

    Among equals, it is in their first bands if it can be, and nearest the default.
    """
    mains_hz = [modes[0].channels_hz for modes in emitters]
    candidates_hz = np.unique(np.concatenate([[DEFAULT_CENTER_HZ], *mains_hz]))

    def shows(mode: Mode) -> np.ndarray:
        reach_hz = max(0.45 * sample_rate_hz - mode.bandwidth_hz / 2, 0.15 * sample_rate_hz)
        channels_hz = np.sort(mode.channels_hz)
        first = channels_hz.searchsorted(candidates_hz - reach_hz)
        return channels_hz.searchsorted(candidates_hz + reach_hz, "right") > first

    score = np.zeros(len(candidates_hz))
    for modes in emitters:
        score += (len(emitters) + 1) * np.any([shows(mode) for mode in modes], axis=0)
        score += shows(modes[0])
        score += shows(replace(modes[0], bands=modes[0].bands[:1])) / 1024
    best_hz = candidates_hz[score == score.max()]
    usual_hz = DEFAULT_CENTER_HZ if best_hz[0] < _UPPER_BAND_FROM_HZ else _UPPER_BAND_CENTER_HZ
    return float(best_hz[np.abs(best_hz - usual_hz).argmin()])


def draw_recording(
    tuned: Receiver, *, emitter_count: int, interference: str, rng: np.random.Generator
) -> Draw:
    """Give the receiver an ordinary SDR's flaws, and draw channels, crystals and interferers."""
    noise_dbfs = tuned.noise_dbfs + rng.uniform(-_GAIN_DB, _GAIN_DB)
    receiver = replace(
        tuned,
        noise_dbfs=noise_dbfs,
        passband=rng.uniform(0.88, 0.92),
        tilt_db=rng.uniform(-0.5, 0.5),
        droop_db=rng.uniform(0, 1.5),
        clock_error_ppm=rng.uniform(-2, 2),
        dc_offset=complex(*rng.normal(0, 0.1, 2)) * 10 ** (noise_dbfs / 20),
        iq_gain_db=rng.normal(0, 0.1),
        iq_phase_deg=rng.normal(0, 0.5),
    )
    offsets = rng.uniform(-_EMITTER_OFFSET, _EMITTER_OFFSET, emitter_count)
    return Draw(
        receiver=receiver,
        offsets_hz=tuple((offsets * tuned.sample_rate_hz).tolist()),
        clock_errors_ppm=tuple(rng.uniform(-_CRYSTAL_PPM, _CRYSTAL_PPM, emitter_count).tolist()),
        interferers=tuple(_interferer(link, receiver, rng) for link in INTERFERENCE[interference]),
        seed=int(rng.integers(2**63)),
    )


def _interferer(link: str, receiver: Receiver, rng: np.random.Generator) -> Emitter:
    modes = [mode.full_name for mode in interferer_modes(link, receiver)]
    return Emitter(
        # With no mode in view, the scene refuses the link and says where to tune.
        modes[rng.integers(len(modes))] if modes else link,
        snr_db=rng.uniform(*_INTERFERER_SNR_DB),
        offset_hz=rng.uniform(-_INTERFERER_OFFSET, _INTERFERER_OFFSET) * receiver.sample_rate_hz,
        clock_error_ppm=rng.uniform(-_CRYSTAL_PPM, _CRYSTAL_PPM),
    )
