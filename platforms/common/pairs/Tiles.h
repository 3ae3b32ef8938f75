#pragma once

#include "PairSearch.h"
#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

/** Shares out all pairs of a batch among blocks, and launches kernels that visit them. See tiles.cc. */
class Tiles {
public:
    Tiles(Device& device, PairSearch& points) : device(device), points(points) {}

    /**
     * Cuts the sources of the batch that was placed last into chunks. A system's chunks depend on it alone. Launches
     * are kept short for a kernel that visits this many images of each pair. The rows are the particles and the columns
     * the sources, unless the flags say otherwise.
     */
    void cut(int rowsPerThread, int64_t numImages = 1, bool rowsAreSources = false, bool columnsAreParticles = false);
    int getNumChunks(int system) const;
    /** Launches a kernel that takes TILE_PARAMETERS and then `rest`. `mayWait` is as for launchInSlices(). */
    void launch(const KernelName& name, bool mayWait, const Arguments& rest);

private:
    Device& device;
    PairSearch& points;
    int64_t rowsPerItem = 1, longestChunk = 1, imagesPerPair = 1;

public:
    Table<TileSpan> spans{device};
};

/** Calls launch(first, end) for slices of `count` items. With `mayWait` it waits between them, and can be interrupted.
 */
template <class Launch>
void launchInSlices(Device& device, int64_t count, int64_t perSlice, bool mayWait, Launch&& launch) {
    const int64_t numSlices = divideUp(count, perSlice);
    for (int64_t slice = 0; slice < numSlices; slice++) {
        if (slice > 0 && mayWait) {
            device.finish();
            InterruptScope::check();
        }
        launch(count * slice / numSlices, count * (slice + 1) / numSlices);
    }
}

} // namespace DensityPlugin
