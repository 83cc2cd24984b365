from functools import cache

import pytest
import torch
from signals import MODULATIONS, RATE_HZ, modulated

import rotorwave
from rotorwave.models.registry import METHODS

# 40 ms.
LENGTH = 10_000


@pytest.fixture(autouse=True, scope="module")
def one_torch_thread():
    # More gain nothing on such small steps, and on a busy machine they wait for one another.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def catalog_of_modulations(count):
    data = {k: [modulated(k, seed=s, length=LENGTH) for s in range(count)] for k in MODULATIONS}
    return rotorwave.open_dataset(data, sample_rate_hz=RATE_HZ)


@pytest.fixture(scope="session")
def modulations():
    """Five 40 ms recordings of each of three modulations."""
    return catalog_of_modulations(5)


@pytest.fixture(scope="session")
def trained(modulations):
    """Any model by name, fitted once for all tests."""

    @cache
    def trained(name):
        wanted = {"epochs": 5, "width": 4}
        settings = {key: wanted[key] for key in METHODS[name].setting_names() if key in wanted}
        # Among 1,024 bins some split 15 rows by luck, and boosting takes the first that does.
        catalog = catalog_of_modulations(20) if name == "psd-xgboost" else modulations
        return rotorwave.train(catalog, name, settings=settings)

    return trained
