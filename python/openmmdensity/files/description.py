"""What a result file holds apart from its frames, and how that is stored in HDF5 and verified."""

import dataclasses
import hashlib
import json
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

FORMAT = "openmm-density"
FORMAT_VERSION = 1


class FileFormatError(ValueError):
    """A file is not a result file, or is truncated, edited or of a newer format version."""


@dataclasses.dataclass(frozen=True)
class Field:
    """An array that every frame has.

    Parameters
    ----------
    dtype
        The name of a NumPy type of numbers.
    shape
        That of one frame's array. The dataset has the shape ``(frames, *shape)``.
    unit
        As text, such as "nm".
    ragged
        Whether a frame instead has any number of rows of that shape, stored end to end with those of the other frames.
        All ragged fields of a file have the same number in a frame.
    """

    dtype: str
    shape: tuple[int, ...] = ()
    unit: str = ""
    ragged: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", np.dtype(self.dtype).name)
        object.__setattr__(self, "shape", tuple(int(size) for size in self.shape))


@dataclasses.dataclass(eq=False)
class Description:
    """The kind of a file, its per-frame fields, and the attributes and arrays that hold for all its frames.

    A file can be continued only with an equal description.

    Parameters
    ----------
    kind
        A word such as "density", by which ``load`` chooses its class.
    fields
        The arrays that every frame has, by name.
    attributes
        Single numbers and texts.
    constants
        Arrays of numbers or texts. One named "atoms/name" is the dataset "name" of the group "atoms".
    dimensions
        Names for the axes of fields and constants, apart from that of the frames. They do not count for equality.
    """

    kind: str
    fields: dict[str, Field] = dataclasses.field(default_factory=dict)
    attributes: dict[str, str | int | float | bool] = dataclasses.field(default_factory=dict)
    constants: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    dimensions: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    def datasets(self) -> dict[str, Field]:
        """Return the datasets that hold the frames: the fields, and the ranges, times and steps."""
        if not self.fields:
            return {}
        ranges = {"ranges": Field("int64", (2,))} if any(field.ragged for field in self.fields.values()) else {}
        return self.fields | ranges | {"times": Field("float64", unit="ps"), "steps": Field("int64")}

    def table(self, group: str) -> dict[str, NDArray[Any]]:
        """Return the constants in one group, such as "atoms", by their names within it."""
        prefix = f"{group}/"
        return {name.removeprefix(prefix): array for name, array in self.constants.items() if name.startswith(prefix)}

    def summary(self) -> dict[str, Any]:
        """Return the description as JSON values, with a digest standing for each array."""
        return {
            "kind": self.kind,
            **{name: np.asarray(value).item() for name, value in self.attributes.items()},
            **{name: _digest(array) for name, array in self.constants.items()},
            **{name: f"{field.dtype} {list(field.shape)} {field.unit}".strip() for name, field in self.fields.items()},
        }


def require_same(path: object, stored: dict[str, Any], wanted: dict[str, Any], with_chains: bool = False) -> None:
    """Refuse to continue a file whose summary differs from the new run's, naming the first difference.

    Chains may have been given names of their own since, which changes no number.
    """
    for name in wanted | stored:
        if stored.get(name) != wanted.get(name) and (with_chains or not name.endswith("/chainId")):
            raise ValueError(
                f"cannot append to {path}: '{name}' is {stored.get(name, 'absent')} in the file but "
                f"{wanted.get(name, 'absent')} in this run; use the original settings or another file"
            )


def require_version(path: object, version: object) -> None:
    """Refuse any format version but the one that this release knows."""
    if not isinstance(version, int | np.integer) or version < 1:
        raise FileFormatError(f"{path} has been edited or damaged: its format version is {version}")
    if version > FORMAT_VERSION:
        raise FileFormatError(
            f"{path} has format version {version}, but this release reads up to version {FORMAT_VERSION}; "
            "upgrade openmm-density"
        )


def store_description(file: h5py.File, description: Description) -> None:
    """Write the attributes and constants, and a manifest by which `read_description` finds and checks them."""
    manifest = {
        "attributes": list(description.attributes),
        "constants": list(description.constants),
        "fields": {name: dataclasses.asdict(field) for name, field in description.fields.items()},
        "checksum": _checksum(description),
    }
    file.attrs.update(format=FORMAT, formatVersion=FORMAT_VERSION, kind=description.kind, manifest=json.dumps(manifest))
    file.attrs.update(description.attributes)
    for name, array in description.constants.items():
        if array.dtype.kind == "U":
            text = np.array([item.encode() for item in array.tolist()], dtype="S")
            array = text.astype(h5py.string_dtype(length=text.itemsize))
        file[name] = array


def read_description(file: h5py.File, path: object) -> Description:
    """Read a file's description, and check it against its checksum."""
    if str(file.attrs.get("format")) != FORMAT:
        raise FileFormatError(f"{path} is an HDF5 file, but not one written by openmm-density")
    require_version(path, file.attrs.get("formatVersion"))
    try:
        manifest = json.loads(file.attrs["manifest"])
        description = Description(
            file.attrs["kind"],
            {name: Field(**field) for name, field in manifest["fields"].items()},
            {name: np.asarray(file.attrs[name]).item() for name in manifest["attributes"]},
            {name: _read_constant(file[name]) for name in manifest["constants"]},
        )
        if _checksum(description) != manifest["checksum"]:
            raise ValueError("its settings or atom identities do not match their checksum")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise FileFormatError(f"{path} has been edited or damaged: {error}") from error
    return description


def require_datasets(file: h5py.File, description: Description, path: object, ragged: bool) -> None:
    """Check the type, shape and unit of the datasets that are `ragged`, or of the others."""
    for name, field in reversed(description.datasets().items()):
        if field.ragged != ragged:
            continue
        problem = f"{path} has been edited or damaged:"
        if name not in file:
            raise FileFormatError(f"{problem} '{name}' is missing")
        frames = len(file["steps"])
        dataset, shape = file[name], (int(file["ranges"][-1, 1]) if ragged and frames else frames, *field.shape)
        if dataset.shape != shape or dataset.dtype != field.dtype:
            raise FileFormatError(
                f"{problem} '{name}' is {dataset.dtype} {dataset.shape} but should be {field.dtype} {shape}"
            )
        if dataset.attrs.get("unit", "") != field.unit:
            raise FileFormatError(f"{problem} the unit of '{name}' should be '{field.unit}'")


def _read_constant(dataset: h5py.Dataset) -> NDArray[Any]:
    array: NDArray[Any] = dataset[...]
    return np.array([item.decode() for item in array.tolist()], dtype=str) if array.dtype.kind == "S" else array


def _digest(array: NDArray[Any]) -> str:
    data = json.dumps(array.tolist()).encode() if array.dtype.kind == "U" else np.ascontiguousarray(array).data
    return f"{'x'.join(map(str, array.shape))} entries (digest {hashlib.sha256(data).hexdigest()[:12]})"


def _checksum(description: Description) -> str:
    return hashlib.sha256(json.dumps(description.summary(), sort_keys=True).encode()).hexdigest()[:16]
