#include "ListArguments.h"
#include "DeviceArrays.h"

namespace DensityPlugin {

void convert(PyObject* object, NeighborFields& fields) {
    const Named named(object);
    named.read("distances", fields.distances).read("vectors", fields.vectors).read("shifts", fields.shifts);
    fields.type = named.getType();
}

void convert(PyObject* object, NeighborOptions& options) {
    const Named named(object);
    named.read("cutoff", options.cutoff).read("types", options.types).read("half", options.half);
    convert(object, options.selection);
    convert(object, options.fields);
    if (const auto table = named.get<ArrayView>("cutoffs"); table.data != nullptr) {
        const int64_t width = table.shape.at(1);
        for (int64_t row = 0; row < table.shape[0]; row++)
            options.cutoffs.emplace_back(table.as<double>() + row * width, table.as<double>() + (row + 1) * width);
    }
}

void convert(PyObject* object, DeviceList& list) {
    const Named named(object);
    list.offsets = unwrapDeviceArray(named.get<PyObject*>("offsets"));
    list.indices = unwrapDeviceArray(named.get<PyObject*>("indices"));
    named.read("particles", list.particles);
}

} // namespace DensityPlugin
