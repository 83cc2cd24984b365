"""The networks' size, inference and training speed, on simulated inputs.

python benchmarks/network_speed.py [DEVICE]

On the CPU it counts the CPU time of one thread, which other work on the machine barely changes.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from measuring import finish, noise, report
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from rotorwave.dsp import shift_frequency
from rotorwave.models.deep.classifier import Classifier
from rotorwave.models.deep.devices import choose_device, reusing_memory
from rotorwave.models.deep.loop import Trainer
from rotorwave.models.deep.lstm import FinalStates
from rotorwave.models.deep.torch_network import TorchNetwork
from rotorwave.models.examples import Examples
from rotorwave.models.fusion_cnn import WINDOW_SAMPLES, FusionCnn
from rotorwave.models.md_net import MdNet
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.spectrogram_cnn import SpectrogramCnn

CLASSES = 4
COMPONENTS = 900
EPOCHS = 4
CPU = torch.device("cpu")
ONE_WINDOW = {"sample_rate_hz": 1e6, "segment_ms": WINDOW_SAMPLES / 1e3, "min_steps": 1}


def build(method: NetworkMethod) -> Classifier:
    """With a projection to the paper's 900 inputs, which only MD-Net reads."""
    torch.manual_seed(0)
    shape = method.input_shape(method.extractor.shape)
    directions = np.random.default_rng(0).standard_normal((COMPONENTS, shape[-1]), np.float32)
    ones = np.ones(shape[-1], np.float32)
    fixed = {"front.mean": ones, "front.scale": ones, "front.components": directions / 30}
    return method.build(shape, CLASSES, fixed)


def tones(method: NetworkMethod, count: int, seed: int) -> Examples:
    """Each class is a pulsed tone of its own in noise."""
    targets = np.arange(count) % CLASSES
    samples = noise(count * WINDOW_SAMPLES, seed).reshape(count, -1)
    pulses = np.complex64(0.1) * (np.arange(WINDOW_SAMPLES) % 4096 < 2048)
    for target in range(CLASSES):
        samples[targets == target] += shift_frequency(
            pulses, shift_hz=0.11 * target, sample_rate_hz=1
        )
    return Examples.of(method.extractor(samples), targets)


def inference(method: NetworkMethod, label: str) -> None:
    module, shape = build(method), method.input_shape(method.extractor.shape)
    network = TorchNetwork.of(module, shape, shape)
    deployed, row = network.on_one_core(), tones(method, 1, 0).features.read()
    tensor = torch.tensor(row).reshape(1, *shape)
    calls = [partial(deployed.probabilities, row), partial(module, tensor)]
    with torch.inference_mode():
        times_s = [[seconds(call, CPU) for _ in range(40)] for call in 3 * calls]
        ours_ms, eager_ms = 1e3 * np.median(times_s, axis=1).reshape(3, 2).min(axis=0)
        difference = abs(calls[0]() - calls[1]()[0].numpy()).max()
    report(f"{label}: parameters", network.parameter_count / 1e6, "million")
    report("  one sample, ONNX Runtime", ours_ms, "ms")
    report("  over eager torch", eager_ms / ours_ms, "×", at_least=2)
    report("  largest difference in probability", difference, "", at_most=1e-4)


def plain_epochs(
    method: NetworkMethod, network: Classifier, examples: Examples, device: torch.device
) -> Callable[[], None]:
    """The textbook loop: a DataLoader, augmentation on the host, and the loss read each step."""
    inputs = torch.tensor(examples.features.read())
    inputs = network.front(inputs.reshape(-1, *method.input_shape(inputs.shape[1:])))
    dataset = TensorDataset(inputs, torch.tensor(examples.targets))
    loader = DataLoader(dataset, method.batch_size, shuffle=True)
    optimizer = torch.optim.AdamW(
        network.to(device).parameters(), method.learning_rate, weight_decay=method.weight_decay
    )

    def epoch() -> None:
        for batch, targets in loader:
            logits = network.logits((network.augment or torch.clone)(batch).to(device))
            loss = functional.cross_entropy(
                logits, targets.to(device), label_smoothing=method.label_smoothing
            )
            optimizer.zero_grad()
            loss.backward()
            if method.clip_norm:
                torch.nn.utils.clip_grad_norm_(network.parameters(), method.clip_norm)
            optimizer.step()
            loss.item()

    return epoch


def seconds(job: Callable[[], object], device: torch.device) -> float:
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    started_s = clock()
    job()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return clock() - started_s


def training(method: NetworkMethod, count: int, device: torch.device) -> None:
    examples, unseen = tones(method, count, 1), tones(method, 64, 2)
    shape = method.input_shape(method.extractor.shape)
    ours, plain = build(method), build(method)
    for layer in plain.modules():
        if isinstance(layer, FinalStates):
            # The plain loop has torch's own LSTM.
            layer.training = False
    plain_epoch = plain_epochs(method, plain, examples, device)
    trainer = Trainer(method, ours, shape, examples, examples[np.arange(0)], device)

    def feed() -> None:
        for inputs, _ in trainer.training.shuffled(trainer.steps, trainer.batch_size):
            (ours.augment or torch.clone)(inputs)

    plain_s = ours_s = np.inf
    epoch = partial(trainer.run_epoch, 1, method.learning_rate, lambda _: None)
    for _ in range(EPOCHS):
        plain_s = min(plain_s, seconds(plain_epoch, device))
        with reusing_memory(device):
            ours_s = min(ours_s, seconds(epoch, device))
    with reusing_memory(device):
        feeding_s = min(seconds(feed, device) for _ in range(EPOCHS))
    report(f"{method.name}: training on {device}", count / ours_s, "samples/s")
    least = 3 if device.type == "cuda" else 2 if method.name == "md-net" else -np.inf
    report("  over a plain DataLoader loop", plain_s / ours_s, "×", at_least=least)
    report("  loading and augmentation", 100 * feeding_s / ours_s, "%", at_most=20)
    if device.type == "cuda":
        rows = examples.features[:1024].read()
        classify = partial(TorchNetwork.of(ours, shape, shape).probabilities, rows)
        best_s = min(seconds(classify, device) for _ in range(EPOCHS))
        report("  inference from the host's memory", len(rows) / best_s, "samples/s")
    for name, network in (("ours", ours), ("the plain loop", plain)):
        answers = TorchNetwork.of(network, shape, shape).probabilities(unseen.features)
        report(f"  accuracy, {name}", np.mean(answers.argmax(axis=1) == unseen.targets), "")


if __name__ == "__main__":
    torch.set_num_threads(1)
    inference(MdNet(bins=2048), "md-net, 2,048 bins")
    inference(MdNet(), "md-net, 5,000 bins")
    inference(SpectrogramCnn(sample_rate_hz=60e6, segment_ms=50), "spectrogram-cnn")
    inference(FusionCnn(**ONE_WINDOW), "fusion-cnn")
    chosen = choose_device(sys.argv[1] if len(sys.argv) > 1 else "auto")
    scale = 1 if chosen.type == "cpu" else 8
    training(MdNet(**ONE_WINDOW), 1000 * scale, chosen)
    training(FusionCnn(**ONE_WINDOW), 512 * scale, chosen)
    finish()
