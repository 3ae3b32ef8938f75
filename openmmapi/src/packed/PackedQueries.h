#pragma once

#include "PackedKernel.h"
#include "openmmdensity/Fingerprint.h"
#include "support/Queries.h"

namespace DensityPlugin {

class PackedQueries {
public:
    explicit PackedQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    void computeDistances(const Input& input, const Selection& selection, const PackedRange& range, Results& results);
    void computeFingerprints(const Input& input, const Selection& selection, const FingerprintFormat& format,
                             Results& results);
    void computeTripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results);

private:
    void configure(const Selection& selection, int numAtoms);

    LazyKernel<CalcPackedKernel> kernel;
    std::optional<std::vector<int>> particles;
    std::shared_ptr<const PointSet> points;
};

} // namespace DensityPlugin
