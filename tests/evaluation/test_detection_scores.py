import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from signals import CENTER_HZ, RATE_HZ, noise, tone

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.recordings.metadata import Annotation


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return rotorwave.simulate(
        "dataset",
        tmp_path_factory.mktemp("scenes") / "data",
        classes=["background", "dji-mini-3"],
        interference=["bluetooth"],
        duration_s=0.04,
    )


@pytest.fixture(scope="module")
def coco(scenes):
    rotorwave.convert(scenes, folder := scenes.parent / "coco", to="coco", segment_ms=8)
    return folder


def annotated(*boxes, samples=None):
    """One second, with boxes given as start_s, stop_s, offsets in kHz, label and comment."""
    samples = 0.01 * noise(250_000) if samples is None else samples
    recording = rotorwave.open(samples, sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ)
    annotations = tuple(
        Annotation(
            round(start_s * RATE_HZ),
            round((stop_s - start_s) * RATE_HZ),
            *(None if x is None else CENTER_HZ + 1e3 * x for x in (low, high)),
            *words,
        )
        for start_s, stop_s, low, high, *words in boxes
    )
    return {"site": [replace(recording, read_annotations=lambda: annotations)]}


def by_pycocotools(truth, results, iou, *, categories=None):
    truth = COCO(truth)
    scorer = COCOeval(truth, truth.loadRes(results), "bbox")
    scorer.params.iouThrs, scorer.params.maxDets = np.array([iou]), [10_000]
    scorer.params.areaRng = scorer.params.areaRng[:1]
    if categories:
        scorer.params.catIds, scorer.params.useCats = categories, 0
    scorer.evaluate()
    scorer.accumulate()
    hits = np.hstack([x["dtMatches"][0] > 0 for x in scorer.evalImgs if x])
    curves, recalls = scorer.eval["precision"][0, :, :, 0, 0], scorer.eval["recall"][0, :, 0, 0]
    return curves.mean(axis=0), recalls, hits.mean()


@pytest.mark.parametrize("iou", [0.1, 0.5, 0.75])
def test_scores_agree_with_pycocotools(iou, tmp_path):
    rng = np.random.default_rng(0)
    names = ["frsky", "my drone", "wifi"]
    # Crowded, so that boxes compete, and with equal scores.
    truth = [
        {
            "id": number,
            "image_id": int(rng.integers(1, 6)),
            "category_id": int(rng.integers(1, 4)),
            "bbox": [*rng.uniform(0, 100, 2), *rng.uniform(10, 40, 2)],
            "area": 1,
            "iscrowd": 0,
        }
        for number in range(1, 300)
    ]
    found = [
        {
            "image_id": box["image_id"] + (rng.random() < 0.1),
            "category_id": box["category_id"] if rng.random() < 0.8 else 1,
            "bbox": abs(box["bbox"] + rng.normal(0, 2.5, 4)).tolist(),
            "score": round(rng.random(), 2),
        }
        for box in rng.choice(truth, 400)
    ]
    # pycocotools takes equal scores of several classes in the order of the classes.
    found.sort(key=lambda box: box["category_id"])
    files = tmp_path / "truth.json", tmp_path / "found.json"
    whole = {
        "info": {},
        "images": [{"id": number} for number in range(7, 0, -1)],
        "annotations": truth,
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
    }
    for path, content in zip(files, (whole, found), strict=True):
        path.write_text(json.dumps(content))
    scores = rotorwave.evaluate(files[0], detection=True, boxes=files[1], iou=iou)

    averages, recalls, _ = by_pycocotools(files[0], found, iou)
    for name, average, recall in zip(names, averages, recalls, strict=True):
        assert 0.02 < scores.by_link.get(name, "average_precision") == pytest.approx(average)
        assert 1 > scores.by_link.get(name, "recall") == pytest.approx(recall)
    (average,), (recall,), precision = by_pycocotools(files[0], found, iou, categories=[1, 2])
    ours = scores.average_precision, scores.recall, scores.precision
    assert ours == pytest.approx((average, recall, precision))
    assert "no link, and count as drones: my drone." in scores.notes[0]


