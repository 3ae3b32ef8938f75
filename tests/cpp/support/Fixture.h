#pragma once

#include "BruteForce.h"
#include "OpenMMDensity.h"
#include <gtest/gtest.h>

namespace DensityPlugin::Testing {

/** A platform, with a precision or an instruction set. */
struct Target {
    std::string platform;
    std::string variant;

    std::string getName() const { return variant.empty() ? platform : platform + "_" + variant; }
    bool isReference() const { return platform == "Reference"; }
    bool isGpu() const { return platform == "CUDA" || platform == "OpenCL"; }
    bool isDouble() const { return isReference() || variant == "double"; }
    std::map<std::string, std::string> getProperties() const;

    /** The documented bound on the error of ln product, for each source. */
    double getProductBound() const { return isDouble() ? 1e-12 : 5e-7; }
    /** The documented bound on the error of other measures, relative to the largest value. */
    double getRelativeBound() const { return isDouble() ? 1e-11 : 5e-5; }
};

inline std::ostream& operator<<(std::ostream& stream, const Target& target) {
    return stream << target.getName();
}

/** Runs a case on every Target. One that OpenMM cannot open is skipped; one without the plugin's kernels fails. */
class OnPlatform : public testing::TestWithParam<Target> {
protected:
    void SetUp() override;

    static const Target& target() { return GetParam(); }
    /** The one Analyzer that all cases of this Target share. */
    static Analyzer& analyzer();
    /** Whether this is OpenCL on PoCL, where OpenMM's own minimizer crashes even without the plugin. */
    static bool isPocl();
    /** Whether this is PoCL without --full. It takes most of a second to compile each variant of a kernel. */
    static bool isQuickRunOnPocl();
    /**
     * The measures that a case about geometry or selections tries. A quick run on PoCL has one without a cutoff, one
     * with a cutoff, and one with radii; every other run has them all.
     */
    static std::vector<Definition> sample(std::vector<Definition> definitions);
};

/** The text of a file in the folder of test data. */
std::string readDataFile(const std::string& name);

} // namespace DensityPlugin::Testing
