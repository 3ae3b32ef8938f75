"""Boxes keep their orientation, and one that cannot be known is refused."""

import struct
from pathlib import Path

import ase
import ase.io
import chemfiles
import gsd.hoomd
import h5py
import MDAnalysis as mda
import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile
from MDAnalysis.lib.mdamath import triclinic_vectors
from MDAnalysis.transformations import set_dimensions
from MDAnalysisTests import datafiles as data
from openmm import app, unit
from readingsamples import bare_atoms, gro, in_empty_folder as in_empty_folder, read_all, record, write
from scipy.io import netcdf_file
from scipy.spatial.transform import Rotation
from trajectorysamples import open_universe, run, save

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import read_structure

TILTED = np.array([[1.2, 0, 0], [-0.3, 1.1, 0], [0.2, -0.4, 1.3]])
TURNED = TILTED @ Rotation.from_euler("zyx", [30, 20, 10], degrees=True).as_matrix()
FRACTIONS = np.random.default_rng(0).random((40, 3)).round(6)
COUNT = len(FRACTIONS)


def assert_frame(batch, box, origin=0, tolerance=2e-6):
    np.testing.assert_allclose(batch.boxes[-1], box, atol=tolerance)
    np.testing.assert_allclose(batch.positions[-1], FRACTIONS @ box + origin, atol=tolerance)


def save_turned(kind):
    """Two frames, of which only the second is turned, as after a fit to the first."""
    with {"trr": TRRFile, "xtc": XTCFile}[kind](f"fitted.{kind}", "w") as file:
        for step, box in enumerate((TILTED, TURNED)):
            rest = (None, None, box, step, step, 0.0, COUNT) if kind == "trr" else (box, step, step, 1e6)
            file.write(FRACTIONS @ box, *rest)
    return bare_atoms(COUNT), f"fitted.{kind}"


@pytest.mark.parametrize("kind", ["trr", "xtc"])
def test_turned_gromacs_boxes(kind):
    paths = save_turned(kind)
    assert_frame(read_all(*paths, periodic=True), TURNED)
    values = od.DensityAnalysis(open_universe(*paths), od.Measure.distanceSum(), periodic=True).run().results.atomValues
    np.testing.assert_allclose(values[1], values[0], rtol=1e-5)


def test_selections_and_pdb_output_in_a_turned_box():
    trajectory = od.Trajectory(*save_turned("trr"), periodic=True, start=1)
    near = od.Analyzer("Reference").neighbors(FRACTIONS @ TURNED, 0.45, box=TURNED).pairs()
    for frame in (None, 0):
        assert trajectory.indices("around 4.5 index 3", frame).tolist() == sorted(near[near[:, 0] == 3, 1])
    assert trajectory.indices("prop x > 5").tolist() == np.flatnonzero((FRACTIONS @ TURNED)[:, 0] > 0.5).tolist()
    with pytest.raises(od.InputError, match="the box is turned against the axes"):
        trajectory.select("point 1 2 3 4")
    run("density", *trajectory.paths, "--periodic", "--start", 1, "-o", "out.pdb")
    assert_frame(read_all("out.pdb", periodic=True), TILTED, tolerance=2e-4)


def test_a_universes_own_box_is_respected():
    universe = open_universe(save("a.pdb", [FRACTIONS], [3, 3, 3, 90, 90, 90]))
    universe.trajectory.add_transformations(set_dimensions([10, 10, 10, 90, 90, 90]))
    found = od.DensityAnalysis(universe, od.Measure.distanceSum(), periodic=True).run().results.atomValues[0]
    expected = od.Analyzer("Reference").density(FRACTIONS, od.Measure.distanceSum(), box=np.eye(3))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_charmm_box_matrix():
    batch = read_all(data.PSF_TRICLINIC, data.DCD_TRICLINIC, periodic=True)
    with chemfiles.Trajectory(data.DCD_TRICLINIC) as file:
        np.testing.assert_allclose(batch.boxes, [frame.cell.matrix.T / 10 for frame in file], rtol=1e-12)
    oxygens = od.Analyzer("Reference").neighbors(batch.positions[-1, ::3], 0.3, box=batch.boxes[-1], distances=True)
    assert oxygens.distances.min() > 0.25


