"""The networks against their papers, and against their ONNX form."""

import numpy as np
import pytest
import scipy.signal
import torch
from signals import modulated, noise
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from rotorwave import InputError
from rotorwave.evaluation.protocols.fusion import FUSION
from rotorwave.features.rows import Rows
from rotorwave.models.deep.augmentation import delay_and_turn, roll_time
from rotorwave.models.deep.fusion_cnn import ComplexSpectrogram
from rotorwave.models.deep.lstm import FinalStates
from rotorwave.models.deep.md_net import Projection
from rotorwave.models.deep.torch_network import TorchNetwork, as_torch
from rotorwave.models.explanation import grad_cam
from rotorwave.models.fusion_cnn import FusionCnn
from rotorwave.models.md_net import MdNet
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.projection import fit_projection
from rotorwave.models.registry import METHODS
from rotorwave.models.spectrogram_cnn import SpectrogramCnn

NETWORKS = [name for name, kind in METHODS.items() if issubclass(kind, NetworkMethod)]
IDENTITY_900 = {"front.mean": np.zeros(900, "f"), "front.scale": np.ones(900, "f")}


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_md_net_has_the_papers_size_and_loses_a_branch_on_request():
    network = TorchNetwork.of(MdNet().build((900,), 4, IDENTITY_900), (900,), (900,))
    assert network.parameter_count == pytest.approx(321_400, rel=0.01)
    assert network.flops == pytest.approx(4.35e6, rel=0.1)
    assert network.representation(np.zeros((1, 900), "f")).shape == (1, 64 + 32)
    alone = MdNet(lstm=False).build((900,), 4, IDENTITY_900)
    assert not any(isinstance(layer, torch.nn.LSTM) for layer in alone.modules())


@pytest.mark.parametrize("method", [FusionCnn(), FUSION.method], ids=["default", "reproduce"])
def test_the_fusion_cnn_has_the_papers_size_and_shapes(method):
    network = method.build((2, 16_384), 7, {})
    both, inputs = network.encoder[0], torch.zeros(3, 2, 16_384)
    assert parameters(network) == pytest.approx(3_845_671, rel=0.01)
    assert parameters(both.iq) == pytest.approx(1_250_432, rel=0.02)
    assert parameters(both.spectrogram) == pytest.approx(2_546_176, rel=0.02)
    assert parameters(network) - parameters(both) == pytest.approx(49_063, rel=0.02)
    assert both.iq[1](both.iq[0](inputs)).squeeze(2).shape == (3, 256, 64)
    assert (picture := both.spectrogram[0](inputs)).shape == (3, 2, 128, 128)
    assert both.spectrogram[1](picture).shape == (3, 256, 4, 4)
    assert both(inputs).shape == (3, 512)
    layers = [x for x in both.spectrogram.modules() if getattr(x, "kernel_size", 0) == (3, 3)]
    assert [x.stride[0] for x in layers] == [2] * 5 + [1] * 3 * (method is not FUSION.method)


@pytest.mark.parametrize("branch", ["iq", "spectrogram"])
def test_either_fusion_branch_runs_alone(branch):
    network = FusionCnn.configure({"branches": branch}).build((2, 16_384), 7, {})
    assert [name for name, _ in network.encoder[0].named_children()] == [branch]
    assert network(torch.zeros(2, 2, 16_384))[0].shape == (2, 7)


@pytest.mark.parametrize("bins", [256, 512, 1024])
def test_the_spectrogram_cnn_has_the_papers_input_and_embedding(bins):
    method = SpectrogramCnn.configure({"bins": bins, "segment_ms": 50, "sample_rate_hz": "2M"})
    pictures = method.extractor(noise(100_000)[None])
    assert pictures.shape == (1, 1, bins, 128)
    assert (pictures.mean(), pictures.std()) == pytest.approx((0, 1), abs=1e-4)
    network = method.build(pictures.shape[1:], 7, {})
    assert parameters(network) == pytest.approx(98_000, rel=0.01)
    assert network(torch.tensor(pictures))[1].shape == (1, 128)


