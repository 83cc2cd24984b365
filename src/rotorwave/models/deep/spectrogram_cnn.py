"""The four-block CNN of the DroneDetect analysis."""

from itertools import pairwise

from torch import nn

from rotorwave.models.deep.classifier import Encoder, PictureMean, conv_norm

_CHANNELS = (1, 16, 32, 64, 128)


class FourBlocks(Encoder):
    def __init__(self) -> None:
        # ReLU and max-pooling commute, and this order gives the ReLU a quarter of the work.
        blocks = (
            nn.Sequential(conv_norm(inputs, outputs), nn.MaxPool2d(2), nn.ReLU())
            for inputs, outputs in pairwise(_CHANNELS)
        )
        super().__init__(*blocks, PictureMean(zero_frequency_first=False), width=_CHANNELS[-1])
