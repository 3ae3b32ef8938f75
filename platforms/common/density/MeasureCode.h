#pragma once

#include "density/DensitySettings.h"
#include "runtime/Buffer.h"

namespace DensityPlugin {

/** A measure as the kernels get it: the lines that measure.cc needs, and the arguments that its formulas take. */
class MeasureCode {
public:
    /** `wide` makes Scalar double. */
    MeasureCode(Device& device, bool wide) : wide(wide), coefficients(device) {}

    void configure(const DensitySettings& settings);
    const std::string& getDefines() const { return defines; }
    /** DensitySettings::coefficients, as Scalars. */
    Buffer& getCoefficients() { return coefficients; }
    /** If no sum of a frame reaches this, float is not accurate enough for them. */
    double getLeastPeak() const { return leastPeak; }
    /** The coefficients and the constants. */
    Arguments getArguments() { return getArguments(wide); }
    /** The same with the constants in a precision of choice. */
    Arguments getArguments(bool inDouble);

private:
    bool wide;
    std::string defines;
    MeasureNumbers numbers{};
    double leastPeak = 0;
    Buffer coefficients;
};

} // namespace DensityPlugin