def test_a_table_of_boxes_is_scored_by_link_and_snr(tmp_path):
    data = annotated(
        (0.1, 0.2, 0, 10, "FrSky", "SNR 12.5 dB"),
        (0.3, 0.4, 0, 10, "frsky", "SNR 3 dB"),
        (0.5, 0.6, 0, 10, "Wi-Fi"),
        (0.7, 0.8, None, None, "expresslrs"),
    )
    rows = [
        ("0,1", "0,2", "frsky"),  # Right.
        ("0,1", "0,19", "frsky"),  # The same burst again.
        ("0,3", "0,31", "frsky"),  # Too short, but no false alarm.
        ("0,5", "0,6", "frsky"),  # A false alarm.
        ("0,7", "0,8", "frsky"),  # A drone, by the wrong name.
    ]
    lines = [f"site[0];{a};{b};{CENTER_HZ};{CENTER_HZ + 10e3};{name}" for a, b, name in rows]
    (table := tmp_path / "boxes.csv").write_text(
        "\n".join(["Path;Start s;stop_s;low_hz;high_hz;Link", *lines])
    )
    scores = rotorwave.evaluate_detection(data, boxes=table)
    assert (scores.precision, scores.recall) == (2 / 5, 2 / 3)
    assert (scores.false_alarms, scores.false_alarms_per_hour) == (1, 3600)
    assert list(scores.by_link.cells) == ["expresslrs", "frsky", "wifi"]
    assert [scores.by_link.get("frsky", x) for x in ("precision", "recall")] == [1 / 5, 1 / 2]
    assert [scores.by_link.get("expresslrs", x) for x in ("recall", "found_as_a_drone")] == [0, 1]
    assert [scores.by_snr.get(x, "recall") for x in ("[0, 5)", "[10, 15)")] == [0, 1]
    assert rotorwave.evaluate_detection(data, boxes=table, not_drones="frsky").precision is None

    table.write_text("path,start_s,stop_s,low_hz,high_hz\nother.cf32,0,1,0,1")
    with pytest.raises(InputError, match=r"other.cf32. The dataset's paths are like site\[0\]"):
        rotorwave.evaluate_detection(data, boxes=table)
    table.write_text("path,start_s,stop_s,low_hz,high_hz\nsite[0],0,1 s,0,1")
    with pytest.raises(InputError, match="line 2: stop_s is '1 s'"):
        rotorwave.evaluate_detection(data, boxes=table)


def test_the_command_scores_our_detector(run, scenes, tmp_path):
    flags = ["--detection", "--json", "--report", tmp_path / "page.html", "--out", tmp_path]
    (scores,) = run("evaluate", scenes, *flags).objects
    assert min(scores["precision"], scores["recall"]) > 0.6
    assert scores["duration_s"] == pytest.approx(0.24)
    assert scores["tables"]["by_link"]["bluetooth"]["found_as_a_drone"] is None
    assert "ocusync-video" in (tmp_path / "page.html").read_text()
    assert "ocusync-video" in (tmp_path / "tables/by_link.tex").read_text()
    assert "--model is for models" in run("evaluate", scenes, "--detection", "--model", "mlp").err
    assert "only for --detection" in run("evaluate", scenes, "--iou", 0.3).err


def test_a_scans_own_annotations_label_images_and_are_never_passed_off_as_truth(scenes, tmp_path):
    shutil.copytree(scenes / "dji-mini-3", data := tmp_path / "data")
    meta = sorted(data.glob("*.sigmf-meta"))[0]
    before = rotorwave.evaluate_detection(meta)
    detections = rotorwave.scan(meta, annotate=True).detections
    assert rotorwave.evaluate_detection(meta).by_link == before.by_link

    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": []}))
    with pytest.raises(InputError, match="has no annotations"):
        rotorwave.evaluate_detection(meta)
    with pytest.raises(InputError, match="scan --annotate"):
        rotorwave.convert(meta, tmp_path / "coco", to="coco")
    rotorwave.scan(meta, annotate=True)
    assert "model-labelled" in rotorwave.evaluate_detection(meta).notes[0]
    with pytest.warns(RotorwaveWarning, match="all are in train"):
        done = rotorwave.convert(meta, tmp_path / "coco", to="coco", segment_ms=40)
    assert done.parts[0].boxes == len(detections)
    assert "model-labelled" in done.notes[0]


def test_a_coco_box_lies_on_its_burst(tmp_path):
    samples = 0.01 * noise(250_000)
    samples[100_000:150_000] += 0.1 * tone(50_000, 50e3 / RATE_HZ)
    data = annotated((0.4, 0.6, 48, 52, "frsky"), samples=samples)
    with pytest.warns(RotorwaveWarning):
        rotorwave.convert(data, tmp_path, to="coco", segment_ms=500)
    coco = COCO(tmp_path / "train.json")
    assert len(coco.anns) == len(coco.imgs) == 2
    for box in coco.anns.values():
        image = coco.imgs[box["image_id"]]
        pixels = np.array(Image.open(tmp_path / image["file_name"]))
        assert pixels.shape == (image["height"], image["width"])
        rows, columns = np.nonzero(pixels > 240)
        left, top, width, height = box["bbox"]
        assert (columns.min(), columns.max() + 1) == pytest.approx((left, left + width), abs=1.5)
        assert rows.mean() + 0.5 == pytest.approx(top + height / 2, abs=0.5)


def test_the_parts_share_no_group_and_score_perfectly_against_themselves(run, scenes, coco, capsys):
    parts = [COCO(coco / f"{part}.json") for part in ("train", "val", "test")]
    groups = [{image["group"] for image in part.imgs.values()} for part in parts]
    assert sum(map(len, groups)) == len(set().union(*groups)) == 6
    capsys.readouterr()
    assert parts[0].cats == parts[2].cats
    (coco / "found.json").write_text(json.dumps(list(parts[2].anns.values())))
    flags = ["--detection", "--boxes", coco / "found.json", "--json"]
    (scores,) = run("evaluate", coco / "test.json", *flags).objects
    assert (scores["precision"], scores["recall"], scores["origin"]) == (1, 1, "simulated")
    assert scores["duration_s"] == pytest.approx(0.08)
    assert "keep its numbering" in run("evaluate", coco / "val.json", *flags).err
    assert "already exists" in run("convert", scenes, coco, "--to", "coco").err
