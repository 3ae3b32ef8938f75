"""Memory over many queries and many Contexts.

These tests count what the allocators have handed out. The resident size would not do: malloc keeps and returns tens of
megabytes of free memory, depending on what ran before, and that both hides leaks and feigns them.
"""

import contextlib
import ctypes
import gc
import sys

import numpy as np
import openmm
import psutil
import pytest
from coresamples import liquid, make_system, on_each_platform, on_reference, start

import openmmdensity as od

MEGABYTE = 2**20
SMALLEST_PYTHON_BLOCK = 16


class Mallinfo2(ctypes.Structure):
    _fields_ = (
        ("arena_and_counts", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("fastbins", ctypes.c_size_t * 2),
        ("allocated", ctypes.c_size_t),
        ("free", ctypes.c_size_t * 2),
    )


def used_heap():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Mallinfo2
    info = mallinfo2()
    return info.allocated + info.mapped + SMALLEST_PYTHON_BLOCK * sys.getallocatedblocks()


def used_device_memory():
    """Bytes in use on the first GPU."""
    with contextlib.suppress(ImportError):
        import pynvml

        pynvml.nvmlInit()
        return pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used
    free, total = pytest.importorskip("cupy").cuda.runtime.memGetInfo()
    return total - free


def measure_growth(target, action, repeats):
    """The growth of the heap and of CUDA's own memory, in bytes. The first fifth of the repeats fills caches."""

    def measure_after(count):
        for _ in range(count):
            action()
        gc.collect()
        if target.name != "CUDA":
            return np.array([used_heap(), 0, 0])
        # Pinned memory bypasses malloc, and shows only in the resident size.
        ctypes.CDLL(None).malloc_trim(0)
        device = used_device_memory()
        return np.array([used_heap(), device, psutil.Process().memory_info().rss])

    before = measure_after(repeats // 5)
    heap, *others = measure_after(repeats - repeats // 5) - before
    return heap, max(others)


@on_reference
def test_a_leak_is_seen_even_where_it_fits_into_freed_memory(target):
    pieces = [np.ones(5000) for _ in range(400)]
    del pieces[::2]
    heap, _ = measure_growth(target, lambda: pieces.append(np.ones(5000)), 100)
    np.testing.assert_allclose(heap, 80 * 5000 * 8, rtol=0.05)


@on_each_platform
@pytest.mark.full_on_opencl
def test_memory_is_flat_over_many_queries(target):
    positions = liquid(20)[0]
    density, pairs = od.DensityForce(), od.NeighborListForce(0.4)
    context = start(target, positions, density, pairs)
    on_device = target.name == "CUDA"

    def query_five_times():
        density.getValues(context)
        pairs.getNeighbors(context, distances=True, device=on_device)
        target.analyzer.density(positions)
        target.analyzer.distances(positions, device=on_device)
        with contextlib.suppress(openmm.OpenMMException):
            target.analyzer.density(positions, particles=[20])

    heap, cuda = measure_growth(target, query_five_times, 2000 if target.name == "OpenCL" else 20_000)
    assert heap < MEGABYTE
    assert cuda < MEGABYTE


@on_each_platform
@pytest.mark.full_on_opencl
@pytest.mark.full
def test_memory_is_flat_over_many_contexts(target):
    positions = liquid(50_000)[0]
    density, pairs = od.DensityForce(), od.NeighborListForce(0.4)
    for force in (density, pairs):
        force.setSources([0, 1])
    system, bare_system = make_system(len(positions), density, pairs), make_system(len(positions))

    def use_a_context():
        context = target.context(system)
        context.setPositions(positions)
        density.getValues(context)
        pairs.getNeighbors(context)

    repeats = 20 if target.name == "OpenCL" else 200
    heap, cuda = measure_growth(target, use_a_context, repeats)
    # What OpenMM and the driver lose without Forces does not count. On PoCL that is 32 bytes for each atom.
    heap -= measure_growth(target, lambda: target.context(bare_system).setPositions(positions), repeats)[0]
    # A Force that kept one double for each atom would lose 0.4 MB with each Context, and 6 MB or more in all.
    assert heap < 2 * MEGABYTE
    assert cuda < 16 * MEGABYTE
