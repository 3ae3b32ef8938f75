#pragma once

#include "PackedKernel.h"
#include "openmmdensity/Fingerprint.h"
#include "support/Queries.h"

namespace DensityPlugin {

class PackedQueries {
public:
    explicit PackedQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    /** With sources in the selection, the rectangle. */
    void computeDistances(const Input& input, const Selection& selection, const PackedRange& range, Results& results);
    void computeFingerprints(const Input& input, const Selection& selection, const FingerprintFormat& format,
                             Results& results);
    void computeTripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results);

private:
    using Indices = std::optional<std::vector<int>>;

    void configure(const Indices& particles, const Indices& sources, int numAtoms);

    LazyKernel<CalcPackedKernel> kernel;
    Selection configured;
    std::shared_ptr<const PointSet> points;
};

} // namespace DensityPlugin
