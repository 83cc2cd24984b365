"""Whole DJI aircraft, whose video, control and DroneID take turns on one clock."""

from dataclasses import dataclass
from functools import partial

from airwaves.newer_links import DRONEID_MHZ, droneid_radio
from airwaves.radio import on_grid
from airwaves.waveforms import ofdm

# Subcarrier spacing and frame. Carriers and slots of the video, then of the control link with its
# channel spacing in MHz. The place of DroneID in the frame. Times are in ms.
_MINI_CONTROL = 72, ((1.3, 0.5), (5.3, 0.5), (11.3, 0.5), (15.3, 0.5)), 1
_MINI_VIDEO = tuple((start, 1.0) for start in range(0, 20, 4))
_AIR_VIDEO = (0, 1.07), (2.9, 2.14), (6.9, 1.07)
DJI_MODELS = {
    "mini-3": (15e3, 20, (1200, _MINI_VIDEO), _MINI_CONTROL, 2.3),
    "mini-3-narrow": (15e3, 20, (600, _MINI_VIDEO), _MINI_CONTROL, 2.3),
    "air-2s": (15e3, 10, (1200, _AIR_VIDEO), (144, ((1.7, 0.5), (5.7, 0.5)), 3), 8.5),
    "air-3": (15e3, 10, (1200, _AIR_VIDEO), (292, ((1.7, 0.548), (5.7, 0.548)), 5), 8.5),
    "avata-2": (30e3, 2.5, (300, ((0.49, 0.535),)), (160, ((0, 0.43),), 5), 1.4),
}


@dataclass(frozen=True)
class Aircraft:
    """``radios`` are by link name."""

    model: str
    radios: dict

    def tuning_hz(self, rate_hz, rng):
        return self.radios["ocusync-video"].tuning_hz(rate_hz, rng)

    def fly(self, air, *, snr_db, handset_db=0, **options):
        """Returns each link's number of bursts in view. ``span_s`` gives the visit's times."""
        clock, frame_s = 1 + air.rng.uniform(-25e-6, 25e-6), -air.rng.uniform(0, 0.6)
        return {
            link: air.transmit(
                radio,
                snr_db=snr_db + handset_db * (link == "ocusync-control"),
                clock=clock,
                frame_s=frame_s,
                **options,
            )
            for link, radio in self.radios.items()
        }


def dji_aircraft(rng, model=None, *, video_mhz=None):
    """The video's channel decides the band. DroneID starts on the channel nearest to it."""
    model = model or str(rng.choice(list(DJI_MODELS)))
    spacing_hz, frame_ms, video, (*control, step_mhz), droneid_ms = DJI_MODELS[model]
    video_mhz = video_mhz or rng.integers(2411, 2471) + 0.5
    high = int(video_mhz > 5000)
    hops = (5751.9, step_mhz, 90 // step_mhz) if high else (2403.5, step_mhz, 76 // step_mhz)

    def link(carriers, slots, grid):
        wave = partial(ofdm, spacing_hz=spacing_hz, carriers=carriers)
        return on_grid(rng, wave, (carriers + 1) * spacing_hz, frame_ms, slots, grid, name=model)

    channels_mhz = sorted(DRONEID_MHZ[high], key=lambda mhz: abs(mhz - video_mhz))
    timing = {"period_ms": int(rng.choice([600, 640])), "start_ms": droneid_ms}
    radios = {
        "ocusync-video": link(*video, (video_mhz, 0, 1)),
        "ocusync-control": link(*control, hops),
        "dji-droneid": droneid_radio(rng, channels_mhz, **timing),
    }
    return Aircraft(model, radios)