@pytest.mark.parametrize(("batch", "width", "gain"), [(10, 18, 1), (2, 1, 1), (13, 7, 20)])
def test_the_compiled_lstm_has_torchs_states_and_gradients(batch, width, gain):
    torch.manual_seed(0)
    layer, inputs = FinalStates(width), gain * torch.randn(batch, 50, width)
    weights, results = torch.randn(batch, 128), []
    for compiled in (True, False):
        layer.training = compiled
        states = layer(inputs)
        results.append([states, *torch.autograd.grad(states, list(layer.parameters()), weights)])
    assert "CompiledLstm" in results[0][0].grad_fn.name()
    torch.testing.assert_close(*results, atol=2e-5 * gain, rtol=1e-4)


def test_the_complex_spectrogram_is_scipys():
    samples = noise(16_384) + 1
    expected = scipy.signal.spectrogram(
        samples, nperseg=128, noverlap=0, mode="complex", return_onesided=False
    )[2]
    iq = torch.tensor(np.stack([samples.real, samples.imag]))
    real, imaginary = ComplexSpectrogram()(iq[None])[0].numpy()
    np.testing.assert_allclose(real + 1j * imaginary, expected, atol=1e-4)


@pytest.mark.parametrize("rows", [30, 300])
def test_the_projection_is_scikit_learns_scaler_and_pca(rows):
    rng = np.random.default_rng(0)
    features = (rng.standard_normal((rows, 60)) @ rng.standard_normal((60, 60)) + 5).astype("f")
    scores = Projection(fit_projection(Rows.of(features), kept_variance=0.98))(
        torch.tensor(features)
    )
    expected = PCA(0.98).fit_transform(StandardScaler().fit_transform(features))
    np.testing.assert_allclose(abs(scores.numpy()), abs(expected) / expected.std(), atol=5e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_runtime_agrees_with_torch(trained, name):
    model = trained(name)
    mixtures = [modulated("fsk", seed=s) + modulated("ofdm", seed=s) for s in range(2)]
    features = model.method.extractor(np.reshape(mixtures, (8, -1)))
    inputs = torch.tensor(features).reshape(-1, *model.predictor.input_shape)
    with torch.no_grad():
        probabilities, embeddings = as_torch(model.method, model.predictor)(inputs)
    np.testing.assert_allclose(model.predictor.probabilities(features), probabilities, atol=1e-5)
    np.testing.assert_allclose(model.predictor.representation(features), embeddings, atol=1e-3)


def test_batch_augmentations_only_move_and_turn_each_example():
    torch.manual_seed(0)
    ramp = torch.arange(100.0).expand(6, 2, 100)
    rolled = roll_time(ramp)
    assert torch.equal(rolled, (ramp + rolled[..., :1]) % 100)
    assert len(rolled[:, 0, 0].unique()) > 3
    magnitudes = delay_and_turn(ramp).norm(dim=1).sort().values
    torch.testing.assert_close(magnitudes, ramp.norm(dim=1))


def test_grad_cam_lands_on_the_signal(trained):
    model = trained("spectrogram-cnn")
    steps = np.arange(10_000)
    # In the first half only, and in the upper half of the band.
    burst = modulated("fsk", seed=50, length=10_000, snr_db=60) * np.exp(0.5j * np.pi * steps)
    samples = (burst * (steps < 5000) + 0.018 * noise(10_000)).astype(np.complex64)
    features = model.method.extractor(samples[None])
    (evidence,) = grad_cam(model.method, model.predictor, features, model.classes.index("fsk"))
    frequency, time = np.unravel_index(evidence.argmax(), evidence.shape) / np.array(evidence.shape)
    assert evidence.max() == 1
    assert 0.6 < frequency < 0.85
    assert time < 0.5


def test_grad_cam_needs_a_spectrogram(trained):
    model = trained("md-net")
    with pytest.raises(InputError, match="no Grad-CAM"):
        grad_cam(model.method, model.predictor, np.zeros((1, 5000), "f"), 0)
