#pragma once

#include "density/DensitySettings.h"
#include "runtime/Buffer.h"
#include "support/Expression.h"

namespace DensityPlugin {

/** A measure as the kernels get it: the lines that measure.cc needs, and the arguments that its formulas take. */
class MeasureCode {
public:
    /** `wide` makes Scalar double. */
    MeasureCode(Device& device, bool wide) : device(device), wide(wide) {}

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
    Device& device;
    bool wide;
    std::string defines;
    MeasureNumbers numbers{};
    double leastPeak = 0;
    Buffer coefficients{device};
};

/** Statements on one line that evaluate expressions, each after its own prefix such as "x = ". */
std::string generateCode(OpenMM::ComputeContext& context,
                         const std::map<std::string, Lepton::ParsedExpression>& expressions,
                         const std::map<std::string, std::string>& variables, const std::string& type);

} // namespace DensityPlugin
