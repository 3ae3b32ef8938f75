#pragma once

#include "StatisticsLoops.h"
#include "host/HostBatch.h"
#include "pairs/TileWalk.h"
#include "runtime/CpuResources.h"
#include "runtime/Scheduler.h"
#include "statistics/StatisticsSettings.h"

namespace DensityPlugin {

/** One particle of one frame, and the sources that may pair with it. A source may be there once for each image. */
struct FoundRow {
    /** The vector from the particle to the nearest image of an atom, in double precision. */
    Vec3 separate(int other) const {
        const Vec3 delta = tiling->getPositions()[other] - tiling->getPositions()[atom];
        return delta.dot(delta) < surelyNearest ? delta : tiling->getLattice().nearestImage(delta);
    }

    const Tiling* tiling;
    /** A vector whose square is below this is its own nearest image. */
    double surelyNearest;
    int64_t frame;
    /** The thread that has the row. */
    int worker;
    int atom;
    Candidates candidates;
    /** The cutoff, and a bound on the error of a distance, in the lengths of the candidates' squares. */
    double cutoff, error;
};

/** Finds the pairs of a statistic in float, with their distances. */
class RowFinder : public CpuResources<StatisticsLoops> {
public:
    using Visit = std::function<void(FoundRow&)>;

    explicit RowFinder(OpenMM::ContextImpl& context) : CpuResources(context), gatherer(context) {}

    /** The settings must outlive their use. With `half`, only one of two atoms has the other in its row. */
    void configure(const PairSettings& newSettings, bool half);
    /** The input must outlive its use. */
    void open(const Input& input);
    /** Calls `visit` for every row of these frames, from several threads at once. */
    void forEachRow(int64_t firstFrame, int64_t numFrames, const Visit& visit);

private:
    /** What one thread needs for a frame, and for a tile. */
    struct Scratch {
        Candidates reserve(size_t count);

        OpenSystem system;
        Tiling tiling;
        TileWalk walk;
        std::vector<int> atoms;
        std::vector<float> squares;
    };

    void searchFrame(int64_t frame, const Team& team, const Visit& visit);
    void searchTile(const CellList::Cell& tile, FoundRow row, const Visit& visit);
    /** For frames that float cannot handle: it gives distinct candidates, and no distances. */
    void searchTileInDouble(const CellList::Cell& tile, FoundRow row, const Visit& visit);

    HostGather gatherer;
    std::vector<Vec3> positions;
    std::optional<HostBatch> batch;
    const PairSettings* settings = nullptr;
    bool isHalf = false;
    std::vector<Own<Scratch>> scratches{static_cast<size_t>(workers.size())};
};

} // namespace DensityPlugin
