"""Result files open in xarray, with names for their dimensions."""

import numpy as np
import pytest
from trajectorysamples import ADK, ALPHA, run

import openmmdensity as od
from openmmdensity import files

xarray = pytest.importorskip("xarray")
pytest.importorskip("h5netcdf")
pytestmark = pytest.mark.filterwarnings("error::UserWarning:xarray")


@pytest.mark.parametrize(
    ("command", "name", "dimensions"),
    [
        ("density", "values", "frame particle"),
        ("density --per-residue", "values", "frame residue"),
        ("burial --points 20", "areas", "frame residue"),
        ("rdf --box 9,9,9", "counts", "frame bin"),
        ("contacts", "pairs", "entry side"),
        ("neighbors --periodic --box 9,9,9 --distances --vectors --shifts", "vectors", "entry xyz"),
        ("distances", "distances", "frame pair"),
        ("similar --frame 0", "distances", "frame"),
        ("field --explicit --atoms all", "field", "frame site xyz"),
    ],
)
def test_xarray_opens_each_kind(tmp_path, command, name, dimensions):
    path = tmp_path / "a.h5"
    run(*command.split(), *ADK, *ALPHA, "--stop", 2, "-o", path)
    run(*command.split(), *ADK, *ALPHA, "--stop", 3, "-o", path, "--resume")
    with xarray.open_datatree(path, engine="h5netcdf") as tree, od.load(path) as file:
        assert tree[name].dims == tuple(dimensions.split())
        assert tree["steps"].values.tolist() == [0, 1, 2]
        np.testing.assert_array_equal(tree[name], getattr(file, name))
        assert not [each for node in tree.subtree for each in node.dims if "Axis" in each or "phony" in each]
        if file.atoms:
            assert tree["atoms/name"].values.astype(str).tolist() == file.atoms["name"].tolist()


def test_a_file_of_ones_own_gets_dimensions_too(tmp_path):
    fields = {"frame": files.Field("float32", (3,)), "nothing": files.Field("int32", (0,))}
    with files.FrameWriter(tmp_path / "a.h5", files.Description("own", fields)) as writer:
        writer.append(0, 0.0, frame=[1, 2, 3], nothing=np.empty(0, np.int32))
        with xarray.open_dataset(tmp_path / "a.h5", engine="h5netcdf") as opened:
            assert opened["frame"].sizes == {"frame_": 1, "frameAxis1": 3}
