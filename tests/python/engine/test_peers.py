"""Checks against PLUMED and APBS themselves. Each is skipped unless its program is on the PATH."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmm import app
from scipy.integrate import quad

import openmmdensity as od
from openmmdensity.cli import main

COULOMB = 138.935458  # kJ nm / mol
SKEWED_BOX = np.array([[2.1, 0, 0], [1.0, 1.9, 0], [-0.9, 0.9, 1.7]])


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not on the PATH; conda-forge has it")


def run(program, *arguments, folder):
    result = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout


def apbs_energy(path):
    output = run("apbs", path.name, folder=path.parent)
    return float(re.search(r"Global net ELEC energy = (\S+) kJ/mol", output)[1])


SWITCHES = {
    "R_0=0.3": od.Measure.coordination(0.3),
    "R_0=0.25 NN=8 MM=14 D_0=0.1": od.Measure.coordination(0.25, n=8, m=14, d0=0.1),
    "R_0=0.125 NN=3 MM=7": od.Measure.coordination(0.125, n=3, m=7),
    "SWITCH={RATIONAL R_0=0.3 D_MAX=0.7}": od.Measure.coordination(0.3, cutoff=0.7),
    "SWITCH={RATIONAL R_0=0.2 NN=6 MM=10 D_0=0.05 D_MAX=1.2}": od.Measure.coordination(0.2, 6, 10, 0.05, 1.2),
}


@pytest.fixture(scope="module")
def plumed_sums(tmp_path_factory):
    """Frames with atoms far outside the box, and for each switch PLUMED's sums within one set and between two.

    PLUMED takes only the nearest image, so it gets 27 copies of the box, which hold twice the longest cutoff.
    """
    folder = tmp_path_factory.mktemp("plumed")
    frames = np.random.default_rng(4).uniform(-2, 3, (3, 150, 3)) @ SKEWED_BOX
    shifts = np.indices((3, 3, 3)).reshape(3, -1, 1).transpose(1, 2, 0) @ SKEWED_BOX
    with open(folder / "frames.xyz", "w") as file:
        for frame in frames:
            header = f"{27 * 150}\n{' '.join(map(str, 3 * SKEWED_BOX.ravel()))}"
            np.savetxt(file, (frame + shifts).reshape(-1, 3), "X %.17g %.17g %.17g", header=header, comments="")
    others = ",".join(f"{first + 41}-{first + 150}" for first in range(0, 27 * 150, 150))
    sets = (f"GROUPA=1-150 GROUPB=1-{27 * 150}", f"GROUPA=1-40 GROUPB={others}")
    actions = [f"COORDINATION {atoms} {switch}" for switch in SWITCHES for atoms in sets]
    (folder / "plumed.dat").write_text("\n".join([*actions, "PRINT ARG=* FILE=sums FMT=%.14f\n"]))
    run("plumed", "--no-mpi", "driver", "--ixyz", "frames.xyz", "--plumed", "plumed.dat", folder=folder)
    sums = np.loadtxt(folder / "sums")[:, 1:].T.reshape(len(SWITCHES), 2, len(frames))
    return frames, dict(zip(SWITCHES, sums, strict=True))


@needs("plumed")
@pytest.mark.parametrize("switch", SWITCHES)
def test_summed_coordination_equals_plumeds(plumed_sums, switch):
    frames, sums = plumed_sums
    analyzer, measure = od.Analyzer("Reference"), SWITCHES[switch]
    within = analyzer.density(frames, measure, box=SKEWED_BOX).sum(axis=1)
    between = analyzer.density(frames, measure, box=SKEWED_BOX, particles=range(40), sources=range(40, 150)).sum(axis=1)
    assert sums[switch].min() > 10
    np.testing.assert_allclose([within, between], sums[switch], rtol=0, atol=1e-8)


@needs("apbs")
def test_an_ion_approaches_the_born_energy(tmp_path):
    radius, inside, outside = 0.3, 2.0, 78.5
    born = -COULOMB / (2 * radius) * (1 / inside - 1 / outside)
    errors = []
    for exponent in (4, 256):
        model = od.Dielectric([radius], inside=inside, outside=outside, sigma=1, exponent=exponent)
        path = tmp_path / f"an ion, {exponent}.in"
        od.ApbsInput(model, [[12.3456, -0.0123, 0.5]], [1.0], spacing=0.025, padding=0.75).save(path)
        energy = apbs_energy(path)
        errors.append(abs(energy / born - 1))

        # Gauss's law gives the energy in any spherical dielectric. Maps shifted wrongly would miss it.
        def shell(r, exponent=exponent):
            return (1 / inside - 1 / (outside + (inside - outside) * np.exp(-((r / radius) ** (2 * exponent))))) / r**2

        exact = born / 2 - COULOMB / 2 * quad(shell, 0, 2 * radius, points=[0.98 * radius, radius])[0]
        assert energy == pytest.approx(exact, rel=0.01)
    assert errors[1] < 0.02 < errors[0]


@needs("apbs")
def test_a_protein_of_sharp_atoms_has_the_energy_of_apbs_own_surface(tmp_path):
    structure = str(Path(app.__file__).parent / "data" / "test.pdb")
    system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(app.PDBFile(structure).topology)
    (tmp_path / "system.xml").write_text(openmm.XmlSerializer.serialize(system))
    options = ["--apbs", "--radii", str(tmp_path / "system.xml"), "--spacing=0.08", "--sigma=1", "--exponent=1e5"]
    assert main(["dielectric", structure, "-o", str(tmp_path / "villin.mrc"), *options]) == 0
    assert np.loadtxt(tmp_path / "villin_charges.pqr", usecols=8).sum() == pytest.approx(2, abs=1e-3)
    ours = apbs_energy(tmp_path / "villin.in")
    assert list(tmp_path.glob("villin_potential*.dx"))

    # Without our maps APBS draws the van der Waals surface itself. The test of the ion shows that it does use them.
    (tmp_path / "surface.in").write_text((tmp_path / "villin.in").read_text().replace("usemap diel 1", ""))
    assert ours < -100
    assert ours == pytest.approx(apbs_energy(tmp_path / "surface.in"), rel=1e-3)
