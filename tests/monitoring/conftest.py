import os

import pytest
from sensors import save, visit


@pytest.fixture(scope="session")
def visit_file(tmp_path_factory):
    return save(visit(), tmp_path_factory.mktemp("visit"))


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(path := tmp_path / "radio")
    return path


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    for key in ("MQTT_USERNAME", "MQTT_PASSWORD", "COT_KEY_PASSWORD", "TOKEN"):
        monkeypatch.delenv(f"ROTORWAVE_{key}", raising=False)
