"""Input from PyTorch, CuPy and JAX, through DLPack."""

import ctypes
import os

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_each_platform, on_targets
from listsamples import FIELDS, arrays_of, assert_list, make_batch

import openmmdensity as od

# JAX would otherwise take most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
on_cuda = on_targets(("CUDA", "mixed"))
POSITIONS, BOX = liquid(600)


class Producer:
    """A tensor that offers nothing but DLPack. With a `gpu` it claims to be on that one."""

    def __init__(self, array, gpu=None):
        self.array, self.gpu, self.shape = np.array(array), gpu, np.shape(array)

    def __dlpack_device__(self):
        return (1, 0) if self.gpu is None else (2, self.gpu)

    def __dlpack__(self, **keywords):
        if self.gpu is None:
            return self.array.__dlpack__(**keywords)
        capsule = self.array.__dlpack__()
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        (ctypes.c_int32 * 2).from_address(address + ctypes.sizeof(ctypes.c_void_p))[:] = 2, self.gpu
        return capsule


@pytest.fixture(params=["torch", "cupy", "jax"])
def to_gpu(request, target):
    library = pytest.importorskip(request.param)
    if request.param == "jax":
        library.config.update("jax_enable_x64", True)
        return library.numpy.asarray
    return library.asarray if request.param == "cupy" else lambda array: library.as_tensor(array, device="cuda")


def compare_batch(analyzer, convert, dtype=np.float64):
    positions, keywords = make_batch([40, 0, 3, 150, 70])
    size = len(positions)
    keywords |= {
        "box": keywords["box"].astype(dtype),
        "particles": np.arange(size)[::-2].copy(),
        "groups": np.arange(size) // 2,
    }
    typed = {"types": np.arange(size) % 2, "cutoff": np.array([[0.3, 0.4], [0.2, 0.5]])}
    positions = positions.astype(dtype)
    for method, own in (("neighbors", typed), ("nearest", {"k": 5})):
        expected = getattr(analyzer, method)(positions, **keywords, **own, **FIELDS)
        tensors = {name: value if name == "k" else convert(value) for name, value in (keywords | own).items()}
        assert_list(getattr(analyzer, method)(convert(positions), **tensors, **FIELDS), arrays_of(expected))


@on_each_platform
@pytest.mark.full_on_opencl
def test_host_tensors_work_on_every_platform(target):
    compare_batch(target.analyzer, Producer)
    np.testing.assert_array_equal(target.analyzer.density(Producer(POSITIONS)), target.analyzer.density(POSITIONS))


@on_cuda
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_array_of_a_batch_may_be_on_the_gpu(target, to_gpu, dtype):
    compare_batch(target.analyzer, to_gpu, dtype)


@on_cuda
def test_every_query_takes_positions_on_the_gpu(target, to_gpu):
    analyzer, radii = target.analyzer, np.full(len(POSITIONS), 0.15)
    stack, boxes = np.array([POSITIONS, 1.1 * POSITIONS]), np.array([BOX, 1.1 * BOX])
    grid = od.Grid.around(POSITIONS, 0.2)
    queries = [
        lambda c: analyzer.density(c(stack), box=c(boxes)),
        lambda c: analyzer.density(
            c(POSITIONS), od.Measure.coordination(0.3, cutoff=0.6), box=c(BOX), weights=c(radii)
        ),
        lambda c: analyzer.density(c(POSITIONS), box=c(boxes), systems=c(np.array([0, 250, 600]))),
        lambda c: analyzer.density(c(stack), od.Measure.surfaceArea(), box=c(boxes), radii=c(radii)),
        lambda c: analyzer.density(c(stack), box=c(boxes), points=c(POSITIONS[:5] + 0.01)),
        lambda c: analyzer.densityOnGrid(c(stack), od.Measure.gaussian(), grid, radii=c(radii)),
        lambda c: analyzer.distances(c(POSITIONS), box=c(BOX)),
        lambda c: analyzer.fingerprints(c(stack), length=64),
        lambda c: analyzer.rdf(c(stack), 0.8, 20, box=c(boxes)).counts,
        lambda c: analyzer.neighbors(c(stack), 0.4, box=c(boxes))[1].indices,
        lambda c: analyzer.neighbors(c(POSITIONS[:, :2].copy()), 0.1, box=c(BOX[:2, :2].copy())).indices,
    ]
    for number, query in enumerate(queries):
        np.testing.assert_array_equal(query(to_gpu), query(np.asarray), err_msg=f"query {number}")


