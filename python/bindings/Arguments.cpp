#include "Arguments.h"
#include "DeviceArrays.h"
#include "ParameterArguments.h"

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
    const Named named(object);
    named.read("particles", selection.particles).read("sources", selection.sources).read("groups", selection.groups);
    named.read("radii", selection.radii).read("weights", selection.weights);
    if (auto* parameters = named.get<PyObject*>("parameters"))
        convert(parameters, selection.parameters);
}

void convert(PyObject* object, Frames& frames) {
    const Named named(object);
    auto* positions = named.get<PyObject*>("positions");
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
    if (auto* boxes = named.get<PyObject*>("boxes"); boxes != nullptr && PyCapsule_CheckExact(boxes))
        frames.deviceBoxes = importTensor(boxes, "box").tensor;
    else
        named.read("boxes", frames.boxes);
    if (auto* periodic = named.get<PyObject*>("periodic"); PyTuple_Check(periodic))
        convert(periodic, frames.periodic);
    else
        convert(periodic, frames.periodicBySystem);
    named.read("systems", frames.systems).read("firstFrame", frames.firstFrame);
}

void convert(PyObject* object, Grid& grid) {
    const Named named(object);
    named.read("origin", grid.origin).read("spacing", grid.spacing).read("shape", grid.shape);
    grid.type = named.read("scale", grid.scale).read("offset", grid.offset).getType();
}

void convert(PyObject* object, PackedRange& range) {
    range.type = Named(object).read("start", range.start).read("count", range.count).getType();
}

void convert(PyObject* object, FingerprintFormat& format) {
    Named(object).read("length", format.length).read("resolution", format.resolution);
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
