"""The commonest drone links at 2.4 GHz. Published figures rest on the order of these draws."""

from functools import partial

from airwaves.radio import Radio
from airwaves.waveforms import droneid, fsk, lora, ofdm, video


def radios(rng):
    """Each link's modes, as one maker might have built them."""
    pick, anywhere = rng.choice, rng.uniform

    def keyed(baud, deviation_hz, **more):
        more = {"bt": pick([0, 0.5, 1]), "preamble": pick([16, 32, 48])} | more
        return partial(fsk, baud=baud, deviation_hz=deviation_hz, **more)

    def lte(carriers, spacing_hz=15e3):
        return partial(ofdm, spacing_hz=spacing_hz, carriers=carriers, pilots=pick([0, 6]))

    def chirp(factor):
        return partial(lora, factor=factor, width_hz=812.5e3)

    def about(length_ms):
        return length_ms * anywhere(0.94, 1.06)

    barker, elrs = [1, 1, 1, -1, -1, -1, 1, -1, -1, 1, -1], (2400.4, 1, 80)
    unpublished = partial(
        ofdm, spacing_hz=pick([10.9375e3, 15e3, 39e3]), prefix=pick([1 / 8, 1 / 16])
    )
    spacing_hz = unpublished.keywords["spacing_hz"]
    uplink = [
        keyed(800e3, 280e3),
        keyed(1e6, 250e3),
        partial(unpublished, carriers=int(1.2e6 / spacing_hz)),
    ]
    downlink = partial(unpublished, carriers=int(9.4e6 / spacing_hz))
    dsm, dsm_ms = keyed(1e6, 250e3, bt=0.5, code=pick([-1, 1], 64)), anywhere(1.0, 1.5)
    flysky = keyed(500e3, anywhere(150e3, 220e3))
    return {
        "dji-droneid": [Radio(droneid, 9e6, 200, ((0, ms),)) for ms in (0.643, 0.572)],
        "ocusync-video": [
            Radio(lte(1201), 18e6, 4, ((0, anywhere(0.94, 1.1)),)),
            Radio(lte(1201), 18e6, 8.7, ((0, 1.09), (2.9, 2.13), (5.8, 1.09))),
            Radio(lte(601), 9e6, 3, ((0, 1.0),)),
            Radio(lte(1185), 17.8e6, 5, ((0, anywhere(1.3, 2.9)), (3.2, anywhere(0.3, 1)))),
            Radio(lte(567, 30e3), 17e6, 2.5, ((0, anywhere(0.45, 0.6)),)),
            Radio(lte(301, 30e3), 9e6, 2.5, ((0, anywhere(0.45, 0.6)),)),
        ],
        "ocusync-control": [
            Radio(lte(73), 1.1e6, 10, ((0, 0.5), (4, 0.5)), (2402, 1, 78)),
            Radio(lte(145), 2.2e6, 10, ((0, 0.5), (4, 0.5)), (2402.3, 3, 26)),
            Radio(lte(293), 4.4e6, 10, ((0, 0.548), (6, 0.548)), (2404.5, 5, 14)),
            Radio(lte(161, 30e3), 4.8e6, 2.5, ((0, 0.43),), (2404.5, 5, 14)),
        ],
        "lightbridge": [
            Radio(downlink, 9.4e6, 14, ((0, 9.78),)),
            Radio(uplink[rng.integers(3)], 1.2e6, 14, ((0, 2.17),), (2404, 1.7, 45)),
        ],
        "analog-fpv": [
            Radio(partial(video, line_hz=hz, swing_hz=anywhere(4e6, 10e6)), 9e6, 0, ())
            for hz in (15734, 15625)
        ],
        "expresslrs": [
            Radio(chirp(5), 812.5e3, 2, ((0, 1.507),), elrs, 4),
            Radio(chirp(6), 812.5e3, 4, ((0, 3.3),), elrs, 4),
            Radio(chirp(7), 812.5e3, 6.666, ((0, 5.871),), elrs, 4),
            Radio(chirp(8), 812.5e3, 20, ((0, 10.798),), elrs, 2),
            Radio(keyed(650e3, 162e3, bt=1), 0.6e6, pick([1, 2]), ((0, 0.389),), elrs, 2),
        ],
        "frsky": [
            Radio(keyed(pick([70e3, 77e3]), 57.1e3), 0.2e6, 9, ((0, about(4.3)),), (2404, 1.5, 47)),
            Radio(keyed(100e3, 69.8e3), 0.26e6, 9, ((0, about(3.3)),), (2404, 1.5, 47)),
            Radio(keyed(31e3, 31.7e3), 0.1e6, 9, ((0, about(7.2)),), (2404, 1.5, 47)),
            Radio(keyed(100e3, 50e3), 0.21e6, 7, ((0, 2.845),), (2404, 1.5, 47)),
        ],
        "futaba": [
            Radio(keyed(1.5e6, 5e5, code=barker), 1.76e6, 7, ((0, 1.88),), (2405.376, 2.048, 36)),
            Radio(keyed(128.1e3, 38.1e3), 0.2e6, 6.8, ((0, 1.44), (1.625, 1.44)), (2404, 1.4996, 30), 2),
        ],
        "graupner-hott": [
            Radio(keyed(249.9e3, 62.5e3), 0.3e6, 10, ((0, about(3.71)), (anywhere(4.3, 7), 1.92)), (2404, 1.014, 75), 2)
        ],
        "flysky": [
            Radio(flysky, 0.85e6, 3.85, ((0, about(1.25)),), (2400.5, 0.5, 164), used=16),
            Radio(flysky, 0.85e6, 1.51, ((0, about(0.5)),), (2400.5, 0.5, 164), used=16),
        ],
        "spektrum": [
            Radio(dsm, 1e6, ms, ((0, dsm_ms), (4.01, dsm_ms)), (2403, 2, 37), used=23)
            for ms in (11, 22)
        ],
    }  # fmt: skip
