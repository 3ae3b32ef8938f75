#pragma once

#include "openmm/Kernel.h"
#include "openmmdensity/Analyzer.h"
#include <atomic>

namespace DensityPlugin {

/** Rows of bytes, kept in the memory of an Analyzer's device and searched exactly. It may outlive the Analyzer. */
class FrameIndex {
public:
    /** An empty index for rows of `length` bytes. */
    FrameIndex(Analyzer& analyzer, int length);
    ~FrameIndex();
    FrameIndex(const FrameIndex&) = delete;
    FrameIndex& operator=(const FrameIndex&) = delete;

    int getLength() const { return length; }
    int64_t getNumRows() const;
    void add(const uint8_t* rows, int64_t count);
    /** All rows, as the array "fingerprints". */
    void getRows(Results& results) const;
    /**
     * The k rows nearest to each query by sum of absolute differences, nearest first, ties to the lower index.
     * Gives the int64 arrays "indices" and "distances", each numQueries x k.
     */
    void search(const uint8_t* queries, int64_t numQueries, int64_t k, Results& results) const;

private:
    std::shared_ptr<AnalyzerContext> context;
    mutable OpenMM::Kernel kernel;
    int length;
    std::atomic<int64_t> numRows = 0;
};

} // namespace DensityPlugin
