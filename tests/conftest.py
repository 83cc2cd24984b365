import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from signals import write_dataset

import rotorwave
from rotorwave.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        # The default store.
        patch.setenv("STATE_DIRECTORY", str(tmp_path_factory.mktemp("state")))
        # No driver of this machine is loaded, so no test looks for a real radio or asks a network.
        patch.setenv("SOAPY_SDR_ROOT", str(tmp_path_factory.mktemp("no_drivers")))
        patch.setenv("SOAPY_SDR_PLUGIN_PATH", str(tmp_path_factory.mktemp("test_drivers")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ROTORWAVE_TEST_DATA")
    if not folder:
        pytest.skip("needs real recordings: set ROTORWAVE_TEST_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Three classes of five recordings. Tests that change files make their own."""
    return write_dataset(tmp_path_factory.mktemp("dataset"))


@pytest.fixture(scope="session")
def model_file(dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.rwm"
    rotorwave.train(dataset, "psd-lda", out=path)
    return path


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(capsys):
    """Run the command in this process. An exception that escapes it fails the test."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code, *capsys.readouterr())

    return run
