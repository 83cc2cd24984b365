"""The one training loop."""

import math
from collections.abc import Callable, Iterable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rotorwave.core.cache import cache_path, digest
from rotorwave.core.errors import InputError, warn
from rotorwave.core.progress import Advance, progress
from rotorwave.models.deep import schedule
from rotorwave.models.deep.batches import Batches
from rotorwave.models.deep.checkpoints import FitState
from rotorwave.models.deep.classifier import Classifier
from rotorwave.models.deep.devices import (
    choose_device,
    inference_batch_bytes,
    memory_budget_bytes,
    reusing_memory,
    threads_for,
)
from rotorwave.models.deep.optimizer import DirectAdamW
from rotorwave.models.deep.torch_network import TorchNetwork, count_flops
from rotorwave.models.examples import Examples
from rotorwave.models.method import Run
from rotorwave.models.network_design import NetworkDesign, Shape
from rotorwave.models.network_predictor import Network, Weights
from rotorwave.models.predictors import Epoch, best_epoch

# Reading the loss waits for a GPU, so it is looked at only this often.
_STEPS_BETWEEN_CHECKS = 50


def train_network(method: NetworkDesign, examples: Examples, run: Run) -> TorchNetwork:
    """Fit a network, resuming where the same fit was interrupted, and keep its best weights."""
    device = choose_device(run.device)
    training, validation = examples.split(method.validation_share, run.seed)
    if method.validation_share and not len(validation):
        warn(
            "Too few groups of recordings to hold any out for validation, so the last epoch's "
            "weights are kept. Three groups in each class are enough."
        )
    shape = method.input_shape(examples.features.shape[1:])
    # The caller's random numbers are none of our business, and ours none of theirs.
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.cuda.device(device) if device.type == "cuda" else nullcontext(),
        torch.enable_grad(),
        reusing_memory(device),
    ):
        torch.manual_seed(run.seed)
        network = _starting_network(method, training, shape, run)
        flops = count_flops(network.eval(), shape)
        key = (method, examples.fingerprint(), run.seed, _start_fingerprint(run), device.type)
        trainer = Trainer(method, network, shape, training, validation, device)
        state = FitState(cache_path("checkpoints", key), network, trainer.optimizer)
        if state.restore():
            warn(f"Resuming an interrupted fit of {method.name} after epoch {len(state.history)}.")
        with threads_for(flops * trainer.batch_size):
            _run_epochs(trainer, state, run.seed)
    network.load_state_dict(state.best, strict=False)
    state.discard()
    return TorchNetwork.of(network, shape, examples.features.shape[1:], state.history)


