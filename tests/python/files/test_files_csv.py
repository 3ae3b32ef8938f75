"""Densities as CSV."""

import csv
import decimal
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from framesamples import PRODUCT, SUM, density, write

from openmmdensity import Measure, files
from openmmdensity.files.densitycsv import DensityCsvWriter
from openmmdensity.files.table import format_rows


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.csv"


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def named(names):
    return files.describeDensity(PRODUCT, files.Atoms(names, names, range(len(names)), names, names, names))


def test_rows_carry_identities_and_exact_values(path):
    values = np.random.default_rng(0).normal(size=(2, 2))
    with DensityCsvWriter(path, density(9, SUM, particles=[7, 0])) as writer:
        writer.extend([10, 20], [0.5, 1.0], values=values)
    rows = rows_of(path)
    assert [float(row.pop("value")) for row in rows] == values.ravel().tolist()
    assert rows[2] == {
        "step": "20",
        "timePs": "1.0",
        "atomIndex": "7",
        "atomName": "H1",
        "element": "H",
        "residueIndex": "2",
        "residueName": "HOH",
        "residueId": "3",
        "chainId": "A",
        "description": "",
    }
    stated = json.loads(rows[0]["description"])
    assert (stated["formatVersion"], stated["measure"], stated["unit"]) == (1, "distanceSum", "nm")


def test_per_residue_columns(path):
    header = write(path, density(9, perResidue=True), [1]).read_text().splitlines()[0]
    assert header == "step,timePs,residueIndex,residueName,residueId,chainId,value,description"


@pytest.mark.parametrize(
    ("selection", "counts"),
    [({}, [3, 3, 3, 3]), ({"sources": [0]}, [0, 1, 1, 1]), ({"groups": [7, 7, 7, -1]}, [1, 1, 1, 3])],
)
def test_geometric_mean_counts_only_contributing_sources(path, selection, counts):
    measure = Measure.distanceProduct(0.1)
    with DensityCsvWriter(path, density(4, measure, **selection)) as writer:
        writer.append(1, 0, values=np.array(counts) * math.log(2.5 / 0.1))
    for row, count in zip(rows_of(path), counts, strict=True):
        mean = row["geometricMeanDistanceNm"]
        assert float(mean) == pytest.approx(2.5, rel=1e-14) if count else mean == ""
        assert float(row["product"]) == 25**count


def write_product(logarithm):
    return format_rows(("p", np.array([logarithm]))).tobytes().decode().strip()


@pytest.mark.parametrize("logarithm", [0, 1, -1, math.log(9.9999999), 10415.7, -10415.7, 1.5e6])
def test_product_text_matches_decimal_arithmetic(logarithm):
    assert decimal.Decimal(write_product(logarithm)) == decimal.Context(prec=6).exp(decimal.Decimal(logarithm))


def test_product_of_a_coincident_pair_is_zero():
    assert write_product(-math.inf) == "0"


def test_names_stay_text(path):
    kept = ["O5'", 'H5"', "a,b", "two\nlines", "Cβ", "", "-3", "Na+"]
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@A1", " =1", "\tx", "\r=1"]
    description = named(kept + formulas)
    write(write(path, description, [1]), description, [2], append=True)
    for column in ("atomName", "element", "residueName", "residueId", "chainId"):
        assert [row[column] for row in rows_of(path)] == 2 * (kept + [f"'{name}" for name in formulas])


def test_append_mends_a_file_cut_anywhere(tmp_path, path):
    description = named(["a\nb", "β"])
    whole = write(tmp_path / "whole.csv", description, range(3)).read_bytes()
    for size in [*range(whole.index(b"\n") + 1, len(whole) - 300, 7), *range(len(whole) - 300, len(whole) + 1)]:
        path.write_bytes(whole[:size])
        with DensityCsvWriter(path, description, append=True) as writer:
            done = len(writer)
        assert write(path, description, range(done, 3), append=True).read_bytes() == whole


@pytest.mark.parametrize("step", [-1, 1])
def test_resuming_from_an_earlier_step_gives_the_uninterrupted_file(tmp_path, path, step):
    write(path, density(), range(4))
    with DensityCsvWriter(path, density(), append=True) as writer, pytest.warns(UserWarning, match="at step 3"):
        writer.discardAfter(step)
    write(path, density(), range(step + 1, 6), append=True)
    assert path.read_bytes() == write(tmp_path / "whole.csv", density(), range(6)).read_bytes()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('formatVersion"": 1', 'formatVersion"": 2'), "format version 2"),
        (lambda text: text.replace("{", "["), "description in its first row has been edited"),
        (lambda text: text.replace("timePs", "time"), "its columns are not"),
        (lambda text: text + "a note\n", "frame 2 has been edited"),
        (lambda text: "".join(np.delete(text.splitlines(keepends=True), 7)), "frame 1 has been edited"),
    ],
)
def test_an_edited_table_is_named_and_left_alone(path, edit, message):
    edited = edit(write(path, density(), [1, 2]).read_text())
    path.write_text(edited)
    with pytest.raises(files.FileFormatError, match=message):
        write(path, density(), [3], append=True)
    assert path.read_text() == edited


def test_a_version_1_table_continues(path):
    shutil.copy(Path(__file__).parents[1] / "data" / "density-v1.csv", path)
    assert [row["step"] for row in rows_of(write(path, density(), [6], append=True))][::5] == ["1", "2", "5", "6"]
