"""Reading a calibration of format version 1, which knew a model by all but its weights."""

import json
from collections.abc import Mapping
from typing import Any

from rotorwave.core.cache import digest

MODEL_PREFIX = "without weights:"
_PARTS = ("model", "settings", "classes", "not_drones", "tuning", "provenance", "history")
# The keys of settings and provenance that went into its digest. Later ones must stay out.
_KEYS = """
augment augment_noise batch_size bins branches center_frequencies_hz channel class_weights
clip_norm clipped_segments content_marks copies dataset depth dropout epochs fine_tuned_from
interference label_smoothing labelling learning_rate linear_share lstm mask_bins mask_frames
mask_search masking max_clip_ratio min_steps mixed_precision n_fft noise origin patience
pauses pca_variance recordings rotorwave_version sample_rate_hz schedule seed segment_ms
segments shrinkage taper trees unknowns validation_share weight_decay width windows without
"""


def migrate(content: dict[str, Any]) -> None:
    """Make a file's content that of version 2."""
    if content["model"] is not None:
        content["model"] = MODEL_PREFIX + content["model"]
    for site in content["sites"]:
        for emitter in site["standing"]:
            emitter["suspect"] = None


def model_mark(summary: Mapping[str, Any]) -> str:
    """What a migrated calibration holds for the model whose `to_json` this is."""
    parts = {name: summary[name] for name in _PARTS}
    for name in ("settings", "provenance"):
        parts[name] = {key: value for key, value in parts[name].items() if key in _KEYS.split()}
    return MODEL_PREFIX + digest(json.dumps(parts, sort_keys=True, default=str))
