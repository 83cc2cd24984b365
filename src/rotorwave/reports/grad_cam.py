"""Grad-CAM drawn over the spectrogram that the network saw."""

from importlib.util import find_spec

import numpy as np
from matplotlib.axes import Axes

from rotorwave.core.units import format_duration
from rotorwave.dsp import spectrogram
from rotorwave.dsp.types import Floats
from rotorwave.features.tuning import Tuning
from rotorwave.models.explanation import grad_cam, has_grad_cam, surest_segment
from rotorwave.models.model import Classification, Model
from rotorwave.recordings.recording import Recording
from rotorwave.reports.page import as_image, new_figure

_WINDOW_BINS = 128
_MAX_OPACITY = 0.55


def grad_cam_section(
    model: Model | None, recording: Recording, classification: Classification | None
) -> dict[str, str | None] | None:
    """A ``caption`` and an ``image`` for the scan report, or None for a model without Grad-CAM."""
    if not (model and classification and has_grad_cam(model.method)):
        return None
    if not (find_spec("torch") and find_spec("onnx")):
        advice = 'To see where the network looked (Grad-CAM), run: pip install ".[deep]"'
        return {"caption": advice, "image": None}
    name = classification.likeliest
    target = model.classes.index(name)
    start_s, features = surest_segment(model, recording, classification, target)
    (evidence,) = grad_cam(model.method, model.predictor, features, target)
    with new_figure(3.2) as figure:
        draw_grad_cam(figure.add_subplot(), features[0], evidence, model.tuning)
        image = as_image(figure)
    where = f"from {format_duration(start_s)}" if start_s else "at the start"
    caption = (
        f"Grad-CAM of the segment {where}, which was named {name} most surely. Orange marks the "
        "evidence for that class. If it lies on noise or on the receiver's spurs, the network has "
        "learned the recording and not the signal."
    )
    return {"caption": caption, "image": image}


def draw_grad_cam(axes: Axes, features: Floats, evidence: Floats, tuning: Tuning) -> None:
    """One segment's features in grey, under its map from `grad_cam`."""
    if features.shape[1] == 2:
        power = spectrogram(features[:, 0] + 1j * features[:, 1], _WINDOW_BINS, hop=_WINDOW_BINS)
        picture, width = np.log(np.hstack(list(power)) + 1e-9), len(features)
        axes.vlines(range(1, width), 0, 1, "white", lw=1, transform=axes.get_xaxis_transform())
        axes.set_xticks(np.arange(width) + 0.5, map(str, range(1, width + 1)))
        axes.set_xlabel("Window that the network read")
    else:
        picture, width = features[0], 100
        axes.set_xlabel("Time, % of the segment")
    unit, unit_hz = ("MHz", 1e6) if tuning.sample_rate_hz >= 2e6 else ("kHz", 1e3)
    half_band = tuning.sample_rate_hz / 2 / unit_hz
    placement = {"extent": (0, width, -half_band, half_band), "origin": "lower", "aspect": "auto"}
    low, high = np.percentile(picture, [10, 99.9])
    axes.imshow(picture, cmap="gray", vmin=low, vmax=high, **placement)  # type: ignore[arg-type]
    overlay = np.stack(np.broadcast_arrays(1.0, 0.45, 0.0, _MAX_OPACITY * evidence), axis=-1)
    axes.imshow(overlay, interpolation="bilinear", **placement)  # type: ignore[arg-type]
    axes.set_ylabel(f"Offset, {unit}")
