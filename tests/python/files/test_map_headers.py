"""Where readers that go by a map's NSTART, as the CCP4 format defines it, put the map."""

import contextlib

import gemmi
import numpy as np
import pytest

import openmmdensity as od


@pytest.mark.parametrize(
    ("name", "origin", "off_by"),
    [
        ("map.ccp4", [-3.0, 0.6, 12.0], None),
        ("map.mrc", [-3.0, 0.6, 12.0], None),
        ("map.ccp4", [-3.03, 0.64, 12.0], "0.05 nm"),
    ],
)
def test_a_map_lies_on_its_structure_by_nstart(tmp_path, name, origin, off_by):
    grid, values = od.Grid(origin, [0.1, 0.2, 0.3], [4, 5, 6]), np.zeros((4, 5, 6))
    values[1, 3, 2] = 1
    with pytest.warns(UserWarning, match=f"{off_by} from its structure") if off_by else contextlib.nullcontext():
        od.DielectricMap(values, grid).save(tmp_path / name)
    read = gemmi.read_ccp4_map(str(tmp_path / name))
    start, steps = (np.array([read.header_i32(word + axis) for axis in range(3)]) for word in (5, 8))
    place = (start + np.argwhere(read.grid.array)[0]) * np.array(read.grid.unit_cell.parameters[:3]) / steps / 10
    np.testing.assert_allclose(place, [-2.9, 1.2, 12.6], atol=1e-5)


def test_an_mrc_map_between_steps_says_that_it_needs_origin(tmp_path):
    with pytest.warns(UserWarning, match="place a .mrc map by NSTART alone show it 5 nm from"):
        od.DielectricMap(np.ones((2, 2, 2)), od.Grid([3, 4, 0], 0.7, [2, 2, 2])).save(tmp_path / "map.mrc")
