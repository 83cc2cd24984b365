import ctypes
import ctypes.util
import os
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rotorwave.monitoring.incidents.logbook import Logbook
from rotorwave.monitoring.incidents.store import Store
from rotorwave.monitoring.settings import Settings
from testbed.sensors import MOSQUITTO, Broker, air, save, visit
from testbed.site import webhook


@pytest.fixture(scope="session")
def visit_file(tmp_path_factory):
    return save(visit(), tmp_path_factory.mktemp("visit"))


@pytest.fixture(scope="session")
def soapy_drivers():
    if not (shutil.which("c++") and os.path.exists("/usr/include/SoapySDR/Device.hpp")):
        pytest.skip("needs a C++ compiler and libsoapysdr-dev")
    module = Path(os.environ["SOAPY_SDR_PLUGIN_PATH"], "libtestradio.so")
    source = Path(__file__).with_name("soapy_driver.cpp")
    build = ["c++", "-std=c++17", "-shared", "-fPIC", source, "-lSoapySDR", "-o", module]
    subprocess.run(build, check=True)
    # An earlier test may have had the library look for drivers, which it does only once.
    ctypes.CDLL(ctypes.util.find_library("SoapySDR")).SoapySDR_loadModules()


@pytest.fixture
def mock_radio(soapy_drivers, tmp_path):
    """Gives the source for a driver of soapy_driver.cpp, which hears noise at every centre."""
    air(0.5, drone=False).tofile(tmp_path / "air.cs8")

    def source(driver, **arguments):
        pairs = {"driver": driver, "folder": tmp_path, **arguments}.items()
        return "soapy:" + ",".join(f"{key}={value}" for key, value in pairs)

    return source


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
    for key in ("MQTT_USERNAME", "MQTT_PASSWORD", "COT_KEY_PASSWORD", "TOKEN", "NOTIFY"):
        monkeypatch.delenv(f"ROTORWAVE_{key}", raising=False)


@pytest.fixture
def broker(tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs mosquitto")
    with Broker(tmp_path) as running:
        yield running.subscribe()


@pytest.fixture
def service():
    with webhook() as running:
        yield running


@pytest.fixture
def open_logbook(tmp_path):
    """Each call opens the same store, as a hub does that starts again."""
    with ExitStack() as running:

        def open_logbook(**options):
            store = running.enter_context(closing(Store(tmp_path / "site.db", writing=True)))
            return Logbook(store, Settings.gather(**options))

        yield open_logbook
