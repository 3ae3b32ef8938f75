#pragma once

// The definition of a neighbor list's entries, and the allocation of its arrays.

#include "NeighborSettings.h"
#include "geometry/Lattice.h"
#include "openmmdensity/NeighborList.h"

namespace DensityPlugin {

/** Decides in double precision which images of a source belong in a particle's row. */
class PairJudge {
public:
    PairJudge(const NeighborSettings& settings, const Lattice& lattice)
        : settings(settings), lattice(lattice), offsets(lattice.listImageOffsets(settings.cutoff)) {}

    /** The most entries that one source can make in a row. */
    size_t getNumImages() const { return offsets.size(); }

    /** Calls visit(shift, vector) for each entry that source j makes in the row of particle i, ascending by shift. */
    template <class Visit>
    void forEachImage(int i, int j, const Vec3& xi, const Vec3& xj, Visit&& visit) const {
        forEachImageIn(0, offsets.size(), i, j, xi, xj, visit);
    }

    /** The length of the row of particle i among these sources, from about `numTries` of their images. */
    double estimateRow(int i, const std::vector<int>& sources, const std::vector<Vec3>& positions,
                       int64_t numTries) const;

private:
    /** The same for a range of the offsets. */
    template <class Visit>
    void forEachImageIn(size_t begin, size_t end, int i, int j, const Vec3& xi, const Vec3& xj, Visit&& visit) const {
        if (settings.shareGroup(i, j) || settings.belongsToOtherRow(i, j))
            return;
        const double threshold = settings.getThreshold(i, j);
        const Vec3 delta = xj - xi;
        const Vec3 base = lattice.roundingShift(delta);
        // The offsets come in opposite pairs, so the middle one is zero and those after it are positive.
        const size_t zero = offsets.size() / 2;
        for (size_t k = (i == j && settings.half) ? std::max(zero, begin) : begin; k < end; k++) {
            const Vec3 shift = base + offsets[k];
            const Vec3 vector = lattice.applyShift(delta, shift);
            if (vector.dot(vector) < threshold && (i != j || k != zero))
                visit(shift, vector);
        }
    }

    const NeighborSettings& settings;
    const Lattice& lattice;
    std::vector<Vec3> offsets;
};

constexpr const char* NEAREST_REMEDY = "use a smaller k, or list fewer particles in each call";

/** The arrays with one element for each entry, indices first. */
std::vector<ArraySpec> describeEntryArrays(int64_t numEntries, const NeighborFields& fields, int dimensions);
/** The size of all of those arrays. */
double countEntryBytes(double numEntries, const NeighborFields& fields, int dimensions);
/** "A neighbor list of 123 pairs", for messages. */
std::string describeList(double numEntries, bool isEstimate);

/** How many rows are counted to estimate a list's size, and how far past the memory an estimate must lie to count. */
constexpr int NUM_SAMPLED_ROWS = 128;
constexpr double ESTIMATE_MARGIN = 2;

/** Gives about the length of a row, for which it may try so many pairs. */
using RowEstimator = std::function<double(int64_t row, int64_t numTries)>;
/** Fails, after looking at only a sample of its rows, if a list clearly cannot fit in host memory. */
void refuseHopelessList(int64_t numRows, double mostEntries, const NeighborFields& fields, int dimensions,
                        const RowEstimator& estimateRow);

[[noreturn]] void failShiftOverflow(int atom);

} // namespace DensityPlugin
