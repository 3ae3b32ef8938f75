#pragma once

#include "HostGather.h"
#include "packed/PackedKernel.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

/** One element of CalcPackedKernel::quantizeDistances. */
inline uint16_t quantizeDistance(const Vec3& vector, double resolution) {
    return static_cast<uint16_t>(std::min(std::floor(std::sqrt(vector.dot(vector)) / resolution + 0.5), 256.0));
}

/** A place in a result of distances, which is particle i against source j, and the way to the next row. */
struct DistanceCursor {
    /** At entry `index` of the rectangle, or else of the pairs i < j. */
    DistanceCursor(const PointSet& points, bool isRectangle, int64_t index);

    /** Steps over `count` entries, which must not go past the end of the row. Returns whether a new row begins. */
    bool advance(int64_t count) {
        if ((j += count) < numColumns)
            return false;
        i++;
        j = isRectangle ? 0 : i + 1;
        return true;
    }

    bool isRectangle;
    int64_t numColumns, i, j;
};

class HostPackedKernel : public CalcPackedKernel {
public:
    HostPackedKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcPackedKernel(platform), gatherer(context) {}

    void setPoints(std::shared_ptr<const PointSet> newPoints) override;
    void computeDistances(const Input& input, const PackedRange& range, Results& results) override;
    void computeRectangle(const Input& input, const PackedRange& range, const std::vector<int64_t>& shape,
                          Results& results) override;
    void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) override;

protected:
    /** These fill a range that is not empty. The untyped arrays have the range's type. */
    virtual void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, bool isRectangle,
                               const PackedRange& range, void* distances) = 0;
    virtual void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) = 0;

    HostGather gatherer;
    std::shared_ptr<const PointSet> points;

private:
    void giveDistances(const Input& input, bool isRectangle, const PackedRange& range,
                       const std::vector<int64_t>& shape, Results& results);
};

} // namespace DensityPlugin
