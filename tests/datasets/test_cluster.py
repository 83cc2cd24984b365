"""A real Dask scheduler and worker processes, on loopback."""

import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster
from signals import write_dataset

import rotorwave
from rotorwave.core import cluster as cluster_module

LOOPBACK = "127.0.0.1"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path / "cache"))
    flags = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", LOOPBACK]
    with LocalCluster(n_workers=0, host=LOOPBACK, dashboard_address=f"{LOOPBACK}:0") as scheduler:
        start = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, *flags]
        workers = [subprocess.Popen(start, cwd="/", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_results_are_identical_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "in", recordings=10, duration_s=1)
    done_at_kill = []

    def kill_midway():
        while not (done := list(tmp_path.glob("far/*/*.parquet"))):
            time.sleep(0.002)
        workers[0].kill()
        done_at_kill.append(len(done))

    threading.Thread(target=kill_midway, daemon=True).start()
    rotorwave.convert("in", "far", to="parquet", cluster=address)
    rotorwave.convert("in", "near", to="parquet")
    assert done_at_kill[0] < 30
    far, near = (
        {p.relative_to(top): p.read_bytes() for p in top.rglob("*") if p.is_file()}
        for top in (tmp_path / "far", tmp_path / "near")
    )
    assert far == near

    np.full(100, np.nan, np.complex64).tofile("in/alpha/nan_433.92M_250k.cf32")
    with pytest.warns(rotorwave.RotorwaveWarning, match="nan_433"):
        tables = [rotorwave.summarize("in", cluster=place).table for place in (address, None)]
    assert tables[0] == tables[1]

    far_model = rotorwave.train("far", "psd-lda", cluster=address)
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path / "another cache"))
    near_model = rotorwave.train("near", "psd-lda")
    recording = rotorwave.open("in/bravo/g0_433.92M_250k.cf32")
    assert far_model.classify(recording) == near_model.classify(recording)


def test_a_scheduler_that_does_not_answer_is_named(run, dataset, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        address = f"tcp://{LOOPBACK}:{deaf.getsockname()[1]}"
        done = run("summarize", dataset, "--cluster", address)
    assert (done.status, address in done.err) == (2, True)
