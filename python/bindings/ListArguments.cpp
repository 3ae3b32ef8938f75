#include "ListArguments.h"
#include "DeviceArrays.h"

namespace DensityPlugin {

void convert(PyObject* object, NeighborFields& fields) {
    std::array<int, 3> flags{};
    int itemSize = 0;
    unpack(object, "pppi", flags.data(), &flags[1], &flags[2], &itemSize);
    fields = {flags[0] != 0, flags[1] != 0, flags[2] != 0, getFloatType(itemSize)};
}

void convert(PyObject* object, NeighborOptions& options) {
    PyObject* cutoff = nullptr;
    PyObject* types = nullptr;
    int half = 0;
    std::array<PyObject*, 3> lists{};
    PyObject* fields = nullptr;
    unpack(object, "OOpOOOO", &cutoff, &types, &half, lists.data(), &lists[1], &lists[2], &fields);
    if (types == Py_None) {
        convert(cutoff, options.cutoff);
    } else {
        convert(types, options.types);
        const ArrayView table(cutoff);
        const int64_t width = table.shape.at(1);
        for (int64_t row = 0; row < table.shape[0]; row++)
            options.cutoffs.emplace_back(table.as<double>() + row * width, table.as<double>() + (row + 1) * width);
    }
    options.half = half != 0;
    convert(lists[0], options.selection.particles);
    convert(lists[1], options.selection.sources);
    convert(lists[2], options.selection.groups);
    convert(fields, options.fields);
}

void convert(PyObject* object, DeviceList& list) {
    std::array<PyObject*, 3> parts{};
    unpack(object, "OOO", parts.data(), &parts[1], &parts[2]);
    list.offsets = unwrapDeviceArray(parts[0]);
    list.indices = unwrapDeviceArray(parts[1]);
    convert(parts[2], list.particles);
}

} // namespace DensityPlugin
