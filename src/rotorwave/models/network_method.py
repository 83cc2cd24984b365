"""What the networks have in common. Torch is imported only when one is built or trained."""

from dataclasses import dataclass

from rotorwave.core.errors import import_extra
from rotorwave.models.examples import Examples
from rotorwave.models.method import Run
from rotorwave.models.network_design import NetworkDesign
from rotorwave.models.network_predictor import Network
from rotorwave.models.openmp import spin_briefly


@dataclass(frozen=True)
class NetworkMethod(NetworkDesign):
    def check(self, run: Run) -> None:
        spin_briefly()
        for package in ("torch", "onnx"):
            import_extra(package, extra="deep", needed_for=f"Training {self.name}")
        from rotorwave.models.deep.devices import choose_device

        choose_device(run.device)

    def fit(self, examples: Examples, run: Run) -> Network:
        self.check(run)
        from rotorwave.models.deep.loop import train_network

        return train_network(self, examples, run)
