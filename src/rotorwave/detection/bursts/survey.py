"""The detector's first stage: all that can be learned from one block without knowing the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rotorwave.detection.bursts.beacons import BeaconFinder
from rotorwave.detection.bursts.floor import quiet_level
from rotorwave.detection.bursts.grid import (
    BLOCK_COLUMNS,
    FRAMES_PER_COLUMN,
    Batch,
    CellGrid,
    frame_power,
)
from rotorwave.detection.bursts.line_rate import Video
from rotorwave.detection.bursts.video import VideoSearch
from rotorwave.detection.bursts.zadoff_chu import Lead
from rotorwave.dsp.types import Floats

# Samples beyond this are damage, and their powers would overflow.
_LARGEST_POWER = 1e30


@dataclass(frozen=True)
class Survey:
    """``videos`` is None unless they were searched for. ``looked`` if that was at least due."""

    block: Batch
    cells: Floats
    level: Floats
    leads: dict[BeaconFinder, list[Lead]]
    looked: bool
    videos: list[Video] | None
    damaged_samples: int

    @property
    def shows_gain(self) -> bool:
        """A short stub may lie wholly within a burst."""
        return len(self.cells) >= BLOCK_COLUMNS // 4


def survey_block(
    block: Batch, grid: CellGrid, beacons: Sequence[BeaconFinder], video: VideoSearch | None
) -> Survey:
    """Transform the block, and search it for the given beacons and video. Any thread may."""
    # Noise under one step of the converter rounds to zeros, which are no measure of it.
    numbers, damaged = block.sample_format, 0
    step = 0 if numbers.dtype.kind == "f" else 1 / numbers.full_scale
    with np.errstate(all="ignore"):
        cells = frame_power(block, grid.bins, pooled=FRAMES_PER_COLUMN)
        if not cells.max() < _LARGEST_POWER:
            samples = block.read(block.start, block.stop)
            sound = np.abs(samples) < _LARGEST_POWER**0.4
            damaged, block = int((~sound).sum()), Batch.of(block.start, np.where(sound, samples, 0))
            cells = frame_power(block, grid.bins, pooled=FRAMES_PER_COLUMN)
    return Survey(
        block,
        cells,
        quiet_level(cells, least=step**2 / 6),
        {finder: finder.search(block) for finder in beacons},
        video is not None,
        video.search(block) if video else None,
        damaged,
    )
