#include "NeighborPairs.h"
#include "support/Memory.h"
#include <cmath>
#include <iomanip>

namespace DensityPlugin {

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

int64_t getSampledRow(int k, int64_t numRows) {
    return (2 * k + 1) * numRows / (int64_t{2} * NUM_SAMPLED_ROWS);
}

void refuseHopelessList(int64_t numRows, double mostEntries, const NeighborFields& fields, int dimensions,
                        const std::function<int64_t(int64_t row)>& countRow) {
    if (numRows <= NUM_SAMPLED_ROWS || countEntryBytes(mostEntries, fields, dimensions) <= ALWAYS_AVAILABLE)
        return;
    double estimate = 0;
    for (int k = 0; k < NUM_SAMPLED_ROWS; k++)
        estimate += static_cast<double>(countRow(getSampledRow(k, numRows)) * numRows) / NUM_SAMPLED_ROWS;
    const double bytes = countEntryBytes(estimate, fields, dimensions);
    if (bytes > ALWAYS_AVAILABLE && bytes > ESTIMATE_MARGIN * getAvailableHostMemory())
        requireHostMemory(bytes, describeList(estimate, true), Remedy::neighbors);
}

void failShiftOverflow(int atom) {
    fail("particle ", atom, " is more than 2^31 box lengths from a neighbor, so its shift does not fit 32 bits; ",
         "wrap the positions, or do not ask for shifts");
}

} // namespace DensityPlugin
