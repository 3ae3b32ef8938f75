"""A command as a process of its own: what it imports, and how it ends."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

from trajectorysamples import ADK, assert_products, open_universe, read_positions, save

import openmmdensity as od

# The exit handler stands for those of libraries, and the unflushed line for output to a pipe.
SCRIPT = """
import atexit, sys
atexit.register(lambda: print(sorted({"MDAnalysis", "scipy", "matplotlib", "tqdm", "openmm.app"} & set(sys.modules))))
from openmmdensity.cli import program
program()
"""


def test_a_plain_command_imports_no_slow_library_and_cleans_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = read_positions(ADK, "name CA")
    save("in.pdb", frames[:1], atoms=open_universe(*ADK).select_atoms("name CA"))
    Path("in.dcd.gz").write_bytes(gzip.compress(Path(save("in.dcd", frames)).read_bytes()))
    os.mkdir("scratch")
    command = sys.executable, "-c", SCRIPT, "density", "in.pdb", "in.dcd.gz", "-o", "out.h5", "--platform", "CPU"
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    )
    assert (done.returncode, done.stdout) == (0, "[]\n"), done.stderr
    assert os.listdir("scratch") == []
    assert_products(od.load("out.h5").values[:], frames, 1e-7)
    assert os.path.getsize("out.h5") < 1e6  # An unclosed file has megabytes to spare.


def test_every_public_name_is_found():
    assert set(od.__all__) <= set(dir(od))
    assert all(getattr(od, name) is not None for name in od.__all__)
