"""Annotated recordings as spectrogram images with COCO boxes, split by group."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import new_folder
from rotorwave.core.version import __version__
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.splits import holdout_parts, join_groups
from rotorwave.dsp import spectrogram
from rotorwave.dsp.spectra import count_frames
from rotorwave.dsp.types import Samples
from rotorwave.evaluation.detection.annotations import read_boxes
from rotorwave.evaluation.detection.boxes import DRONE, Box, Labels
from rotorwave.evaluation.detection.matching import overlaps

NOT_A_DRONE = "not a drone"
HEIGHT, WIDTH = 512, 1024
# In the order of `holdout_parts`.
_PARTS = ("train", "test", "val")
_MAX_IMAGE_SAMPLES = 1 << 26
# Black and white, in dB from the level that a fifth of an image lies below.
_FLOOR_QUANTILE, _BLACK_DB, _WHITE_DB = 0.2, -3, 48
# A box of the scan's that overlaps another's annotation this much is the same burst.
_SAME_BURST_IOU = 0.1

Fields = dict[str, Any]
Picture = tuple[Fields, list[tuple[Box, list[float]]]]


@dataclass(frozen=True)
class CocoPart:
    name: str
    file: Path
    recordings: int
    images: int
    boxes: int


@dataclass(frozen=True)
class CocoDataset:
    """An image's ``file_name`` is relative to the folder that holds its part's ``file``."""

    parts: Sequence[CocoPart]
    categories: Sequence[str]
    notes: Sequence[str]
    skipped: Sequence[str]

    def to_json(self) -> list[Fields]:
        """One object for each part."""
        shared = {"categories": self.categories, "notes": self.notes}
        return [{**vars(part), "file": str(part.file), **shared} for part in self.parts]


def export_coco(
    catalog: Catalog, folder: Path, labels: Labels, *, image_ms: float | None, seed: int
) -> CocoDataset:
    # The images are written here, so a cluster's workers have nothing to do.
    catalog = replace(catalog, cluster=None)
    with new_folder(folder) as staged:
        catalog, read = map_catalog(partial(_read, labels), catalog, description="Reading boxes")
        boxes, contents, scanned = zip(*read, strict=True)
        if not (kinds := sorted({(box.label, box.drone) for own in boxes for box in own})):
            raise InputError(
                f"{catalog.name}: has no annotations to draw boxes from. Label it with rotorwave "
                "scan --annotate, after convert --to sigmf if it is in another format."
            )
        notes = ["Boxes are model-labelled, by rotorwave scan."] * any(scanned)
        parts = _split(catalog, contents, seed)
        jobs = {
            id(entry): (f"{part}/{row:05d}", own)
            for row, (entry, part, own) in enumerate(zip(catalog, parts, boxes, strict=True))
        }

        def draw(entry: Entry) -> list[Picture]:
            return list(_pictures(entry, staged, *jobs[id(entry)], image_ms))

        catalog, drawn = map_catalog(draw, catalog, description="Drawing spectrograms")
        pictures = list(enumerate((picture for own in drawn for picture in own), 1))
        about = {
            "description": f"Spectrograms of {Path(catalog.name).absolute().name}",
            "version": f"rotorwave {__version__}",
            "origin": catalog.origin,
            "notes": notes,
        }
        written = []
        for part in ("train", "val", "test"):
            if own := [x for x in pictures if x[1][0]["file_name"].startswith(f"{part}/")]:
                coco: Fields = {"info": about, "licenses": [], **_coco(own, kinds)}
                (staged / f"{part}.json").write_text(json.dumps(coco))
                recordings = len({image["recording"] for image in coco["images"]})
                counts = recordings, len(own), len(coco["annotations"])
                written.append(CocoPart(part, folder / f"{part}.json", *counts))
    notes = [*notes, *labels.notes(box for own in boxes for box in own)]
    return CocoDataset(written, [label for label, _ in kinds], notes, catalog.skipped)


def _read(labels: Labels, entry: Entry) -> tuple[list[Box], str, bool]:
    """The boxes, the content's fingerprint, and whether any box is the scan's."""
    annotated = read_boxes(labels, entry)
    new = [
        annotated.by_scan[row]
        for row, _, ious in overlaps(annotated.by_others, annotated.by_scan)
        if not (ious >= _SAME_BURST_IOU).any()
    ]
    return [*annotated.by_others, *new], entry.recording.store.fingerprint(), bool(new)


def _split(catalog: Catalog, contents: Sequence[str], seed: int) -> list[str]:
    """By class where every class has enough groups for that."""
    groups = join_groups([entry.group for entry in catalog], contents)
    for classes in ([entry.label for entry in catalog], [""] * len(catalog)):
        with suppress(InputError):
            return [_PARTS[x] for x in holdout_parts(catalog.name, classes, groups, seed=seed)]
    warn(f"{catalog.name}: has fewer than three groups of recordings, so all are in train.")
    return [_PARTS[0]] * len(catalog)


def _pictures(
    entry: Entry, folder: Path, stem: str, boxes: Sequence[Box], image_ms: float | None
) -> Iterator[Picture]:
    from PIL import Image

    recording, rate_hz = entry.recording, entry.recording.sample_rate_hz
    wanted = HEIGHT * WIDTH if image_ms is None else image_ms * 1e-3 * rate_hz
    if not HEIGHT <= wanted <= _MAX_IMAGE_SAMPLES:
        least_ms, most_ms = (1e3 * x / rate_hz for x in (HEIGHT, _MAX_IMAGE_SAMPLES))
        raise InputError(
            f"{recording.name}: give --segment-ms from {least_ms:.3g} to {most_ms:.4g}."
        )
    length = round(wanted)
    tiles = [
        (start, min(start + length, span.stop), span.center_frequency_hz or 0)
        for span in recording.spans
        for start in range(span.start, span.stop - HEIGHT + 1, length)
    ]
    if not tiles:
        raise InputError(f"{recording.name}: has fewer than the {HEIGHT} samples of one column.")
    (folder / stem).parent.mkdir(parents=True, exist_ok=True)
    starts_s, stops_s = np.array([box[:2] for box in boxes]).reshape(-1, 2).T
    values = recording.read_values(tile[:2] for tile in tiles)
    for index, ((start, stop, center_hz), stored) in enumerate(zip(tiles, values, strict=True)):
        pixels = _pixels(recording.sample_format.decode(stored), length)
        # The lowest row is the bin that is centred on the band's edge.
        low_hz = center_hz - rate_hz / 2 * (1 + 1 / HEIGHT)
        image: Fields = {
            "file_name": f"{stem}-{index:05d}.png",
            "width": pixels.shape[1],
            "height": HEIGHT,
            "recording": entry.path,
            "group": entry.group,
            "start_s": start / rate_hz,
            "stop_s": stop / rate_hz,
            "low_hz": low_hz,
            "high_hz": low_hz + rate_hz,
        }
        Image.fromarray(pixels).save(folder / image["file_name"], compress_level=1)
        near = np.flatnonzero((starts_s < image["stop_s"]) & (stops_s > image["start_s"])).tolist()
        yield image, [(boxes[row], bbox) for row in near if (bbox := _bbox(boxes[row], image))]


def _pixels(samples: Samples, full_length: int) -> NDArray[np.uint8]:
    """Time runs to the right and frequency upwards. A short image is narrower, not stretched."""
    frames = count_frames(len(samples), HEIGHT, HEIGHT // 2)
    columns = min(frames, math.ceil(WIDTH * len(samples) / full_length))
    power = spectrogram(np.nan_to_num(samples, posinf=0, neginf=0), HEIGHT, columns=columns)
    level_db = 10 * np.log10(np.maximum(power[::-1], 1e-30))
    some_db = level_db[::3, ::3]
    level_db -= np.quantile(x if len(x := some_db[some_db > -299]) else 0, _FLOOR_QUANTILE)
    shade = (level_db - _BLACK_DB) / (_WHITE_DB - _BLACK_DB)
    return np.ascontiguousarray(255 * shade.clip(0, 1), np.uint8)


def _bbox(box: Box, image: Fields) -> list[float] | None:
    """In pixels, cut to the image. None for a sliver of a box that lies in the next image."""
    times = (np.array([box.start, box.stop]) - image["start_s"]) / (
        image["stop_s"] - image["start_s"]
    )
    depths = (image["high_hz"] - np.array([box.high, box.low])) / (
        image["high_hz"] - image["low_hz"]
    )
    left, right = image["width"] * times.clip(0, 1)
    top, bottom = HEIGHT * (np.array([0, 1]) if np.isnan(box.low) else depths.clip(0, 1))
    bbox = np.round([left, top, right - left, bottom - top], 3).tolist()
    sliver = bbox[2] < min(1, image["width"] * (times[1] - times[0]) / 2)
    return None if sliver or not min(bbox[2:]) > 0 else bbox


def _coco(pictures: Sequence[tuple[int, Picture]], kinds: Sequence[tuple[str, bool]]) -> Fields:
    numbers = {label: number for number, (label, _) in enumerate(kinds, 1)}
    annotations = [
        {
            "image_id": image_id,
            "category_id": numbers[box.label],
            "bbox": bbox,
            "area": bbox[2] * bbox[3],
            "iscrowd": 0,
            "snr_db": box.snr_db,
        }
        for image_id, (_, boxes) in pictures
        for box, bbox in boxes
    ]
    return {
        "images": [{"id": image_id, **image} for image_id, (image, _) in pictures],
        "annotations": [{"id": number, **x} for number, x in enumerate(annotations, 1)],
        "categories": [
            {"id": numbers[label], "name": label, "supercategory": DRONE if drone else NOT_A_DRONE}
            for label, drone in kinds
        ],
    }
