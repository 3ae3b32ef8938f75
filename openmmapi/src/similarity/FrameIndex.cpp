#include "openmmdensity/FrameIndex.h"
#include "SearchKernel.h"
#include "analyzer/AnalyzerContext.h"
#include "support/Memory.h"

namespace DensityPlugin {

FrameIndex::FrameIndex(Analyzer& analyzer, int length) : context(analyzer.context), length(length) {
    if (length < 1 || length > Limits::fingerprintLength)
        fail("fingerprints must have a length between 1 and ", Limits::fingerprintLength, ", got ", length);
    const auto lock = context->lock();
    kernel = context->getImpl().getPlatform().createKernel(SearchRowsKernel::Name(), context->getImpl());
    kernel.getAs<SearchRowsKernel>().initialize(length);
}

FrameIndex::~FrameIndex() {
    const auto lock = context->lockToRelease();
    kernel = OpenMM::Kernel();
}

int64_t FrameIndex::getNumRows() const {
    return numRows;
}

void FrameIndex::add(const uint8_t* rows, int64_t count) {
    const auto lock = context->lock();
    if (count < 0 || count > Limits::indexRows - numRows)
        fail("cannot add ", count, " rows to an index of ", numRows.load(), "; the limit is ", Limits::indexRows);
    if (count > 0)
        kernel.getAs<SearchRowsKernel>().addRows(rows, count);
    numRows += count;
}

void FrameIndex::getRows(Results& results) const {
    const auto lock = context->lock();
    void* rows = allocateArray(results, {"fingerprints", DataType::UInt8, {numRows, length}}, Remedy::index);
    if (numRows > 0)
        kernel.getAs<SearchRowsKernel>().copyRows(static_cast<uint8_t*>(rows));
}

void FrameIndex::search(const uint8_t* queries, int64_t numQueries, int64_t k, Results& results) const {
    const auto lock = context->lock();
    if (k < 1 || k > numRows)
        fail("k must lie between 1 and the ", numRows.load(), " rows in the index, got ", k);
    const char* remedy = "use a smaller k, or fewer queries in each call";
    ArraySpec spec = {"indices", DataType::Int64, {numQueries, k}};
    requireHostMemory(2 * spec.getBytes(), "the result of the search", remedy);
    auto* keys = static_cast<uint64_t*>(allocateArray(results, spec, remedy));
    spec.name = "distances";
    auto* distances = static_cast<uint64_t*>(allocateArray(results, spec, remedy));
    if (numQueries > 0)
        kernel.getAs<SearchRowsKernel>().search(queries, numQueries, static_cast<int>(k), keys);
    for (int64_t entry = 0; entry < numQueries * k; entry++) {
        distances[entry] = keys[entry] >> 32;
        keys[entry] &= std::numeric_limits<uint32_t>::max();
    }
}

} // namespace DensityPlugin