@on_cuda
def test_strided_tensors_and_those_with_gradients(target):
    torch = pytest.importorskip("torch")
    expected = arrays_of(target.analyzer.neighbors(POSITIONS, 0.4, box=BOX, **FIELDS))
    wide = torch.zeros(7, 2 * len(POSITIONS), dtype=torch.float64, device="cuda")
    wide[1::2, 1::2] = torch.as_tensor(POSITIONS.T)
    box = torch.as_tensor(BOX.T.copy(), device="cuda").T
    assert_list(target.analyzer.neighbors(wide[1::2, 1::2].T, 0.4, box=box, **FIELDS), expected)
    for device in ("cpu", "cuda"):
        tracked = [torch.tensor(array, device=device, requires_grad=True) for array in (POSITIONS, BOX)]
        assert_list(target.analyzer.neighbors(tracked[0], 0.4, box=tracked[1], **FIELDS), expected)


@on_cuda
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_producer_that_is_still_writing_on_another_stream(target, name):
    library = pytest.importorskip(name)
    expected = arrays_of(target.analyzer.neighbors(POSITIONS, 0.4, box=BOX, **FIELDS))
    place = {"device": "cuda"} if name == "torch" else {}
    final, busy = library.asarray(POSITIONS, **place), library.ones((4096, 4096), dtype=library.float64, **place)
    stream = library.cuda.Stream() if name == "torch" else library.cuda.Stream(non_blocking=True)
    for _ in range(2):
        positions = final * np.nan
        assert np.isnan(float(positions[0, 0]))
        with library.cuda.stream(stream) if name == "torch" else stream:
            for _ in range(20):
                busy @ busy
            positions[:] = final
            is_done = stream.query() if name == "torch" else stream.done
            assert_list(target.analyzer.neighbors(positions, 0.4, box=BOX, **FIELDS), expected)
    assert not is_done


@on_cuda
def test_bad_input_on_the_gpu_is_named(target, to_gpu):
    positions, keywords = make_batch([40, 30, 20, 10])
    neighbors, boxes = target.analyzer.neighbors, keywords.pop("box")
    with pytest.raises(openmm.OpenMMException, match="particle 45 in system 1 is not finite"):
        neighbors(to_gpu(np.where(np.arange(100)[:, None] == 45, np.nan, positions)), 0.3, box=boxes, **keywords)
    with pytest.raises(openmm.OpenMMException, match=r"box is singular.* in system 1"):
        neighbors(positions, 0.3, box=to_gpu(boxes * np.array([1, 0, 1, 1])[:, None, None]), **keywords)
    with pytest.raises(openmm.OpenMMException, match=r"in system 1, a cutoff of 0\.3 nm reaches"):
        neighbors(positions, 0.3, box=to_gpu(boxes * np.array([1, 1e-4, 1, 1])[:, None, None]), **keywords)
    with pytest.raises(openmm.OpenMMException, match="positions on a GPU must be float32 or float64"):
        neighbors(to_gpu(positions.astype(np.float16)), 0.3)


@on_each_platform
def test_a_tensor_that_the_platform_cannot_reach_is_refused(target):
    message = "is on GPU 63, but this runs on GPU" if target.name == "CUDA" else "needs the CUDA platform"
    with pytest.raises(openmm.OpenMMException, match=message):
        target.analyzer.neighbors(Producer(POSITIONS, gpu=63), 0.4)
    with pytest.raises(openmm.OpenMMException, match=message):
        target.analyzer.density(Producer(POSITIONS, gpu=63))