def test_charmm_box_matrix_in_a_universe():
    def analyse(**options):
        universe = open_universe(data.PSF_TRICLINIC, data.DCD_TRICLINIC)
        if options:
            universe.transfer_to_memory(**options)
        return od.DensityAnalysis(universe.atoms[:60], periodic=True).run().results.atomValues

    batch = read_all(data.PSF_TRICLINIC, data.DCD_TRICLINIC, periodic=True)
    expected = od.Analyzer("Reference").density(batch.positions[:, :60], box=batch.boxes)
    for options in ({}, {"step": 1}):
        np.testing.assert_allclose(analyse(**options), expected, atol=1e-4)
    with pytest.raises(od.InputError, match="which the Universe has lost"):
        analyse(step=2)


def save_dcd(frames, cell, *, version=24, order="<", marker="i", free=None, title=b"by hand"):
    """`frames` are in nm, and `cell` is the six numbers as stored."""

    def fortran(content):
        return struct.pack(order + marker, len(content)).join([b"", content, b""])

    numbers = [0, 10, 5, 0, 0, 0, 0, 0, 0 if free is None else len(frames[0]) - len(free)]
    header = struct.pack(f"{order}9if10i", *numbers, 2 / 48.88821, 1, *[0] * 8, version)
    records = [b"CORD" + header, struct.pack(order + "i80s", 1, title), struct.pack(order + "i", len(frames[0]))]
    records += [] if free is None else [(np.array(free) + 1).astype(order + "i4").tobytes()]
    for at, positions in enumerate(frames):
        stored = 10 * (positions[free] if at and free is not None else positions)
        records += [struct.pack(order + "6d", *cell), *(axis.astype(order + "f4").tobytes() for axis in stored.T)]
    Path("a.dcd").write_bytes(b"".join(map(fortran, records)))
    return bare_atoms(len(frames[0])), "a.dcd"


@pytest.mark.parametrize(("order", "marker"), [("<", "i"), (">", "i"), ("<", "q"), (">", "q")])
def test_the_three_meanings_of_a_dcd_cell(order, marker):
    oblique = triclinic_vectors([1.2, 1.3, 1.4, 80, 70, 60], np.float64)
    cosines = np.cos(np.radians([60, 70, 80]))
    for version, cell, box in (
        (24, [12, 60, 13, 70, 80, 14], oblique),
        (24, [12, cosines[0], 13, *cosines[1:], 14], oblique),
        (45, [12, 3, 13, 2, 4, 14], np.array([[1.2, 0.3, 0.2], [0.3, 1.3, 0.4], [0.2, 0.4, 1.4]])),
        (45, [12, 0.5, 13, 0, 0, 14], np.array([[1.2, 0.05, 0], [0.05, 1.3, 0], [0, 0, 1.4]])),
        (45, [12, 90, 13, 90, 90, 14], np.diag([1.2, 1.3, 1.4])),
    ):
        batch = read_all(
            *save_dcd([FRACTIONS @ box] * 2, cell, version=version, order=order, marker=marker), periodic=True
        )
        assert_frame(batch, box)
        np.testing.assert_allclose(batch.times, [0.02, 0.03], rtol=1e-6)


def test_the_cells_of_cpptraj():
    for lengths, angles in (([12, 13, 14], [80, 70, 60]), ([12] * 3, [109.4712206] * 3), ([12, 13, 14], [90] * 3)):
        box, cosines = triclinic_vectors([*lengths, *angles], np.float64) / 10, np.cos(np.radians(angles))
        by_cosines = [lengths[0], cosines[2], lengths[1], cosines[1], cosines[0], lengths[2]]
        for version, cell in ((21, [*lengths, *angles]), (35, by_cosines)):
            paths = save_dcd([FRACTIONS @ box], cell, version=version, title=b"Cpptraj Generated dcd file.")
            assert_frame(read_all(*paths, periodic=True), box)
    box = np.array([[1.2, 0.3, 0.2], [0.3, 1.3, 0.4], [0.2, 0.4, 1.4]])
    paths = save_dcd([FRACTIONS @ box], [12, 3, 13, 2, 4, 14], version=35, title=b"Cpptraj Generated dcd file.")
    assert_frame(read_all(*paths, periodic=True), box)


