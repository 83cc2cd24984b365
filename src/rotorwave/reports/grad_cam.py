"""Grad-CAM drawn over the spectrogram that the network saw."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from PIL import Image

from rotorwave.core.units import format_duration
from rotorwave.dsp import spectrogram
from rotorwave.dsp.types import Floats
from rotorwave.features.tuning import Tuning
from rotorwave.models.explanation import grad_cam, has_grad_cam, surest_segment
from rotorwave.models.model import Classification, Model
from rotorwave.recordings.recording import Recording
from rotorwave.reports.charts import Axis, Chart, png_url

_WINDOW_BINS = 128
_MAX_OPACITY = 0.55
_ORANGE = np.array([255, 115, 0])
_MAX_SIZE = (320, 160)


def grad_cam_section(
    model: Model | None, recording: Recording, classification: Classification | None
) -> Chart | str | None:
    """For the scan report: the chart, or how to get it, or None for a model without Grad-CAM."""
    if not (model and classification and has_grad_cam(model.method)):
        return None
    if not (find_spec("torch") and find_spec("onnx")):
        return 'To see where the network looked (Grad-CAM), run: pip install ".[deep]"'
    name = classification.likeliest
    target = model.classes.index(name)
    start_s, features = surest_segment(model, recording, classification, target)
    (evidence,) = grad_cam(model.method, model.predictor, features, target)
    where = f"from {format_duration(start_s)}" if start_s else "at the start"
    caption = (
        f"Grad-CAM of the segment {where}, which was named {name} most surely. Orange marks the "
        "evidence for that class. If it lies on noise or on the receiver's spurs, the network has "
        "learned the recording and not the signal."
    )
    return replace(grad_cam_chart(features[0], evidence, model.tuning), caption=caption)


def grad_cam_chart(features: Floats, evidence: Floats, tuning: Tuning) -> Chart:
    """One segment's features in grey, under its map from `grad_cam`."""
    if features.shape[1] == 2:
        power = spectrogram(features[:, 0] + 1j * features[:, 1], _WINDOW_BINS, hop=_WINDOW_BINS)
        picture = np.log(np.hstack(list(power)) + 1e-9)
        x = Axis.linear("Window that the network read", 0.5, len(features) + 0.5, least_step=1)
    else:
        picture, x = features[0], Axis.linear("Time, % of the segment", 0, 100)
    unit, unit_hz = ("MHz", 1e6) if tuning.sample_rate_hz >= 2e6 else ("kHz", 1e3)
    half_band = tuning.sample_rate_hz / 2 / unit_hz
    size = min(picture.shape[1], _MAX_SIZE[0]), min(picture.shape[0], _MAX_SIZE[1])
    picture, evidence = (
        np.asarray(Image.fromarray(part.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))
        for part in (picture, evidence)
    )
    gray = np.interp(picture, np.percentile(picture, [10, 99.9]), [0, 255])[..., None]
    opacity = _MAX_OPACITY * evidence[..., None]
    return Chart(
        "Grad-CAM over the spectrogram that the network saw",
        x,
        Axis.linear(f"Offset, {unit}", -half_band, half_band),
        image=png_url(gray * (1 - opacity) + _ORANGE * opacity),
    )
