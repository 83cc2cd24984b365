"""Scoring an image detector's COCO results against a COCO file."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.evaluation.detection.boxes import Box, Labels
from rotorwave.evaluation.detection.coco_export import NOT_A_DRONE
from rotorwave.evaluation.detection.scores import DetectionScores


def score_coco(truth: Path, results: Path, labels: Labels, *, iou: float) -> DetectionScores:
    with _reading(truth, "a COCO file, with images, annotations and categories") as coco:
        classes = {}
        for category in coco["categories"]:
            name, drone = labels.read(category["name"])
            classes[category["id"]] = name, drone and category.get("supercategory") != NOT_A_DRONE
        images = sorted(coco["images"], key=lambda image: image["id"])
        sheets: dict[Any, tuple[list[Box], list[Box]]] = {x["id"]: ([], []) for x in images}
        for item in coco["annotations"]:
            if item.get("iscrowd"):
                raise ValueError("it has crowd regions, which are not scored here")
            sheets[item["image_id"]][0].append(_box(item, classes))
        timed = all("stop_s" in image for image in images)
        duration_s = sum(x["stop_s"] - x["start_s"] for x in images) if timed else None
        about = coco.get("info", {})
    with _reading(results, "a list of COCO results, with image_id, category_id and bbox") as found:
        for item in found["annotations"] if isinstance(found, dict) else found:
            for key, known in (("image_id", sheets), ("category_id", classes)):
                if item[key] not in known:
                    raise InputError(
                        f"{results}: has the {key} {item[key]!r}, and {truth} does not. "
                        "Give the file that the detector was run on, and keep its numbering."
                    )
            sheets[item["image_id"]][1].append(_box(item, classes))
    boxes = (box for sheet in sheets.values() for box in sheet[0])
    notes = [*about.get("notes", ()), *labels.notes(boxes)]
    origin = about.get("origin", "unmarked")
    return DetectionScores(
        results.name, str(truth), origin, list(sheets.values()), duration_s, iou, notes
    )


def _box(item: Any, classes: dict[Any, tuple[str, bool]]) -> Box:
    left, top, width, height, score = numbers = [*map(float, (*item["bbox"], item.get("score", 1)))]
    if not all(map(math.isfinite, numbers)) or min(width, height) < 0:
        raise ValueError(f"a bbox is {item['bbox']}, with the score {score}")
    snr_db = None if item.get("snr_db") is None else float(item["snr_db"])
    return Box(left, left + width, top, top + height, *classes[item["category_id"]], score, snr_db)


@contextmanager
def _reading(path: Path, expected: str) -> Iterator[Any]:
    try:
        yield json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not {expected}: {cause}.") from error
