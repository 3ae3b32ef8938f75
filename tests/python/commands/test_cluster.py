"""Analyses on Dask clusters of real processes on this machine."""

import multiprocessing
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from framesamples import contents
from trajectorysamples import ADK, ALPHA, fail, open_universe, read_positions, run, save

import openmmdensity as od
from openmmdensity import files
from openmmdensity.running import workers

psutil = pytest.importorskip("psutil")
distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("openmmdensity.trajectory.trajectory.frames_per_batch", lambda _: 32)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A structure and three trajectories, 1,000 frames in all."""
    folder, frames = tmp_path_factory.mktemp("inputs"), read_positions(ADK, "name CA")
    frames = np.resize(frames, (1000, 214, 3)) + np.random.default_rng(0).normal(0, 0.01, (1000, 214, 3))
    structure = save(folder / "a.pdb", frames[:1], atoms=open_universe(*ADK).select_atoms("name CA"))
    parts = zip(("a.dcd", "b.xtc", "c.dcd"), np.split(frames, [333, 700]), strict=True)
    return structure, *(save(folder / name, part) for name, part in parts)


def assert_same(first, second):
    np.testing.assert_equal(contents(first), contents(second))


@pytest.mark.parametrize(
    "command",
    [
        ["density"],
        ["burial", "--points", 32],
        ["rdf", "--box", "9,9,9"],
        ["contacts"],
        ["contacts", "--pool", "atom"],
        ["neighbors", "--distances"],
        ["distances", "--start", 800],
        ["dielectric", "--probe", 0, 0.5, 1],
        ["similar"],
        ["density", "--sources", "around 9 index 0", "--follow", "--stop", 120],
    ],
)
def test_a_scheduler_gives_the_serial_output(client, inputs, command):
    command = *command, *inputs, "--stride", 3, "--platform", "CPU"
    run(*command, "-o", "serial.h5")
    assert "on the CPU platform" in run(*command, "-o", "cluster.h5", "--scheduler", client.scheduler.address)
    assert_same("cluster.h5", "serial.h5")


def test_a_client_gives_the_serial_hydrogen_bonds(client):
    for name, analyzer in (
        ("serial.h5", od.TrajectoryAnalyzer()),
        ("cluster.h5", od.TrajectoryAnalyzer(client=client)),
    ):
        analyzer.hydrogenBonds(od.Trajectory(*ADK), output=name)
    assert_same("cluster.h5", "serial.h5")


def test_a_client_gives_the_serial_contact_map(client, inputs):
    trajectory = od.Trajectory(inputs[0], inputs[1:], stride=5)
    found = od.TrajectoryAnalyzer(client=client).contacts(trajectory)
    np.testing.assert_array_equal(found.frequencies, od.TrajectoryAnalyzer().contacts(trajectory).frequencies)


@pytest.mark.parametrize("start", [["dielectric"], ["density", "--select", "all", "--box", "9,9,9", "--periodic"]])
def test_a_scheduler_gives_the_serial_map(client, inputs, start):
    command = *start, *inputs, "--stride", 15, "--spacing", 0.4, "--platform", "CPU"
    run(*command, "-o", "serial.dx")
    run(*command, "-o", "cluster.dx", "--scheduler", client.scheduler.address)
    assert Path("cluster.dx").read_bytes() == Path("serial.dx").read_bytes()


def test_the_engines_warning_is_shown_once_from_here_and_from_workers(client):
    command = "hbonds", *ADK, "--angle", 30, "--stop", 40, "--platform", "CPU", "-o", "out.h5", "--overwrite"
    for where in ([], ["--scheduler", client.scheduler.address]):
        assert run(*command, *where).count("lets hydrogens point away") == 1


def test_bad_input_on_a_worker_is_one_line_and_the_run_resumes(client, inputs):
    frames = read_positions(ADK, "name CA")
    frames[70, 3, 0] = np.nan
    command = "density", inputs[0], save("bad.dcd", frames), "--platform", "CPU"
    remote = "-o", "cluster.h5", "--scheduler", client.scheduler.address
    assert "NaN or infinite coordinate in frame 70; --stop 70" in fail(*command, *remote)
    run(*command, *remote, "--stop", 70, "--resume")
    run(*command, "-o", "serial.h5", "--stop", 70)
    assert_same("cluster.h5", "serial.h5")


def test_a_worker_killed_midway(client, inputs, monkeypatch):
    trajectory = od.Trajectory(inputs[0], inputs[1:])
    od.TrajectoryAnalyzer("CPU").density(trajectory, "serial.h5")
    client.wait_for_workers(2)
    processes, extend = client.run(os.getpid), files.FrameWriter.write

    def extend_and_kill(writer, *arguments, **arrays):
        extend(writer, *arguments, **arrays)
        if len(writer) >= 300 and len(processes) == 2:
            # The worker that holds most, so that results are lost with it.
            held = client.has_what()
            os.kill(processes.pop(max(held, key=lambda worker: len(held[worker]))), signal.SIGKILL)

    monkeypatch.setattr(files.FrameWriter, "write", extend_and_kill)
    od.TrajectoryAnalyzer("CPU", client=client).density(trajectory, "cluster.h5")
    assert len(processes) == 1
    assert_same("cluster.h5", "serial.h5")


def test_workers_started_by_the_command_open_no_socket(monkeypatch):
    command, write, sockets = ("density", *ADK, *ALPHA, "--platform", "CPU"), files.FrameWriter.write, []

    def write_and_look(writer, rows):
        children = [
            psutil.Process(child.pid) for child in multiprocessing.active_children() if "Dask" not in child.name
        ]
        sockets.append([each for child in children for each in child.net_connections("inet")] if children else None)
        write(writer, rows)

    run(*command, "-o", "serial.npy")
    before = psutil.Process().net_connections("all")
    monkeypatch.setattr(files.FrameWriter, "write", write_and_look)
    assert run(*command, "-o", "cluster.npy", "--workers", 2).endswith("on the CPU platform\n")
    np.testing.assert_array_equal(np.load("cluster.npy"), np.load("serial.npy"))
    assert sockets == [[]] * 4
    assert len([each for each in psutil.Process().net_connections("all") if each.status == "LISTEN"]) == len(
        [each for each in before if each.status == "LISTEN"]
    )


def test_a_scheduler_that_stops_midway(inputs, monkeypatch):
    command, extend = ("density", *inputs, "--platform", "CPU"), files.FrameWriter.write
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **options) as doomed, monkeypatch.context() as patch:
        patch.setattr(workers, "_CONNECT_SECONDS", 2)
        patch.setattr(files.FrameWriter, "write", lambda *a, **k: (extend(*a, **k), doomed.close()))
        message = fail(*command, "-o", "cluster.h5", "--scheduler", doomed.scheduler_address)
    assert "the Dask scheduler has stopped" in message
    run(*command, "-o", "cluster.h5", "--resume")
    run(*command, "-o", "serial.h5")
    assert_same("cluster.h5", "serial.h5")


@pytest.mark.full
def test_a_scheduler_that_is_not_running(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert address in fail("density", *ADK, "-o", "out.h5", "--scheduler", address)
    assert os.listdir() == []
