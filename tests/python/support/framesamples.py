"""Descriptions and reproducible frames for the tests of result files."""

import h5py
import numpy as np

from openmmdensity import Measure, files, load

PRODUCT = Measure.distanceProduct()
SUM = Measure.distanceSum()


def waters(count):
    residues = np.arange(count) // 3
    names, elements = np.resize(["O", "H1", "H2"], count), np.resize(["O", "H", "H"], count)
    return files.Atoms(names, elements, residues, ["HOH"] * count, residues + 1, ["A"] * count)


def density(count=5, measure=PRODUCT, **options):
    return files.describeDensity(measure, waters(count), **options)


def neighbors(count=5):
    """The layout of a neighbor file, which has fixed and ragged fields of several types."""
    fields = {
        "offsets": files.Field("int64", (count + 1,)),
        "indices": files.Field("int32", ragged=True),
        "distances": files.Field("float64", unit="nm", ragged=True),
        "vectors": files.Field("float64", (3,), "nm", ragged=True),
        "shifts": files.Field("int32", (3,), ragged=True),
        "boxes": files.Field("float64", (3, 3), "nm"),
    }
    attributes = {"cutoff": 0.5, "periodic": True, "half": False, "numAtoms": count}
    return files.Description(
        "neighbors", fields, attributes, waters(count).selection(None, None, None) | waters(count).constants()
    )


def frame(description, step, pairs=3000):
    """Return arrays that depend only on the step. Every fifth frame has empty ragged fields."""
    rows = step * 7919 % pairs if step % 5 else 0
    arrays = {}
    for name, field in description.fields.items():
        shape = (rows, *field.shape) if field.ragged else field.shape
        arrays[name] = ((np.arange(np.prod(shape, dtype=int)) + step) % 8191 + 1).astype(field.dtype).reshape(shape)
    return arrays


def write(path, description, steps, pairs=3000, **options):
    with files.openWriter(path, description, **options) as writer:
        for step in steps:
            writer.append(step, step / 4, **frame(description, step, pairs))
    return path


def contents(path):
    """Return every dataset and attribute as plain h5py sees it."""
    with h5py.File(path) as file:
        found = dict(file.attrs)
        file.visititems(lambda name, item: found.update({name: item[...]} if isinstance(item, h5py.Dataset) else {}))
    return found


def assert_frames(path, description, steps, pairs=3000):
    """Check that both `load` and plain h5py find exactly these frames."""
    steps = list(steps)
    frames = [frame(description, step, pairs) for step in steps]
    with load(path) as loaded, h5py.File(path) as plain:
        assert loaded.steps.tolist() == plain["steps"][:].tolist() == steps
        assert loaded.times.tolist() == plain["times"][:].tolist() == [step / 4 for step in steps]
        for name, field in description.fields.items():
            parts = [arrays[name] if field.ragged else arrays[name][None] for arrays in frames]
            expected = np.concatenate([np.empty((0, *field.shape), field.dtype), *parts])
            assert np.array_equal(plain[name][...], expected), name
            assert not steps or np.array_equal(loaded.frame(-1)[name], frames[-1][name]), name