def test_dcd_with_fixed_atoms_or_damage():
    frames, free = np.tile(FRACTIONS, (5, 1, 1)), [1, 4, 7]
    frames[:, free] += np.arange(5)[:, None, None]
    paths = save_dcd(frames, [0] * 6, free=free)
    for start, stride in ((0, 1), (0, 2), (1, 3)):
        np.testing.assert_allclose(
            read_all(*paths, start=start, stride=stride).positions, frames[start::stride], atol=1e-6
        )
    content = Path("a.dcd").read_bytes()
    Path("a.dcd").write_bytes(content[:-4] + b"junk")
    with pytest.raises(od.InputError, match="frame 4 is damaged; stop=4"):
        read_all(*paths)
    assert np.isnan(read_all(*save_dcd(frames, [0] * 6, title=b"Written by LAMMPS")).times).all()


@pytest.mark.parametrize(("name", "kind"), [("a.extxyz", "extxyz"), ("geometry.in", "aims"), ("CONFIG", "dlp4")])
def test_lattices_as_ase_writes_them(name, kind):
    ase.io.write(name, ase.Atoms(f"Cu{COUNT}", scaled_positions=FRACTIONS, cell=TURNED * 10, pbc=True), kind)
    write(name, Path(name).read_text().replace("\n\n", "\n"))  # MDAnalysis refuses an empty line in FHI-aims's format.
    assert_frame(read_all(name, periodic=True), TURNED)


def test_extended_xyz_columns_and_open_axes():
    comment = 'Properties=id:I:1:pos:R:3:species:S:1 lattice="[[4, 0, 0], [1, 4, 0], [0, 0, 9]]" pbc="T T {}"'
    batch = read_all(write("a.xyz", f"1\n{comment.format('T')}\n7 1 2 3 Cu\n"), periodic=True)
    assert batch.positions.tolist() == [[[0.1, 0.2, 0.3]]]
    assert batch.boxes.tolist() == [[[0.4, 0, 0], [0.1, 0.4, 0], [0, 0, 0.9]]]
    assert od.Trajectory("a.xyz").structure.elements.tolist() == ["Cu"]
    with pytest.raises(od.InputError, match="not periodic along all three axes"):
        od.Trajectory(write("slab.xyz", f"1\n{comment.format('F')}\n7 1 2 3 Cu\n"), periodic=True)


def test_gro_box_of_nine_numbers():
    numbers = TURNED[[0, 1, 2, 0, 0, 1, 1, 2, 2], [0, 1, 2, 1, 2, 0, 2, 0, 1]]
    path = write("a.gro", gro([(1, "AR", "AR")], " ".join(map(str, numbers))))
    np.testing.assert_array_equal(read_all(path, periodic=True).boxes[0], TURNED)


def test_h5md_keeps_its_edges():
    with h5py.File("a.h5md", "w") as file:
        group = file.create_group("particles/all")
        group.create_group("box").attrs.update({"dimension": 3, "boundary": ["periodic"] * 3})
        for name, values in (("position", FRACTIONS @ TURNED), ("box/edges", TURNED)):
            group.create_dataset(f"{name}/value", data=[values] * 2).attrs["unit"] = "nm"
            group.create_dataset(f"{name}/time", data=[0.0, 1.0]).attrs["unit"] = "ps"
            group[f"{name}/step"] = [0, 1]
    assert_frame(read_all(bare_atoms(COUNT), "a.h5md", periodic=True), TURNED)


def dump(columns, values, bounds, heading="xy xz yz pp pp pp", ids=None, start=""):
    ids = 3 * np.arange(COUNT) + 100 if ids is None else ids
    rows = "".join(f"{ids[k]} 1 {' '.join(map(str, values[k]))}\n" for k in np.random.default_rng(1).permutation(COUNT))
    items = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{COUNT}\nITEM: BOX BOUNDS {heading}\n{bounds}"
    return f"{start}{items}ITEM: ATOMS id type {columns}\n{rows}"


BOUNDS, ORIGIN = "-8 9 -3\n-6 9 2\n1 14 -4\n", np.array([-0.5, -0.2, 0.1])


