"""Input past a stated limit is refused with little memory, whatever it would have taken."""

import resource
import subprocess
import sys
import zipfile

import pytest
import zstandard

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
CAP_BYTES = 1_000_000_000


def refusal(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "rotorwave", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize("name", ["a.sigmf-meta", "labels.csv", "a.rwm"])
def test_an_oversized_file(tmp_path, name):
    (tmp_path / "a.sigmf-data").write_bytes(bytes(8))
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(5 * CAP_BYTES)
    assert "limit" in refusal("info", tmp_path / name)


def test_a_compressed_file_that_expands_without_end(tmp_path):
    (path := tmp_path / "a_1Msps.cf32.zst").write_bytes(zstandard.compress(bytes(10**7)) * 10**4)
    assert "200 times" in refusal("info", path)


def test_an_archive_member_that_expands_without_end(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a_1Msps.cf32", bytes(10**6))
        archive.filelist[0].file_size = 10**12
    assert "200 times" in refusal("info", path)
