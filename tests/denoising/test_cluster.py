"""Tiles on a real Dask cluster, on this machine's loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import torch

from scoredenoise import Denoiser, ScoreDenoiseError
from scoredenoise.model.engine import ModelOptions, Observations
from scoredenoise.tiling.cluster import TILES_A_WORKER
from scoredenoise.tiling.margins import Tile

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


@pytest.fixture(scope="module")
def client():
    layout = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0}
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **layout) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def strip(make):
    return np.vstack([make.sheet(15, seed=seed) + np.array([15 * seed, 0, 0]) for seed in range(40)])


def test_the_command_gives_the_local_result(client, command, strip, write_las, tmp_path):
    arguments = write_las(strip), "--tile-points", 2500, "--along", "normal"
    assert command(*arguments, "-o", tmp_path / "local.las").exit_code == 0
    result = command(*arguments, "-o", tmp_path / "remote.las", "--scheduler", client.scheduler.address)
    assert "on a Dask cluster, in 4 tiles" in result.stdout, result.output
    assert (tmp_path / "remote.las").read_bytes() == (tmp_path / "local.las").read_bytes()


def test_a_survey_gives_the_local_result(client, command, strip, write_las, tmp_path):
    paths = [write_las(part, f"{number}.las") for number, part in enumerate(np.array_split(strip[:4500], 4))]
    assert command(*paths, "--tile-points", 2500, "-o", tmp_path / "local").exit_code == 0
    result = command(*paths, "--tile-points", 2500, "-o", tmp_path / "remote", "--scheduler", client.scheduler.address)
    assert result.stdout.count("on a Dask cluster, in 2 tiles") == result.stdout.count("with 3 other files") == 4
    for path in (tmp_path / "local").iterdir():
        assert (tmp_path / "remote" / path.name).read_bytes() == path.read_bytes()


def test_only_a_few_tiles_are_in_flight(client, make):
    made = []

    def tiles():
        for number in range(12):
            made.append(number)
            yield Tile(number, Observations(make.sheet(10)))

    results = Denoiser("fast", "cpu", client=client).runner.run(tiles(), ModelOptions())
    assert max(len(made) - done for done, _ in enumerate(results)) == 2 * TILES_A_WORKER


def test_a_workers_error_reaches_the_user(client, strip):
    with pytest.raises(ScoreDenoiseError, match="cuda:99"):
        Denoiser("fast", "cuda:99", client=client)(strip)


def test_a_killed_worker_changes_nothing(client, strip, request):
    # The last bit of a move can depend on the number of threads.
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(client.submit(lambda: torch.get_num_threads()).result())
    victims = list(client.run(os.getpid).values())[:1]

    def kill(stage, done, total):
        if stage == "Denoising" and done and victims:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    result = Denoiser("fast", "cpu", tile_points=1000, client=client)(strip, progress=kill)
    assert not victims
    np.testing.assert_array_equal(result, Denoiser("fast", "cpu", tile_points=1000)(strip))


def test_a_scheduler_that_does_not_answer_is_a_clear_error(command):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        result = command("a.ply", "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert result.exit_code == 1
    assert "no Dask scheduler answers" in result.stderr


BARE_CLUSTER = """
import sys, distributed
sys.modules["scoredenoise"] = None
layout = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 0, "processes": sys.argv[1] == "scheduler"}
with distributed.LocalCluster(host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0", **layout) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@contextmanager
def cluster_without_the_package(on):
    """A process that cannot import the package. Its worker can, if that is a process of its own."""
    line = [sys.executable, "-c", BARE_CLUSTER, on]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process, process.stdout.readline().strip()


@pytest.mark.parametrize("on", ["scheduler", "scheduler and worker"])
def test_only_workers_need_the_package_and_one_line_says_so(command, make, write_las, on):
    with cluster_without_the_package(on) as (_, address):
        result = command(write_las(make.sheet()), "--scheduler", address)
    if on == "scheduler":
        assert result.exit_code == 0, result.output
    else:
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert "every Dask worker needs scoredenoise" in result.stderr


@pytest.mark.parametrize("how", ["closed", "killed", "client"])
@pytest.mark.parametrize("done_first", [0, 1])
def test_a_cluster_that_stops_mid_run_is_one_line(strip, how, done_first):
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        cluster_without_the_package("scheduler") as (process, address),
        distributed.Client(address, set_as_default=False) as client,
    ):

        def stop(stage, done, total):
            if stage == "Denoising" and done >= done_first:
                {"closed": process.stdin.close, "killed": process.kill, "client": client.close}[how]()
                if how != "client":
                    process.wait()

        with pytest.raises(ScoreDenoiseError, match=r"^the cluster stopped.*$"):
            Denoiser("fast", "cpu", tile_points=1000, client=client)(strip, progress=stop)


def test_the_command_shows_no_traceback_when_its_cluster_closes(make, write_las, tmp_path):
    line = [sys.executable, "-m", "scoredenoise", "denoise", write_las(make.sheet(400)), "--tile-points", "1000"]
    with (
        cluster_without_the_package("scheduler") as (cluster, address),
        subprocess.Popen([*line, "--scheduler", address], stderr=subprocess.PIPE, text=True) as run,
    ):
        while run.poll() is None and not list(tmp_path.glob(".scoredenoise-*/*/result-0")):
            time.sleep(0.05)
        cluster.stdin.close()
        errors = run.stderr.read()
    assert "the cluster stopped" in errors and "Traceback" not in errors
