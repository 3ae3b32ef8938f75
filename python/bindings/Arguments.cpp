#include "Arguments.h"
#include "DeviceArrays.h"

namespace DensityPlugin {

ArrayView::ArrayView(PyObject* object) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_C_CONTIGUOUS) != 0)
        throw PythonError();
    data = buffer.buf;
    shape.assign(buffer.shape, buffer.shape + buffer.ndim);
    itemSize = buffer.itemsize;
    bytes = buffer.len;
    PyBuffer_Release(&buffer);
}

void convert(PyObject* object, Selection& selection) {
    std::array<PyObject*, 5> lists = {Py_None, Py_None, Py_None, Py_None, Py_None};
    unpack(object, "OOOO|O", lists.data(), &lists[1], &lists[2], &lists[3], &lists[4]);
    convert(lists[0], selection.particles);
    convert(lists[1], selection.sources);
    convert(lists[2], selection.groups);
    convert(lists[3], selection.radii);
    convert(lists[4], selection.weights);
}

void convert(PyObject* object, Frames& frames) {
    PyObject* positions = nullptr;
    PyObject* boxes = nullptr;
    PyObject* periodic = nullptr;
    PyObject* systems = nullptr;
    long long firstFrame = 0;
    unpack(object, "OOOLO", &positions, &boxes, &periodic, &firstFrame, &systems);
    std::vector<int64_t> shape;
    if (PyCapsule_CheckExact(positions)) {
        const ImportedTensor imported = importTensor(positions, "positions");
        frames.devicePositions = imported.tensor;
        shape = imported.shape;
    } else {
        const ArrayView view(positions);
        frames.data = view.data;
        frames.type = getFloatType(view.itemSize);
        shape = view.shape;
    }
    frames.isStack = shape.size() == 3;
    frames.numFrames = frames.isStack ? shape[0] : 1;
    frames.numAtoms = shape.at(shape.size() - 2);
    frames.dimensions = static_cast<int>(shape.back());
    if (PyCapsule_CheckExact(boxes))
        frames.deviceBoxes = importTensor(boxes, "box").tensor;
    else if (boxes != Py_None)
        convert(boxes, frames.boxes);
    if (PyTuple_Check(periodic)) {
        std::array<int, 3> flags{};
        unpack(periodic, "ppp", flags.data(), &flags[1], &flags[2]);
        frames.periodic = {flags[0] != 0, flags[1] != 0, flags[2] != 0};
    } else {
        convert(periodic, frames.periodicBySystem);
    }
    if (systems != Py_None)
        convert(systems, frames.systems);
    frames.firstFrame = firstFrame;
}

void convert(PyObject* object, Grid& grid) {
    std::array<long long, 3> shape{};
    int itemSize = 0;
    unpack(object, "(ddd)(ddd)(LLL)idd", &grid.origin[0], &grid.origin[1], &grid.origin[2], &grid.spacing[0],
           &grid.spacing[1], &grid.spacing[2], shape.data(), &shape[1], &shape[2], &itemSize, &grid.scale,
           &grid.offset);
    grid.shape = {shape[0], shape[1], shape[2]};
    grid.type = getFloatType(itemSize);
}

void convert(PyObject* object, PackedRange& range) {
    long long start = 0;
    PyObject* count = nullptr;
    int itemSize = 0;
    unpack(object, "LOi", &start, &count, &itemSize);
    range.start = start;
    range.type = getFloatType(itemSize);
    if (count != Py_None)
        range.count = PyLong_AsLongLong(count);
    if (PyErr_Occurred() != nullptr)
        throw PythonError();
}

void convert(PyObject* object, FingerprintFormat& format) {
    unpack(object, "id", &format.length, &format.resolution);
}

void giveSelection(Results& results, const Selection& selection) {
    if (selection.particles)
        giveVector(results, "particles", DataType::Int32, *selection.particles);
    if (selection.sources)
        giveVector(results, "sources", DataType::Int32, *selection.sources);
    if (selection.groups)
        giveVector(results, "groups", DataType::Int32, *selection.groups);
    if (selection.radii)
        giveVector(results, "radii", DataType::Float64, *selection.radii);
    if (selection.weights)
        giveVector(results, "weights", DataType::Float64, *selection.weights);
}

} // namespace DensityPlugin
