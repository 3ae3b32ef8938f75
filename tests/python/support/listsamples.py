"""Seeded batches, and a NumPy brute force for neighbor lists and the k nearest."""

import functools
import itertools
import pickle

import numpy as np

FIELDS = {"distances": True, "vectors": True, "shifts": True}
SKEW = np.array([[1, 0, 0], [1.4, 1, 0], [-0.45, 0.4, -0.9]])
DODECAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])


def make_batch(sizes, seed=0, density=100):
    """Positions, and the keywords of a ragged batch whose cells differ in shape and in their periodic axes."""
    random = np.random.default_rng(seed)
    shapes = itertools.cycle([np.eye(3), SKEW, DODECAHEDRON])
    axes = itertools.cycle([(1, 1, 1), (1, 1, 1), (0, 0, 0), (1, 0, 1), (1, 1, 1), (0, 1, 0), (1, 1, 1)])
    boxes = np.reshape([next(shapes) * (max(size, 2) / density) ** (1 / 3) for size in sizes], (-1, 3, 3))
    periodic = np.array([next(axes) for _ in sizes], bool).reshape(-1, 3)
    parts = [random.uniform(-0.2, 1.2, (size, 3)) @ box for size, box in zip(sizes, boxes, strict=True)]
    keywords = {"systems": np.cumsum([0, *sizes]), "box": boxes * periodic[:, :, None], "periodic": periodic}
    return np.concatenate([np.empty((0, 3)), *parts]), keywords


@functools.cache
def list_steps(box_bytes, radius):
    """A box's dual vectors, and the shifts from a rounded separation that can lie within a radius."""
    box = np.frombuffer(box_bytes).reshape(3, 3)
    dual = np.linalg.pinv(box) * box.any(axis=1)
    reach = np.floor(radius * np.linalg.norm(dual, axis=0) + 0.501).astype(int)
    return dual, np.argwhere(np.ones(2 * reach + 1)) - reach


def images_within(deltas, box, radius):
    """(source, shift, vector, distance) of every image closer than a radius, and of some that are farther."""
    dual, steps = list_steps(box.tobytes(), radius)
    shifts = (steps - np.rint(deltas @ dual)[:, None]).reshape(-1, 3)
    sources = np.repeat(np.arange(len(deltas)), len(steps))
    vectors = deltas[sources] + ((shifts[:, :1] * box[0] + shifts[:, 1:2] * box[1]) + shifts[:, 2:] * box[2])
    squares = vectors * vectors
    return sources, shifts, vectors, np.sqrt((squares[:, 0] + squares[:, 1]) + squares[:, 2])


def brute_row(positions, box, i, sources, cutoffs, k):
    """(j, shift, vector, distance) of each entry of a row, in its order. `cutoffs` has one for each source."""
    largest = cutoffs.max(initial=0)
    is_growing = k is not None and box.any() and len(sources) > 0
    radius = (
        min(largest, np.linalg.norm(box[box.any(axis=1)], axis=1).min() / 3)
        if is_growing
        else largest
        if largest < np.inf
        else 0
    )
    while True:
        places, shifts, vectors, distances = images_within(positions[sources] - positions[i], box, radius)
        is_entry = (distances < cutoffs[places]) & ((sources[places] != i) | shifts.any(axis=1))
        if not is_growing or radius >= largest or np.sum(is_entry & (distances < radius)) >= k:
            break
        radius = min(1.5 * radius, largest)
    atoms, shifts, vectors, distances = (array[is_entry] for array in (sources[places], shifts, vectors, distances))
    order = np.lexsort((*shifts.T[::-1], atoms, *([] if k is None else [distances])))[:k]
    return atoms[order], shifts[order], vectors[order], distances[order]


def brute_list(*arguments, **keywords):
    """The arrays that `neighbors`, or with k `nearest`, must give for one frame or ragged batch, on every platform."""
    return dict(recall_list(pickle.dumps((arguments, keywords))))


@functools.cache
def recall_list(call):
    arguments, keywords = pickle.loads(call)
    return compute_list(*arguments, **keywords)


def compute_list(positions, cutoff=None, k=None, *, box=None, periodic=True, systems=None, types=None, **selection):
    positions = np.asarray(positions, float).reshape(-1, 3)
    size = len(positions)
    systems = np.array([0, size] if systems is None else systems)
    shape = (len(systems) - 1, 3)
    boxes = np.broadcast_to(0.0 if box is None else box, (*shape, 3)) * np.broadcast_to(periodic, shape)[:, :, None]
    system_of = np.repeat(np.arange(shape[0]), np.diff(systems))
    particles = np.array(selection.get("particles", range(size)), int)
    sources = np.sort(np.array(selection.get("sources", particles), int))
    groups = selection.get("groups")
    rows = []
    for i in particles:
        own = sources[system_of[sources] == system_of[i]]
        own = own if groups is None else own[np.take(groups, own) != groups[i]]
        limit = np.inf if cutoff is None else cutoff if types is None else np.asarray(cutoff)[types[i], types[own]]
        row = brute_row(positions, boxes[system_of[i]], i, own, np.broadcast_to(limit, own.shape).astype(float), k)
        if selection.get("half") and i in sources:
            is_positive = np.array([tuple(shift) > (0, 0, 0) for shift in row[1]], bool)
            is_kept = (row[0] > i) | ~np.isin(row[0], particles) | ((row[0] == i) & is_positive)
            row = [array[is_kept] for array in row]
        rows.append(row)
    nothing = np.empty(0, int), np.empty((0, 3)), np.empty((0, 3)), np.empty(0)
    atoms, shifts, vectors, distances = (np.concatenate(parts) for parts in zip(nothing, *rows, strict=True))
    return {
        "offsets": np.cumsum([0, *(len(row[0]) for row in rows)]),
        "indices": atoms.astype(np.int32),
        "shifts": shifts.astype(np.int32),
        "vectors": vectors,
        "distances": distances,
    }


def assert_list(found, expected, fields=FIELDS, dtype=np.float64):
    """Compares every bit of the arrays that were asked for. The others must be absent."""
    found = found.toHost()
    for name, array in expected.items():
        if name in FIELDS and name not in fields:
            assert getattr(found, name) is None
        else:
            rounded = array.astype(dtype) if array.dtype.kind == "f" else array
            np.testing.assert_array_equal(getattr(found, name), rounded, strict=True, err_msg=name)


def check_neighbors(target, positions, cutoff, **keywords):
    """Checks a list with every field and with none, since they take different paths."""
    expected = brute_list(positions, cutoff, **keywords)
    for fields in (FIELDS, {}):
        assert_list(target.analyzer.neighbors(positions, cutoff, **keywords, **fields), expected, fields)
    return expected


def check_nearest(target, positions, k, cutoff=None, **keywords):
    expected = brute_list(positions, cutoff, k, **keywords)
    for fields in (FIELDS, {}):
        assert_list(target.analyzer.nearest(positions, k, cutoff, **keywords, **fields), expected, fields)
    return expected


def arrays_of(found):
    """A list's arrays, as brute_list gives them."""
    host = found.toHost()
    return {name: getattr(host, name) for name in ("offsets", "indices", *FIELDS) if getattr(host, name) is not None}
