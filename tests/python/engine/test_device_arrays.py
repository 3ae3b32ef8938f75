"""Results that stay on a CUDA device, and reach PyTorch and CuPy through DLPack."""

import gc

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_targets, start

import openmmdensity as od

POSITIONS, BOX = liquid(5000)
FIELDS = {"distances": True, "vectors": True, "shifts": True}
on_cuda = on_targets(("CUDA", "mixed"))


@pytest.fixture(params=["torch", "cupy"])
def library(request, target):
    return pytest.importorskip(request.param)


def to_host(tensor):
    return tensor.cpu().numpy() if hasattr(tensor, "cpu") else tensor.get()


def arrays_of(found):
    return [found.offsets, found.indices, found.distances, found.vectors, found.shifts]


def analyze(analyzer, positions, **place):
    """One result of every kind."""
    return [
        *arrays_of(analyzer.neighbors(positions, 0.4, box=BOX, **FIELDS, **place)),
        analyzer.density(positions, **place),
        analyzer.density(np.array([positions, 2 * positions]), od.Measure.distanceSum(), **place),
        analyzer.density(positions, points=positions[:7] + 0.05, **place),
        analyzer.distances(positions[:1000], **place),
        analyzer.distances(positions[:1000], dtype=np.float32, **place),
        analyzer.tripletSums(positions[:100, 0], **place),
    ]


def assert_same(tensors, expected):
    for tensor, array in zip(tensors, expected, strict=True):
        np.testing.assert_array_equal(to_host(tensor), array, strict=True)


@on_targets(("CUDA", "single"), ("CUDA", "mixed"), ("CUDA", "double"))
@pytest.mark.parametrize("size", [0, 1, 5000])
def test_an_analyzers_results_equal_the_hosts_and_survive_the_next_query(target, library, size):
    expected = analyze(target.analyzer, POSITIONS[:size])
    results = analyze(target.analyzer, POSITIONS[:size], device=True)
    tensors = [library.from_dlpack(result) for result in results]
    assert_same(tensors, expected)
    analyze(target.analyzer, POSITIONS[::-1] * 0.9, device=True)
    for result, array in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (array.shape, array.dtype)
        np.testing.assert_array_equal(result.numpy(), array, strict=True)
    del results, result
    analyze(target.analyzer, POSITIONS * 0.8, device=True)
    assert_same(tensors, expected)


@on_cuda
def test_a_forces_results_outlive_the_context(target, library):
    density, pairs = od.DensityForce(), od.NeighborListForce(0.4, periodic=True)
    context = start(target, POSITIONS, density, pairs, box=BOX)

    def query(context, **place):
        found = pairs.getNeighbors(context, **FIELDS, **place)
        return [*arrays_of(found), density.getValues(context, **place), density.getDistances(context, 5, 999, **place)]

    expected, results = query(context), query(context, device=True)
    early = [library.from_dlpack(result) for result in query(context, device=True)]
    context.getIntegrator().step(10)
    query(context, device=True)
    del context
    gc.collect()
    analyze(target.analyzer, POSITIONS * 0.8, device=True)
    assert_same(early, expected)
    assert_same([library.from_dlpack(result) for result in results], expected)
    np.testing.assert_array_equal(results[1].numpy(), expected[1])


@on_cuda
def test_memory_is_not_reused_while_the_consumer_still_reads_it(target):
    torch = pytest.importorskip("torch")
    values = np.arange(400.0)
    expected = target.analyzer.tripletSums(values).sum()
    matrix = torch.ones(8192, 8192, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(target.analyzer.tripletSums(values, device=True))
        for _ in range(10):
            torch.mm(matrix, matrix)
        total = tensor.sum()
        del tensor
        overwriting = target.analyzer.tripletSums(-values, device=True)
        assert total.item() == expected == -torch.from_dlpack(overwriting).sum().item()


@on_cuda
def test_a_device_list_has_the_forms_of_a_host_list(target):
    host, device = (target.analyzer.neighbors(POSITIONS, 0.3, **FIELDS, device=place) for place in (False, True))
    assert isinstance(device.indices, od.DeviceArray)
    assert len(device) == len(host)
    np.testing.assert_array_equal(device.pairs(), host.pairs())
    np.testing.assert_array_equal(device.triplets().angles, host.triplets().angles)
    assert (device.toSparse() != host.toSparse()).nnz == 0


@on_cuda
def test_a_list_of_more_than_two_to_the_31_pairs(target):
    """Each atom is a neighbor of all others in its cluster, so every entry is known."""
    torch = pytest.importorskip("torch")
    if torch.cuda.mem_get_info()[0] < 24e9:
        pytest.skip("this list needs a GPU with 24 GB free")
    clusters, size = 1100, 1400
    count = clusters * size
    centres = 3.0 * np.column_stack(np.unravel_index(np.arange(count) % clusters, (11, 10, 10)))
    positions = centres + np.random.default_rng(0).uniform(-0.25, 0.25, centres.shape)

    found = target.analyzer.neighbors(positions, 1.0, device=True)
    assert len(found) == count * (size - 1) > 2**31
    assert torch.equal(torch.from_dlpack(found.offsets), torch.arange(count + 1, device="cuda") * (size - 1))
    rows = torch.from_dlpack(found.indices).view(count, size - 1)
    place = torch.arange(size - 1, device="cuda")
    for atoms in torch.arange(count, device="cuda")[:, None].split(20_000):
        expected = atoms % clusters + clusters * (place + (place >= atoms // clusters))
        assert (rows[int(atoms[0]) : int(atoms[-1]) + 1] == expected).all()


@on_cuda
def test_a_result_too_large_for_the_device_is_refused(target):
    with pytest.raises(openmm.OpenMMException, match=r"GB.*start and count"):
        target.analyzer.distances(np.zeros((1_000_000, 3)), device=True)
    assert target.analyzer.distances([[0, 0], [3, 4]], device=True).numpy().tolist() == [pytest.approx(5)]


@on_targets(("Reference", None), ("CPU", None), ("OpenCL", "mixed"))
def test_other_platforms_refuse_device_results(target):
    analyzer, positions = target.analyzer, POSITIONS[:10]
    for query in (
        lambda: analyzer.density(positions, device=True),
        lambda: analyzer.neighbors(positions, 0.4, device=True),
        lambda: analyzer.distances(positions, device=True),
        lambda: analyzer.tripletSums(positions[0], device=True),
    ):
        with pytest.raises(openmm.OpenMMException, match="device=True needs the CUDA platform"):
            query()
