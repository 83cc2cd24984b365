import os
import shutil
import subprocess

import pytest

from testbed.sensors import save, visit


@pytest.fixture(scope="session")
def visit_file(tmp_path_factory):
    return save(visit(), tmp_path_factory.mktemp("visit"))


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(path := tmp_path / "radio")
    return path


@pytest.fixture
def certificate(tmp_path):
    """A self-signed certificate for 127.0.0.1, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return cert, key


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    for key in ("MQTT_USERNAME", "MQTT_PASSWORD", "COT_KEY_PASSWORD", "TOKEN"):
        monkeypatch.delenv(f"ROTORWAVE_{key}", raising=False)
