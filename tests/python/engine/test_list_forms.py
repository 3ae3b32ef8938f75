"""The forms of a list that models take, made on a CUDA device."""

import gc

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_targets, start
from listsamples import FIELDS, arrays_of, assert_list, make_batch

import openmmdensity as od

pytestmark = on_targets(("CUDA", "mixed"))
POSITIONS, BATCH = make_batch([0, 700, 3, 40, 0, 1, 2000])


def assert_forms(found, host):
    """A list on the device gives there what the same list gives on the host."""
    assert_list(found, arrays_of(host), arrays_of(host), np.float32)
    wide = host.padded().shape[1] + 3
    for form, expected in zip(
        (found.edgeIndex(), found.padded(), found.padded(wide)),
        (host.edgeIndex(), host.padded(), host.padded(wide)),
        strict=True,
    ):
        assert isinstance(form, od.DeviceArray)
        np.testing.assert_array_equal(form.numpy(), expected, strict=True)
    np.testing.assert_array_equal(found.pairs(), host.pairs())


@pytest.mark.parametrize("particles", [None, [], range(2500, 0, -7)], ids=["all", "none", "some"])
@pytest.mark.parametrize(("method", "size"), [("neighbors", 0.4), ("neighbors", 1e-6), ("nearest", 12)])
def test_forms_equal_the_hosts(target, method, size, particles):
    keywords = {"particles": particles, "dtype": np.float32, **BATCH, **FIELDS}
    query = getattr(target.analyzer, method)
    assert_forms(query(POSITIONS, size, device=True, **keywords), query(POSITIONS, size, **keywords))


def test_too_small_a_width_gives_the_one_needed(target):
    found = target.analyzer.neighbors(POSITIONS, 0.4, **BATCH, device=True)
    needed = found.counts().max()
    with pytest.raises(openmm.OpenMMException, match=f"width must be at least {needed}, .* got {needed - 1}"):
        found.padded(needed - 1)
    with pytest.raises(openmm.OpenMMException, match=r"needs .* GB"):
        found.padded(10**9)


def test_the_lists_of_a_stack_outlive_each_other_and_their_analyzer(target):
    stack = np.array([liquid(301, seed)[0] * scale for seed, scale in enumerate([1, 9, 0.9, 1.1])])
    keywords = {"dtype": np.float32, **FIELDS}
    analyzer = od.Analyzer("CUDA")
    lists = analyzer.neighbors(stack, 0.4, device=True, **keywords)[1:]
    del analyzer
    gc.collect()
    for found, host in zip(lists, target.analyzer.neighbors(stack, 0.4, **keywords)[1:], strict=True):
        assert_forms(found, host)


def test_a_context_makes_the_forms_of_its_lists(target):
    positions, box = liquid(900)
    force = od.NeighborListForce(0.4, periodic=True)
    context = start(target, positions, force, box=box)
    keywords = {"dtype": np.float32, **FIELDS}
    assert_forms(force.getNeighbors(context, device=True, **keywords), force.getNeighbors(context, **keywords))
    assert_forms(force.getNearest(context, 5, device=True, **keywords), force.getNearest(context, 5, **keywords))


def test_counts_and_pairs_download_only_what_they_need(target, monkeypatch):
    found = target.analyzer.neighbors(POSITIONS, 0.4, **BATCH, **FIELDS, device=True)
    downloaded, download = [], od.DeviceArray.numpy
    monkeypatch.setattr(od.DeviceArray, "numpy", lambda array: downloaded.append(array) or download(array))
    found.counts()
    assert downloaded == [found.offsets]
    found.pairs()
    assert downloaded == [found.offsets, found.offsets, found.indices]


@pytest.mark.parametrize("name", ["torch", "cupy", "jax"])
def test_other_libraries_take_the_views_of_a_stack(target, name):
    library = pytest.importorskip(name)
    if name == "jax":
        library.config.update("jax_enable_x64", True)
    consume = library.numpy.from_dlpack if name == "jax" else library.from_dlpack
    stack = np.array([liquid(101, seed)[0] for seed in range(5)])
    keywords = {"particles": range(0, 101, 2), "sources": range(101), "shifts": True}
    lists = od.Analyzer("CUDA").neighbors(stack, 0.4, device=True, **keywords)
    lists += target.analyzer.neighbors(stack, 0.4, device=True, **keywords)
    for found, host in zip(lists, 2 * target.analyzer.neighbors(stack, 0.4, **keywords), strict=True):
        for array in ("offsets", "indices", "shifts"):
            assert (consume(getattr(found, array)) + 0).tolist() == getattr(host, array).tolist()
