"""Names for the axes of a file's datasets, as the dimension scales by which netCDF and xarray read HDF5."""

import h5py
import numpy as np

from .description import Description

# By this name netCDF knows a scale that has no values of its own.
_NO_VALUES = "This is a netCDF dimension but not a netCDF variable.{:10d}"
_FRAME, _ENTRY = "frame", "entry"
#: The axes of datasets that a description need not name, after any of the frames or the entries.
_SHARED = {
    "particles": ("particle",),
    "sources": ("source",),
    "ranges": ("bound",),
    "checks": ("check",),
    "boxes": ("vector", "xyz"),
    "vectors": ("xyz",),
    "shifts": ("vector",),
    "offsets": ("rowBound",),
    "selected": ("particle",),
    "fingerprints": ("byte",),
    "query": ("byte",),
    "part": ("partAtom",),
    "fit": ("fittedAtom",),
    "points": ("point", "xyz"),
    "reference": ("referenceAtom", "xyz"),
}
_OF_ATOMS = ("groups", "excluded", "radii", "weights", "charges", "types")


def name_dimensions(file: h5py.File, description: Description) -> None:
    """Give every axis a dimension. One that the description leaves unnamed is named after its dataset."""
    growing = {name: _ENTRY if field.ragged else _FRAME for name, field in description.datasets().items()}
    growing |= {"checks": _FRAME} if "checks" in file else {}
    scales: dict[tuple[str, int | None], h5py.Dataset] = {}
    for name in (*growing, *description.constants):
        dataset = file[name]
        axes: list[tuple[str, int | None]] = [(growing[name], None)] if name in growing else []
        names = _list_names(name, description)
        for index, size in enumerate(dataset.shape[len(axes) :]):
            axes.append((names[index] if index < len(names) else f"{name.replace('/', '_')}Axis{index + 1}", size))
        for dimension, (label, size) in zip(dataset.dims, axes, strict=True):
            if (label, size) not in scales:
                scales[label, size] = _make_scale(file, label, size)
            dimension.attach_scale(scales[label, size])
            dimension.label = scales[label, size].name[1:]
    if growing:
        file.attrs["coordinates"] = np.bytes_("steps times")


def _list_names(name: str, description: Description) -> tuple[str, ...]:
    constants, group = description.constants, name.rpartition("/")[0]
    if name in description.dimensions:
        return description.dimensions[name]
    if group == "atoms":
        return (
            "particle" if np.array_equal(constants["atoms/index"], constants.get("particles", ())) else "namedAtom",
        )
    if group in ("residues", "labels"):
        return (group.removesuffix("s"),)
    if name in _OF_ATOMS and name in constants:
        return ("atom" if len(constants[name]) == description.attributes.get("numAtoms") else "particle",)
    return _SHARED.get(name, ())


def _make_scale(file: h5py.File, label: str, size: int | None) -> h5py.Dataset:
    """Without a size it is unlimited, and readers take its length from the datasets."""
    while label in file:
        label += "_"
    scale = file.create_dataset(label, (size or 0,), "f4", maxshape=None if size else (None,), track_times=False)
    scale.make_scale(_NO_VALUES.format(size or 0))
    return scale
