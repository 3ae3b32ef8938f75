"""Living on one GPU with PyTorch and CuPy: memory, streams, graph captures and the DLPack protocol."""

import contextlib
import ctypes
import gc
import os
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_each_platform, on_targets
from openmm import app

import openmmdensity as od

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
on_cuda = on_targets(("CUDA", "mixed"))
POSITIONS, BOX = liquid(600)
MEASURE = od.Measure.coordination(0.35, cutoff=0.7)
#: About a second of a GPU's clock.
LONG_WAIT = 2_000_000_000


@pytest.fixture
def torch(target):
    library = pytest.importorskip("torch")
    yield library
    library.cuda.synchronize()
    library.cuda.empty_cache()


def density(analyzer, positions=POSITIONS, **keywords):
    return analyzer.density(positions, MEASURE, box=BOX, **keywords)


def open_capsule(capsule):
    """The major version and the flags of a DLManagedTensorVersioned, to read or to change."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint32.from_address(address), ctypes.c_uint64.from_address(address + 24)


class Claimant:
    """An array on the host that claims to be on GPU 0, and that only DLPack 1.0 can export as it is read-only."""

    def __init__(self, array, major=1):
        self.array, self.shape, self.major = np.array(array), np.shape(array), major
        self.array.flags.writeable = False

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version=None):
        capsule = self.array.__dlpack__(max_version=max_version)
        open_capsule(capsule)[0].value = self.major
        return capsule


@contextlib.contextmanager
def small_card(torch, free):
    ballast = [torch.empty(max(torch.cuda.mem_get_info()[0] - int(free), 1), dtype=torch.uint8, device="cuda")]
    if torch.cuda.mem_get_info()[0] < 0.9 * free:
        pytest.skip(f"this needs a GPU with {free / 1e9:g} GB free")
    yield
    ballast.clear()


def make_large(analyzer, size):
    return analyzer.distances(liquid(40_000)[0], count=int(size) // 8, device=True)


@on_cuda
@pytest.mark.parametrize("is_lent", [False, True])
def test_dropped_results_leave_a_small_card_to_others(target, torch, is_lent):
    analyzer = od.Analyzer("CUDA")
    make_large(analyzer, 80)
    with small_card(torch, 5e9):
        results = [make_large(analyzer, 1.2e9) for _ in range(3)]
        results = [torch.from_dlpack(result) for result in results] if is_lent else results
        del results
        assert len(make_large(analyzer, 2.5e9)) == 312_500_000
        assert len(torch.empty(4_000_000_000, dtype=torch.uint8, device="cuda"))


@on_cuda
@pytest.mark.parametrize("device", [False, True])
def test_what_other_analyzers_keep_idle_does_not_keep_a_result_out(target, torch, device):
    first, second = od.Analyzer("CUDA"), od.Analyzer("CUDA")
    make_large(second, 80)
    room = torch.cuda.mem_get_info()[0] // 10
    torch.from_dlpack(make_large(first, min(room, 2.4e9)))
    count = int(0.9 * min(room, 2.4e9)) // 8
    with small_card(torch, 1e8):
        assert len(second.distances(liquid(40_000)[0], count=count, device=device)) == count


@on_cuda
@pytest.mark.parametrize("outlives_analyzer", [False, True])
def test_a_drop_does_not_wait_for_the_consumer_which_still_reads_the_right_numbers(target, torch, outlives_analyzer):
    analyzer, stream = od.Analyzer("CUDA"), torch.cuda.Stream()
    expected = density(analyzer)
    tensor = torch.from_dlpack(density(analyzer, device=True))
    found = tensor.clone().zero_()
    torch.cuda.synchronize()
    if outlives_analyzer:
        del analyzer
    with torch.cuda.stream(stream):
        torch.cuda._sleep(LONG_WAIT)
        found.copy_(tensor)
    del tensor
    if not outlives_analyzer:
        for _ in range(3):
            torch.from_dlpack(density(analyzer, 0.9 * POSITIONS, device=True))
        assert found.new_ones(1).item() == 1
    assert not stream.query()
    stream.synchronize()
    np.testing.assert_array_equal(found.cpu(), expected)


@on_cuda
def test_a_tensor_that_outlives_its_analyzer_is_freed_once_its_consumer_is_done(target, torch):
    tensor = torch.from_dlpack(make_large(od.Analyzer("CUDA"), 1e9))
    torch.cuda._sleep(LONG_WAIT // 10)
    before = torch.cuda.mem_get_info()[0]
    del tensor
    end = time.monotonic() + 30
    while torch.cuda.mem_get_info()[0] < before + 0.9e9:
        assert time.monotonic() < end


@on_cuda
def test_a_loop_of_tensors_uses_the_same_few_blocks(target, torch):
    addresses = set()
    for _ in range(200):
        tensor = torch.from_dlpack(density(target.analyzer, device=True))
        addresses.add(tensor.data_ptr())
        tensor.sum().item()
    assert len(addresses) <= 12


@on_cuda
@pytest.mark.parametrize("outlives_analyzer", [False, True])
@pytest.mark.parametrize("is_lent", [False, True])
def test_a_drop_leaves_a_graphs_capture_alone(target, torch, outlives_analyzer, is_lent):
    result = density(od.Analyzer("CUDA") if outlives_analyzer else target.analyzer, device=True)
    result = torch.from_dlpack(result) if is_lent else result
    graph, total = torch.cuda.CUDAGraph(), torch.zeros(8, device="cuda")
    with torch.cuda.graph(graph):
        total += 1
        del result
        gc.collect()
        total += 1
    graph.replay()
    assert total.tolist() == [2] * 8


@on_cuda
def test_exports_follow_the_array_api(target, torch):
    result, expected = density(target.analyzer, device=True), density(target.analyzer)
    is_copied = 2
    assert '"dltensor"' in repr(result.__dlpack__()) + repr(result.__dlpack__(max_version=(0, 8)))
    for keywords, flags in (
        ({}, 0),
        ({"copy": False}, 0),
        ({"copy": True}, is_copied),
        ({"dl_device": (1, 0)}, is_copied),
    ):
        capsule = result.__dlpack__(max_version=(1, 2), **keywords)
        assert [field.value for field in open_capsule(capsule)] == [1, flags]
        tensor = torch.from_dlpack(capsule)
        np.testing.assert_array_equal(tensor.cpu(), expected)
        assert (tensor.data_ptr() == torch.from_dlpack(result).data_ptr()) == (flags == 0)
    np.testing.assert_array_equal(np.from_dlpack(result, device="cpu"), expected)
    np.testing.assert_array_equal(np.asarray(result[5:9]), expected[5:9])
    for keywords in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 63)}, {"dl_device": (10, 0)}):
        with pytest.raises(BufferError):
            result.__dlpack__(**keywords)
    # An argument that the host checks comes by the same way.
    weighted = density(target.analyzer, weights=result)
    np.testing.assert_array_equal(weighted, density(target.analyzer, weights=expected))


@on_cuda
@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_every_library_takes_empty_results_and_matrices(target, name):
    library = pytest.importorskip(name)
    for cutoff in (1e-3, 0.3):
        options = {"vectors": True, "dtype": np.float32}
        tensor = library.from_dlpack(target.analyzer.neighbors(POSITIONS, cutoff, device=True, **options).vectors)
        expected = target.analyzer.neighbors(POSITIONS, cutoff, **options).vectors
        assert (tuple(tensor.shape), tensor.tolist()) == (expected.shape, expected.tolist())


@on_each_platform
@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy has DLPack 1.0 from 2.1 on")
def test_a_versioned_capsule_is_read_and_unreachable_memory_is_refused(target):
    with pytest.raises(openmm.OpenMMException, match="cannot read" if target.name == "CUDA" else "needs the CUDA"):
        density(target.analyzer, Claimant(POSITIONS))
    with pytest.raises(openmm.OpenMMException, match="DLPack version 2"):
        density(target.analyzer, Claimant(POSITIONS, major=2))


@on_cuda
def test_input_from_old_producers_other_allocators_and_with_negative_strides(target):
    cupy = pytest.importorskip("cupy")
    expected = density(target.analyzer)

    class Old:
        shape, array = POSITIONS.shape, cupy.asarray(POSITIONS)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

        def __dlpack__(self, stream):
            return self.array.__dlpack__(stream=stream)

    inputs = [Old(), cupy.asarray(POSITIONS[::-1].copy())[::-1]]
    for allocator in (cupy.cuda.malloc_managed, cupy.cuda.malloc_async):
        with cupy.cuda.using_allocator(allocator):
            inputs.append(cupy.asarray(POSITIONS))
    for positions in inputs:
        np.testing.assert_array_equal(density(target.analyzer, positions), expected)
    assert density(target.analyzer, cupy.zeros((0, 3))).shape == (0,)


@on_cuda
def test_a_box_on_the_gpu_that_is_narrower_than_the_cutoff_counts_every_image(target, torch):
    positions, box = POSITIONS[:100] / 2, BOX / 2
    found = target.analyzer.density(
        torch.tensor(positions, device="cuda"), MEASURE, box=torch.tensor(box, device="cuda")
    )
    shifts = (np.indices((5, 5, 5)).reshape(3, -1).T - 2) @ box
    r = np.linalg.norm(positions[None, :, None] + shifts - positions[:, None, None], axis=-1)
    floor = 1 / (1 + 2**6)
    terms = np.where((r > 0) & (r < 0.7), (1 / (1 + (r / 0.35) ** 6) - floor) / (1 - floor), 0)
    np.testing.assert_allclose(found, terms.sum((1, 2)), rtol=target.relative_bound)


def test_a_tensor_is_exported_with_its_own_gpu_current(monkeypatch):
    """This stands for PyTorch on two GPUs, where it refuses to export from the one that is not current."""
    current = [0]

    @contextlib.contextmanager
    def device(index):
        current.append(index)
        yield
        current.pop()

    class Tensor:
        shape, device = POSITIONS.shape, types.SimpleNamespace(index=1)

        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, **_):
            if current[-1] != 1:
                raise BufferError("a different CUDA device")
            return POSITIONS.__dlpack__()

    monkeypatch.setitem(
        sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor, cuda=types.SimpleNamespace(device=device))
    )
    with pytest.raises(openmm.OpenMMException, match="needs the CUDA platform"):
        density(od.Analyzer("Reference"), Tensor())
    assert current == [0]


@on_cuda
def test_samples_and_biases_beside_pme_on_two_devices(target):
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "tip3p.pdb"))
    system = app.ForceField("tip3p.xml").createSystem(pdb.topology, app.PME, 0.9)
    forces = [od.DensityForce(MEASURE) for _ in range(2)]
    for force in forces:
        force.setParticles(np.arange(0, system.getNumParticles(), 3))
        force.setEnergyFunction("0.01*rho")
        force.setForceGroup(1)
        system.addForce(force)
    forces[0].setAveragingInterval(1)
    integrator, platform = openmm.LangevinMiddleIntegrator(300, 1, 0.001), openmm.Platform.getPlatformByName("CUDA")
    context = openmm.Context(system, integrator, platform, target.properties | {"DeviceIndex": "0,0"})
    context.setPositions(pdb.positions)
    values = []
    for _ in range(300):
        integrator.step(1)
        values.append(forces[0].getValues(context))
        context.getState(energy=True)  # The sample is taken within this evaluation.
    np.testing.assert_allclose(forces[0].getAverages(context).mean, np.mean(values, 0), atol=1e-6)
    energy = context.getState(energy=True, groups={1}).getPotentialEnergy()._value
    assert energy == pytest.approx(0.02 * values[-1].sum(), rel=1e-5)


@pytest.mark.full
@on_targets(("OpenCL", "mixed"))
def test_opencl_goes_by_its_devices_memory(target):
    platform = target.analyzer.properties["OpenCLPlatformName"]
    if platform != "Portable Computing Language":
        pytest.skip("only PoCL can be given less memory")
    script = """if True:
        import numpy as np, openmm, openmmdensity as od
        analyzer = od.Analyzer("OpenCL")
        for count in (10_000, 7000, 4000):  # The vectors take 2.4, 1.2 and 0.4 GB.
            try:
                analyzer.neighbors(np.random.default_rng(0).random((count, 3)), 2, vectors=True)
            except openmm.OpenMMException as error:
                print(error)
    """
    environment = os.environ | {"POCL_MEMORY_LIMIT": "1"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    far_too_large, too_large, too_large_for_one_array = run.stdout.splitlines()[-3:]
    assert "only 1.0 GB of device memory" in far_too_large
    assert "no room" in too_large
    assert "for one array" in too_large_for_one_array
