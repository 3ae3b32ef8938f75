#pragma once

#include "PairSearch.h"

namespace DensityPlugin {

/**
 * Where the paths of a density leave their results: for each system some chunks, each with a double for every row.
 * rowValue.cc adds a row's chunks in order, so paths add by filling different chunks.
 */
class RowSums {
public:
    explicit RowSums(Device& device) : spans(device), sums(device) {}

    /** Makes room for the batch that was placed last. countChunks(system) tells how many each has. */
    template <class CountChunks>
    void reserve(const PairSearch& points, CountChunks&& countChunks) {
        std::vector<SumSpan> list(points.getNumSystems());
        int64_t total = 0;
        for (int system = 0; system < points.getNumSystems(); system++) {
            list[system] = {total, countChunks(system), SUMS_OF_PAIRS};
            total += int64_t{list[system].numChunks} * points.spans[system].numRows;
        }
        spans.update(std::move(list));
        sums.fit<double>(total);
    }
    /** The same for the fixed-point sums of symmetricProduct.cc, which must start as zeros. */
    Cleared reserveFixedPoint(int numSystems, int64_t numRows, bool hasWholeNumbers) {
        const SumSpan span = {0, 0, hasWholeNumbers ? SUMS_IN_FIXED_POINT : SUMS_ABOUT_STRIPS};
        spans.update(std::vector<SumSpan>(numSystems, span));
        return {&sums.fit<int64_t>(2 * numRows), 2 * numRows * int64_t{sizeof(int64_t)}};
    }
    /** The same for one system whose path finishes its values itself. */
    void reserveValues(int64_t numRows) {
        spans.update({{0, 1, SUMS_FINISHED}});
        sums.fit<double>(numRows);
    }

    Table<SumSpan> spans;
    Buffer sums;
};

} // namespace DensityPlugin
