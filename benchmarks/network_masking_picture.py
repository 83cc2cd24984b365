"""Draw docs/masking.png: a simulated FSK burst before and after MD-Net's masking.

python benchmarks/network_masking_picture.py docs/masking.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from measuring import noise

from rotorwave.dsp import spectrogram
from rotorwave.features.masking import HOP, N_FFT, Masking

LENGTH = 4096
SYMBOL_SAMPLES = 8

if __name__ == "__main__":
    rng = np.random.default_rng(3)
    symbols = np.repeat(rng.choice([-1, 1], LENGTH // SYMBOL_SAMPLES), SYMBOL_SAMPLES)
    before = (np.exp(2j * np.pi * np.cumsum(0.03 * symbols)) + noise(LENGTH)).astype(np.complex64)
    (after,), _ = Masking(augment_probability=1, mask_probability=1).apply(before[None], rng)
    levels_db = [10 * np.log10(spectrogram(x, N_FFT, hop=HOP)) for x in (before, after)]
    panels = (
        ("Before, dB", levels_db[0], "viridis", (-30, 15)),
        ("After, dB", levels_db[1], "viridis", (-30, 15)),
        ("Change, dB", levels_db[1] - levels_db[0], "RdBu_r", (-25, 25)),
    )
    figure = Figure((10, 3.2), layout="constrained")
    for axes, (title, picture, colors, limits) in zip(
        figure.subplots(1, 3, sharey=True), panels, strict=True
    ):
        extent = (0, picture.shape[1], -N_FFT // 2, N_FFT // 2)
        image = axes.imshow(picture, colors, clim=limits, origin="lower", extent=extent)
        axes.set(title=title, xlabel="STFT frame", ylim=(-40, 40), aspect="auto")
        figure.colorbar(image, pad=0.02)
    figure.axes[0].set_ylabel("Frequency bin")
    figure.savefig(sys.argv[1], dpi=90)
