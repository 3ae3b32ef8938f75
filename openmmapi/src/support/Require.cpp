#include "Require.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

void requirePositive(const char* name, double value) {
    if (!(value > 0) || std::isinf(value))
        fail(name, " must be positive and finite, got ", value);
    if (value < Limits::smallestLength || value > Limits::largestLength)
        fail(name, " must lie between ", Limits::smallestLength, " and ", Limits::largestLength, ", got ", value);
}

void requireFinite(const std::string& name, const std::vector<double>& values) {
    for (size_t k = 0; k < values.size(); k++)
        if (!std::isfinite(values[k]))
            fail(name, " must be finite, got ", values[k], " for particle ", k);
}

void requireIndices(const char* name, const std::vector<int>& indices, int64_t numAtoms) {
    int largest = -1;
    for (const int index : indices) {
        if (index < 0)
            fail(name, " contains index ", index, ", which is out of range: indices start at 0");
        if (index >= numAtoms)
            fail(name, " contains index ", index, ", which is out of range for ", numAtoms, " particles");
        largest = std::max(largest, index);
    }
    std::vector<bool> seen(largest + 1);
    for (const int index : indices) {
        if (seen[index])
            fail(name, " contains index ", index, " more than once; a repeated index is not allowed");
        seen[index] = true;
    }
}

void requireRadii(const std::vector<double>& radii) {
    for (size_t k = 0; k < radii.size(); k++)
        if (!(radii[k] >= 0 && radii[k] <= Limits::largestLength))
            fail("radii must be finite and not negative, got radius ", radii[k], " for particle ", k);
}

void requireLength(const std::string& name, size_t length, int64_t numAtoms) {
    if (static_cast<int64_t>(length) != numAtoms)
        fail(name, " must have one value for each of the ", numAtoms, " particles, got ", length);
}

void requireFloatType(const char* name, DataType type) {
    if (type != DataType::Float32 && type != DataType::Float64)
        fail(name, " must be float32 or float64");
}

} // namespace DensityPlugin
