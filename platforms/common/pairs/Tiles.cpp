#include "Tiles.h"
#include <algorithm>

namespace DensityPlugin {

namespace {
constexpr int64_t LONGEST_CHUNK = 32768;
constexpr int64_t MOST_CHUNKS_FOR_LENGTH = 32;
/** In double precision a block takes at most this many of its sources in one launch, for a desktop card's watchdog. */
constexpr int64_t LONGEST_WIDE_PASS = 8192;
} // namespace

// Columns are cut into chunks until one system has enough items to fill the device, several times over if it is large.
void Tiles::cut(int rowsPerThread, int64_t numImages, bool rowsAreSources, bool columnsAreParticles) {
    imagesPerPair = numImages;
    rowsPerItem = int64_t{rowsPerThread} * TILE_BLOCK;
    const int64_t wanted = int64_t{device.getContext().getNumThreadBlocks()} * (rowsPerThread > 1 ? 8 : 2);
    std::vector<TileSpan> list(points.getNumSystems() + 1);
    longestChunk = 1;
    for (int system = 0; system < points.getNumSystems(); system++) {
        const SystemSpan& both = points.spans[system];
        const std::pair particles = {both.firstRow, both.numRows};
        const std::pair sources = {points.getFirstSourcePoint() + both.firstSource, both.numSources};
        TileSpan& span = list[system];
        std::tie(span.firstRow, span.numRows) = rowsAreSources ? sources : particles;
        std::tie(span.firstColumn, span.numColumns) = columnsAreParticles ? particles : sources;
        const int64_t numRowBlocks = divideUp(span.numRows, rowsPerItem);
        const int64_t forLength = std::min(divideUp(span.numColumns, LONGEST_CHUNK), MOST_CHUNKS_FOR_LENGTH);
        const int64_t forWidth = divideUp(wanted, std::max<int64_t>(1, numRowBlocks));
        const int64_t share = divideUp(span.numColumns, std::max(forWidth, forLength));
        const int64_t length = std::max<int64_t>(1, divideUp(share, TILE_BLOCK)) * TILE_BLOCK;
        const int64_t numItems = numRowBlocks * std::max<int64_t>(1, divideUp(span.numColumns, length));
        span.chunkLength = static_cast<int>(length);
        list[system + 1].firstItem = span.firstItem + static_cast<int>(numItems);
        longestChunk = std::max(longestChunk, length);
    }
    spans.update(std::move(list));
}

int Tiles::getNumChunks(int system) const {
    return std::max(1, static_cast<int>(divideUp(spans[system].numColumns, spans[system].chunkLength)));
}

void Tiles::launch(const KernelName& name, bool mayWait, const Arguments& rest) {
    const int64_t passLength = points.isWide() ? std::min(longestChunk, LONGEST_WIDE_PASS) : longestChunk;
    const int64_t perSlice =
        std::max<int64_t>(device.getPairsPerLaunch(points.isWide()) / (rowsPerItem * passLength * imagesPerPair),
                          device.getContext().getNumThreadBlocks());
    launchInSlices(device, spans.back().firstItem, perSlice, mayWait, [&](int64_t first, int64_t end) {
        for (int64_t skipped = 0; skipped < longestChunk; skipped += passLength)
            device.launch(name, (end - first) * TILE_BLOCK, TILE_BLOCK, points.points, points.metrics, points.groups,
                          spans, points.getNumSystems(), static_cast<int>(first), static_cast<int>(end),
                          static_cast<int>(skipped), static_cast<int>(passLength), rest);
    });
}

} // namespace DensityPlugin