class Trainer:
    """One network with its data and optimiser, an epoch at a time."""

    def __init__(
        self,
        method: NetworkDesign,
        network: Classifier,
        shape: Shape,
        training: Examples,
        validation: Examples,
        device: torch.device,
    ) -> None:
        self.method, self.network = method, network
        # Convolutions are fastest with channels last, on CPUs and on tensor cores alike.
        layout = torch.channels_last if network.built_in else torch.preserve_format
        network.to(device, memory_format=layout)  # type: ignore[call-overload]
        budget_bytes = memory_budget_bytes(device)
        self.training, self.validation = (
            Batches(part, shape, network.front, device, int(share * budget_bytes))
            for part, share in ((training, 0.8), (validation, 0.2))
        )
        self.steps, self.batch_size = self.training.plan(method.batch_size, method.min_steps)
        counts = torch.bincount(self.training.targets, minlength=training.class_count)
        self._class_weights = (
            counts.sum() / (len(counts) * counts) if method.class_weights else None
        )
        half = method.mixed_precision and device.type == "cuda"
        wide_range = not half or torch.cuda.is_bf16_supported(including_emulation=False)
        dtype = torch.bfloat16 if wide_range else torch.float16
        self._autocast = torch.autocast("cuda", dtype) if half else nullcontext()
        self._scaler = torch.amp.GradScaler(device.type, enabled=not wide_range)
        # Without weight decay this is Adam.
        self.optimizer = DirectAdamW(
            network.parameters(),
            weight_decay=method.weight_decay,
            fused=not any(parameter.is_complex() for parameter in network.parameters()),
        )
        self._device = device

    def run_epoch(self, number: int, learning_rate: float, advance: Advance) -> Epoch:
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.network.train()
        batches = self.training.shuffled(self.steps, self.batch_size)
        loss, accuracy = self._scores(self._learn, batches, number, advance)
        validation: tuple[float | None, float | None] = (None, None)
        if len(self.validation):
            self.network.eval()
            size = max(1, inference_batch_bytes(self._device) // self.validation.example_bytes)
            with torch.no_grad():
                batches = self.validation.in_order(size)
                validation = self._scores(self._assess, batches, number, lambda _: None)
        return Epoch(
            epoch=number,
            learning_rate=learning_rate,
            loss=loss,
            accuracy=accuracy,
            validation_loss=validation[0],
            validation_accuracy=validation[1],
        )

    def _scores(
        self,
        step: Callable[[Tensor, Tensor], Tensor],
        batches: Iterable[tuple[Tensor, Tensor]],
        epoch: int,
        advance: Advance,
    ) -> tuple[float, float]:
        """Mean loss and accuracy. ``step`` gives a batch's summed loss and its right answers."""
        totals, seen = torch.zeros(2, device=self._device), 0
        for count, (inputs, targets) in enumerate(batches, 1):
            totals += step(inputs, targets)
            seen += len(targets)
            if count % _STEPS_BETWEEN_CHECKS == 0:
                self._require_finite(totals[0].item(), epoch)
            advance(1)
        loss, right = totals.tolist()
        self._require_finite(loss, epoch)
        return loss / seen, right / seen

    def _assess(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return torch.stack(self._loss_and_hits(inputs, targets))

    def _learn(self, inputs: Tensor, targets: Tensor) -> Tensor:
        parameters = self.optimizer.param_groups[0]["params"]
        for parameter in parameters:
            parameter.grad = None
        augment = self.network.augment
        loss, hits = self._loss_and_hits(augment(inputs) if augment else inputs, targets)
        self._scaler.scale(loss / len(targets)).backward()  # type: ignore[no-untyped-call]
        if self.method.clip_norm:
            self._scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(parameters, self.method.clip_norm)
        if self.network.built_in and not self._scaler.is_enabled():
            self.optimizer.update()
        else:
            self._scaler.step(self.optimizer)
            self._scaler.update()
        return torch.stack([loss.detach(), hits])

    def _loss_and_hits(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        with self._autocast:
            logits = self.network.logits(inputs)
        losses = functional.cross_entropy(
            logits.float(), targets, reduction="none", label_smoothing=self.method.label_smoothing
        )
        if self._class_weights is not None:
            losses = losses * self._class_weights[targets]
        return losses.sum(), (logits.argmax(dim=1) == targets).sum(dtype=losses.dtype)

    def _require_finite(self, loss: float, epoch: int) -> None:
        if not math.isfinite(loss):
            raise InputError(
                f"Training {self.method.name} stopped in epoch {epoch}: the loss became {loss}, "
                f"which means that the steps are too large. Give a --set learning_rate below "
                f"{self.method.learning_rate:g}."
            )


def _run_epochs(trainer: Trainer, state: FitState, seed: int) -> None:
    method, history = trainer.method, state.history
    with progress(f"Training {method.name}", method.epochs * trainer.steps) as advance:
        advance(len(history) * trainer.steps)
        while not schedule.finished(method, history):
            number = len(history) + 1
            # A seed for each epoch makes a resumed fit equal to one that never stopped.
            torch.manual_seed(int(np.random.SeedSequence([seed, number]).generate_state(1)[0]))
            history.append(
                trainer.run_epoch(number, schedule.learning_rate(method, history), advance)
            )
            if best_epoch(history) == number:
                state.keep_as_best()
            state.save()


def _starting_network(
    method: NetworkDesign, training: Examples, shape: Shape, run: Run
) -> Classifier:
    if not isinstance(run.start, Network):
        return method.build(shape, training.class_count, method.prepare(training.features))
    try:
        return _continued(method, run.start.weights(), shape, training.class_count, run)
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"The saved {method.name} does not fit these settings, which change its layers. "
            "Leave them as they were, or train without --from."
        ) from error


def _continued(
    method: NetworkDesign, weights: Weights, shape: Shape, class_count: int, run: Run
) -> Classifier:
    network = method.build(shape, class_count, weights)
    # New classes start afresh, and those that the network knows keep what it learned of them.
    for name, value in network.output.state_dict(prefix="output.").items():
        rows = value.numpy().copy()
        rows[list(run.known_classes)] = weights[name][list(run.known_classes.values())]
        weights[name] = rows
    network.load_weights(weights)
    network.eval()(torch.zeros(1, *shape))
    return network


def _start_fingerprint(run: Run) -> str | None:
    if not isinstance(run.start, Network):
        return None
    return digest(run.start.weights()["output.weight"].tobytes(), run.known_classes)