@pytest.mark.parametrize("name", ["run.lammpstrj", "run.dump", "dump.run"])
def test_lammps_dumps(name):
    plain = 10 * (FRACTIONS @ TILTED + ORIGIN)
    for columns, values in (("xs ys zs", FRACTIONS), ("xsu ysu zsu", FRACTIONS), ("zu xu yu", plain[:, [2, 0, 1]])):
        assert_frame(read_all(write(name, dump(columns, values, BOUNDS)), periodic=True), TILTED, ORIGIN)
    general = "".join(" ".join(map(str, [*row, low])) + "\n" for row, low in zip(TURNED, ORIGIN, strict=True))
    text = dump("xs ys zs", FRACTIONS, general, "abc origin pp pp pp", start="ITEM: UNITS\nnano\nITEM: TIME\n2.5\n")
    batch = read_all(write(name, text), periodic=True)
    assert_frame(batch, TURNED, ORIGIN)
    assert batch.times.tolist() == [2500]


def test_lammps_dumps_that_are_refused():
    good = dump("x y z", FRACTIONS, BOUNDS)
    for text, message in (
        (dump("x y z", FRACTIONS, BOUNDS, "xy xz yz pp pp fm"), "not periodic along all three axes"),
        (good + dump("x y z", FRACTIONS, BOUNDS, ids=np.arange(COUNT)), "in frame 1, the atoms have other ids"),
        (good.replace("ATOMS id", "ATOMS mol"), "no column id"),
        (dump("vx vy vz", FRACTIONS, BOUNDS), "no coordinates among the columns id type vx vy vz"),
    ):
        with pytest.raises(od.InputError, match=message):
            read_all(write("a.dump", text), periodic=True)


@pytest.mark.parametrize("style", ["atomic", "charge", "full"])
def test_lammps_data_styles(style):
    atoms = ase.Atoms(f"Cu{COUNT}", scaled_positions=FRACTIONS, cell=TILTED * 10, pbc=True)
    ase.io.write("a.lmp", atoms, "lammps-data", atom_style=style, masses=True)
    assert_frame(read_all("a.lmp", periodic=True), TILTED)
    assert set(od.Trajectory("a.lmp").structure.elements) == {"Cu"}
    with pytest.raises(od.InputError, match="cut short after 38 of its 40 atoms"):
        od.Trajectory(write("cut.lmp", "\n".join(Path("a.lmp").read_text().strip().splitlines()[:-2])))


def test_tilted_gsd():
    frame = gsd.hoomd.Frame()
    frame.particles.N, frame.particles.position = COUNT, FRACTIONS @ TILTED * 10
    frame.configuration.box = [12, 11, 13, -3 / 11, 2 / 13, -4 / 13]
    with gsd.hoomd.open("a.gsd", "w") as file:
        file.append(frame)
    assert_frame(read_all("a.gsd", periodic=True, lengthUnit=0.1), TILTED)


def rows_of(numbers, width, digits, count):
    fields = [f"{number:{width}.{digits}f}" for number in numbers]
    return "".join("".join(fields[at : at + count]) + "\n" for at in range(0, len(fields), count))


def test_angles_of_amber_text_come_from_the_structure():
    frame = read_all(data.PRM7, data.NCDFtruncoct, periodic=True, stop=1)
    lengths = 10 * np.linalg.norm(frame.boxes[0], axis=1)
    text = "title\n" + rows_of(frame.positions.ravel() * 10, 8, 3, 10)
    found = read_all(data.PRM7, write("a.crd", text + rows_of(lengths, 8, 3, 10)), periodic=True)
    np.testing.assert_allclose(found.boxes, frame.boxes, atol=1e-4)
    np.testing.assert_allclose(found.positions, frame.positions, atol=6e-5)


def test_a_prmtops_one_angle_does_not_describe_a_general_box():
    text = Path(data.PRM_NCBOX).read_text()
    assert read_structure(data.PRM_NCBOX).angles.tolist() == [90, 90, 90]
    start = text.index("\n", text.index("%FORMAT", text.index("%FLAG POINTERS"))) + 1 + 2 * 81 + 7 * 8
    assert read_structure(write("a.parm7", f"{text[:start]}{3:8}{text[start + 8 :]}")).angles is None


