"""Files that a release wrote still open whole. They are of the first 14 residues of adenylate kinase in two frames."""

from pathlib import Path

import numpy as np
import pytest
from framesamples import contents
from scipy.spatial.distance import pdist
from trajectorysamples import ADK, read_positions

import openmmdensity as od

DATA = Path(__file__).parents[1] / "data"
DISTANCES = np.array([pdist(frame) for frame in read_positions(ADK, "name CA and resid 1:14")[::60]])


@pytest.mark.parametrize(
    "kind", ["burial", "rdf", "contacts", "hbonds", "distances", "resemblance", "field", "solvation"]
)
def test_every_kind_has_its_frames_a_summary_a_series_and_a_plot(kind, tmp_path):
    stored = contents(DATA / f"{kind}-v1.h5")
    with od.load(DATA / f"{kind}-v1.h5") as file:
        assert (file.kind, len(file), file.series().numRows) == (kind, 2, 2)
        for name in file.description.fields:
            np.testing.assert_array_equal(getattr(file, name), stored[name])
        assert file.summary().numRows > 0
        file.plot(tmp_path / "plot.png")


def test_their_numbers_keep_their_meaning():
    rdf, contacts = (od.load(DATA / f"{kind}-v1.h5") for kind in ("rdf", "contacts"))
    assert rdf.summary()["count"].tolist() == (2 * np.histogram(DISTANCES, 4, (0, 0.8))[0]).tolist()
    np.testing.assert_array_equal(contacts.contactMap().frequencies[np.triu_indices(14, 1)], (DISTANCES < 0.8).mean(0))
    assert od.load(DATA / "hbonds-v1.h5").summary()["occupancy"].tolist() == [1, 1, 0.5, 0.5, 0.5, 0.5, 0.5]
    burial = od.load(DATA / "burial-v1.h5").summary()
    np.testing.assert_allclose(burial["relativeArea"], burial["areaNm2"] / [2.24, 2.74, 1.97])
