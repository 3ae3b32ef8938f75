#pragma once

// Checks of arguments. Each fails with the name and the value.

#include "openmmdensity/Results.h"
#include "support/Errors.h"

namespace DensityPlugin {

/** Requires a positive, finite number within the limits on lengths. */
void requirePositive(const char* name, double value);
/** Requires every one of the values to be finite. */
void requireFinite(const std::string& name, const std::vector<double>& values);
/** Requires indices that are distinct, not negative, and below numAtoms. */
void requireIndices(const char* name, const std::vector<int>& indices, int64_t numAtoms = Limits::atoms);
void requireRadii(const std::vector<double>& radii);
/** Requires one value for each of numAtoms. */
void requireLength(const std::string& name, size_t length, int64_t numAtoms);
void requireFloatType(const char* name, DataType type);

} // namespace DensityPlugin