def test_amber_text_without_known_angles():
    text = "title\n" + rows_of((FRACTIONS @ TILTED).ravel() * 10, 8, 3, 10)
    cell = mda.lib.mdamath.triclinic_box(*TILTED * 10)
    with pytest.raises(od.InputError, match="only the lengths, and the structure does not have the three angles"):
        od.Trajectory(bare_atoms(COUNT), write("a.mdcrd", text + rows_of(cell[:3], 8, 3, 10)), periodic=True)
    cryst = "CRYST1" + "".join(f"{x:9.3f}" for x in cell[:3]) + "".join(f"{x:7.2f}" for x in cell[3:]) + " P 1\n"
    structure = write("a.pdb", cryst + "".join(record(k, number=k) for k in range(COUNT)))
    assert_frame(read_all(structure, "a.mdcrd", periodic=True), TILTED, tolerance=2e-4)
    whole_cell = write("b.mdcrd", text + rows_of(cell, 8, 3, 10))
    assert_frame(read_all(bare_atoms(COUNT), whole_cell, periodic=True), TILTED, tolerance=2e-4)
    with pytest.raises(od.InputError, match="not frames of 33 atoms"):
        od.Trajectory(bare_atoms(33), write("c.mdcrd", text + text[6:]))


def test_amber_restarts_in_text_and_netcdf():
    positions, cell = FRACTIONS @ TILTED * 10, mda.lib.mdamath.triclinic_box(*TILTED * 10)
    coordinates = rows_of(positions.ravel(), 12, 7, 6)
    write("text.rst", f"title\n{COUNT:6}  0.25E+02\n{coordinates * 2}{rows_of(cell, 12, 7, 6)}")
    with netcdf_file("binary.rst7", "w", version=2) as file:
        file.createDimension("atom", COUNT)
        file.createDimension("spatial", 3)
        file.createVariable("coordinates", "d", ("atom", "spatial"))[:] = positions
        file.createVariable("cell_lengths", "d", ("spatial",))[:] = cell[:3]
        file.createVariable("cell_angles", "d", ("spatial",))[:] = cell[3:]
        file.createVariable("time", "d", ()).data[...] = 25
    for name in ("text.rst", "binary.rst7"):
        batch = read_all(bare_atoms(COUNT), name, periodic=True)
        assert_frame(batch, TILTED)
        assert batch.times.tolist() == [25]


@pytest.mark.parametrize("kind", ["pdb", "cif"])
def test_one_cell_for_several_models_is_refused_where_it_is_needed(kind):
    def save_models(residue, second):
        topology = app.Topology()
        added = topology.addResidue(residue, topology.addChain())
        topology.addAtom("O", app.element.oxygen, added), topology.addAtom("H1", app.element.hydrogen, added)
        topology.setPeriodicBoxVectors(np.eye(3) * 3 * unit.nanometer)
        writer = app.PDBFile if kind == "pdb" else app.PDBxFile
        with open(f"a.{kind}", "w") as file:
            writer.writeHeader(topology, file)
            for model, x in enumerate((1.5, second), 1):
                writer.writeModel(topology, [[0.5, 0, 0], [x, 0, 0]], file, model)
        return f"a.{kind}"

    path = save_models("HOH", 1.5)
    for options in ({}, {"periodic": True}):
        with pytest.raises(od.InputError, match=r"one cell for all its frames, but images .*\(3,3,3,90,90,90 in nm"):
            read_all(path, **options)
    assert read_all(path, stop=1).boxes.tolist() == read_all(path, box=np.eye(3) * 3, start=1).boxes.tolist()
    np.testing.assert_allclose(read_all(save_models("LIG", 1.5)).positions[1, 1], [0.15, 0, 0])
    with pytest.raises(od.InputError, match="but its split molecules need each frame's own"):
        read_all(save_models("LIG", 29.5))
    np.testing.assert_allclose(read_all(path, box=np.eye(3) * 3).positions[1, 1], [-0.05, 0, 0], atol=1e-12)


def test_cells_that_follow_their_models():
    np.testing.assert_allclose(read_all(data.PDB_mc, periodic=True).boxes[:, 0, 0], [8, 7, 6])


def test_pdb_and_mmcif_from_openmm_have_the_same_box():
    topology = app.Topology()
    topology.addAtom("AR", app.element.argon, topology.addResidue("AR", topology.addChain()))
    topology.setPeriodicBoxVectors(TILTED * unit.nanometer)
    for writer, name in ((app.PDBFile, "a.pdb"), (app.PDBxFile, "a.cif")):
        writer.writeFile(topology, [[1, 2, 3]], name)
        np.testing.assert_allclose(read_all(name, periodic=True).boxes[0], TILTED, atol=2e-4)
