"""What each part of `signature` is worth on the yardstick's development seed, by segment.

python benchmarks/signature_ablation.py FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from signature_yardstick import FITS, open_yardstick

from rotorwave.models.extraction import extract_features
from rotorwave.models.signature import OPTIONAL_GROUPS, Signature

VARIANTS = [
    *({}, {"copies": 0}, {"linear_share": 0}, {"linear_share": 1}, {"channel": "on"}),
    *({"without": group} for group in OPTIONAL_GROUPS),
]

if __name__ == "__main__":
    catalog = open_yardstick(Path(sys.argv[1]), 1)
    # The other two tasks are at their ceiling.
    for learns_from, tasks in FITS[1:]:
        ((task, tested_on),) = tasks.items()
        training, test = (
            extract_features(replace(catalog, entries=list(filter(part, catalog))), Signature())
            for part in (learns_from, tested_on)
        )
        for variant in VARIANTS:
            method = training.method.updated({"channel": "off", **variant})
            predictor = training.fit(np.arange(len(training.features)), method=method)
            answers = predictor.probabilities(test.features)
            accuracy = np.mean(answers.argmax(axis=1) == test.segment_targets)
            loss = -np.log(answers[np.arange(len(answers)), test.segment_targets] + 1e-6).mean()
            print(f"{task:<20} {variant!s:<28} {accuracy:.3f}  log loss {loss:.3f}", flush=True)
