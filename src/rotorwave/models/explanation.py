"""Grad-CAM for the networks that look at a spectrogram."""

import numpy as np

from rotorwave.core.errors import InputError, import_extra
from rotorwave.dsp.types import Floats, Indices
from rotorwave.features.rows import Rows
from rotorwave.models.fusion_cnn import FusionCnn, IqNetwork
from rotorwave.models.method import Method
from rotorwave.models.model import Classification, Model
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.network_predictor import Network
from rotorwave.models.predictors import Predictor
from rotorwave.models.spectrogram_cnn import SpectrogramCnn
from rotorwave.recordings.formats import open_array
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import ReadSettings


def has_grad_cam(method: Method) -> bool:
    if isinstance(method, FusionCnn):
        return method.branches != "iq"
    return isinstance(method, SpectrogramCnn | IqNetwork)


def grad_cam(
    method: Method, predictor: Predictor, features: Floats | Rows, targets: int | Indices
) -> Floats:
    """Each segment's evidence for its target class, from 0 to 1.

    The shape is (segments, frequency, time), lowest frequency first, over the model's whole band.
    A segment's windows lie end to end in time.
    """
    if not (
        has_grad_cam(method)
        and isinstance(method, NetworkMethod)
        and isinstance(predictor, Network)
    ):
        raise InputError(
            f"This {method.name} looks at no spectrogram, so it has no Grad-CAM. "
            "Use spectrogram-cnn, fusion-cnn with its spectrogram branch, or vgg11."
        )
    import_extra("torch", extra="deep", needed_for="Grad-CAM")
    from rotorwave.models.deep.grad_cam import class_activation
    from rotorwave.models.deep.torch_network import as_torch

    module, pictures = as_torch(method, predictor), []
    remaining = np.broadcast_to(targets, len(features))
    for batch in Rows.of(features).batches():
        inputs = batch.reshape(-1, *predictor.input_shape)
        own, remaining = np.split(remaining, [len(batch)])
        maps = class_activation(module, inputs, np.repeat(own, len(inputs) // len(batch)))
        pictures += [np.hstack(list(windows)) for windows in np.split(maps, len(batch))]
    stacked = np.stack(pictures)
    return stacked / np.maximum(stacked.max(axis=(1, 2), keepdims=True), np.float32(1e-30))


def surest_segment(
    model: Model, recording: Recording, classification: Classification, target: int
) -> tuple[float, Floats]:
    """The start and the features, (1, ...), of the voting segment that was surest of a class."""
    row = (classification.segment_probabilities[:, target] + classification.segment_votes).argmax()
    start_s, stop_s = classification.segment_start_s[row], classification.segment_stop_s[row]
    start, stop = (round(time_s * recording.sample_rate_hz) for time_s in (start_s, stop_s))
    (span,) = (span for span in recording.spans if span.start <= start < span.stop)
    settings = ReadSettings(
        sample_rate_hz=recording.sample_rate_hz, center_frequency_hz=span.center_frequency_hz
    )
    # One more sample, since the segment's edges were rounded to the recording's rate.
    piece = open_array(recording[start : min(stop + 1, span.stop)], settings, name=recording.name)
    return float(start_s), model.inputs(*next(model.segmenter.stream(piece)))[:1]
