#include "NeighborPairs.h"
#include "openmmdensity/Interrupt.h"
#include "support/Memory.h"
#include <cmath>
#include <iomanip>
#include <random>

namespace DensityPlugin {

// The tries are drawn at random, since any stride might fall in step with the images or with the atoms of a molecule.
double PairJudge::estimateRow(int i, const std::vector<int>& sources, const std::vector<Vec3>& positions,
                              int64_t numTries) const {
    std::minstd_rand draw(i + 1);
    draw.discard(2);
    int64_t numFound = 0;
    for (int64_t k = 0; k < numTries && !sources.empty(); k++) {
        const int j = sources[draw() % sources.size()];
        const size_t image = draw() % offsets.size();
        forEachImageIn(image, image + 1, i, j, positions[i], positions[j],
                       [&](const Vec3&, const Vec3&) { numFound++; });
    }
    return static_cast<double>(numFound) / static_cast<double>(numTries) *
           static_cast<double>(sources.size() * offsets.size());
}

std::vector<ArraySpec> describeEntryArrays(int64_t numEntries, const NeighborFields& fields, int dimensions) {
    std::vector<ArraySpec> specs = {{"indices", DataType::Int32, {numEntries}}};
    if (fields.distances)
        specs.push_back({"distances", fields.type, {numEntries}});
    if (fields.vectors)
        specs.push_back({"vectors", fields.type, {numEntries, dimensions}});
    if (fields.shifts)
        specs.push_back({"shifts", DataType::Int32, {numEntries, dimensions}});
    return specs;
}

double countEntryBytes(double numEntries, const NeighborFields& fields, int dimensions) {
    double bytes = 0;
    for (const ArraySpec& spec : describeEntryArrays(1, fields, dimensions))
        bytes += spec.getBytes() * numEntries;
    return bytes;
}

std::string describeList(double numEntries, bool isEstimate) {
    std::ostringstream text;
    text << "a neighbor list of " << (isEstimate ? "about " : "") << std::fixed << std::setprecision(0) << numEntries
         << " pairs";
    return text.str();
}

void refuseHopelessList(int64_t numRows, double mostEntries, const NeighborFields& fields, int dimensions,
                        const RowEstimator& estimateRow) {
    constexpr int64_t NUM_TRIES = 1 << 15;
    if (countEntryBytes(mostEntries, fields, dimensions) <= ALWAYS_AVAILABLE)
        return;
    const int64_t numSampled = std::min<int64_t>(numRows, NUM_SAMPLED_ROWS);
    double estimate = 0;
    for (int64_t k = 0; k < numSampled; k++) {
        InterruptScope::check();
        estimate += estimateRow((2 * k + 1) * numRows / (2 * numSampled), NUM_TRIES / numSampled);
    }
    estimate *= static_cast<double>(numRows) / static_cast<double>(numSampled);
    const double bytes = countEntryBytes(estimate, fields, dimensions);
    if (bytes > ALWAYS_AVAILABLE && bytes > ESTIMATE_MARGIN * getAvailableHostMemory())
        requireHostMemory(bytes, describeList(estimate, true), Remedy::neighbors);
}

void failShiftOverflow(int atom) {
    fail("particle ", atom, " is more than 2^31 box lengths from a neighbor, so its shift does not fit 32 bits; ",
         "wrap the positions, or do not ask for shifts");
}

} // namespace DensityPlugin
