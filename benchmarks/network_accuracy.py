"""Models side by side on one grouped split: two thirds of the groups train, a third tests.

python benchmarks/network_accuracy.py {DATA,simulated} MODEL[,key=value...]...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import parse_model, use_cache

import rotorwave
from rotorwave.api.train import configure
from rotorwave.datasets.splits import grouped_folds
from rotorwave.models.extraction import extract_features
from rotorwave.simulation import write_dataset


def score(catalog: rotorwave.Catalog, specification: str) -> None:
    name, settings = parse_model(specification)
    (method,) = configure([name], None, settings)
    data = extract_features(catalog, method)
    labels = [entry.label for entry in data.catalog]
    held_out = grouped_folds(catalog.name, labels, data.groups, folds=3, seed=0) == 0
    started_s = time.process_time()
    predictor = data.fit(data.segments_of(~held_out))
    fit_s = time.process_time() - started_s

    test = data.segments_of(held_out)
    probabilities = predictor.probabilities(data.features[test])
    right = probabilities.argmax(axis=1) == data.segment_targets[test]
    recordings, votes = data.vote(test, probabilities)
    named = np.count_nonzero(votes.argmax(axis=1) == data.targets[recordings])
    print(
        f"{specification:<36} recordings {named / len(recordings):.2f} ({named}/{len(recordings)})"
        f"  segments {right.mean():.2f}  without pauses {right[~data.silent[test]].mean():.2f}"
        f"  epochs {len(predictor.history):>3}  fit {fit_s:.0f} CPU-s",
        flush=True,
    )


if __name__ == "__main__":
    source, *specifications = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        use_cache(Path(scratch, "cache"))
        if source == "simulated":
            write_dataset(source := Path(scratch, "data"), runs=6)
        catalog = rotorwave.open_dataset(source)
        print(f"{len(catalog)} recordings in {len(catalog.classes)} classes, {catalog.origin} data")
        for specification in specifications:
            score(catalog, specification)
