#include "openmmdensity/Results.h"
#include "Errors.h"

namespace DensityPlugin {

int sizeOf(DataType type) {
    if (type == DataType::UInt8)
        return 1;
    return type == DataType::Int32 || type == DataType::Float32 ? 4 : 8;
}

double ArraySpec::getBytes() const {
    double bytes = sizeOf(type);
    for (const int64_t extent : shape)
        bytes *= static_cast<double>(extent);
    return bytes;
}

void* VectorResults::allocate(const ArraySpec& spec) {
    const auto target = targets.find(spec.name);
    if (target == targets.end())
        fail("no vector is bound to the result '", spec.name, "'");
    return target->second(static_cast<size_t>(spec.getBytes()));
}

} // namespace DensityPlugin
