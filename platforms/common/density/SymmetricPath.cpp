#include "SymmetricPath.h"
#include "pairs/Tiles.h"

namespace DensityPlugin {

namespace {
/** With fewer atoms, most of the strips' work would lie beyond the diagonal. */
constexpr int FEWEST_FOR_STRIPS = 2 * STRIP_ROWS;
/** Float coordinates save a third of the instructions. Their rounding averages out from this many atoms on. */
constexpr int FEWEST_FOR_FLOATS = 4096;
} // namespace

bool SymmetricPath::suits(int numAtoms) const {
    return numAtoms >= FEWEST_FOR_STRIPS && device.getLanes() > 1 && !device.getContext().getUseDoublePrecision();
}

bool SymmetricPath::needsWholeNumbers(int numAtoms, bool isPeriodic) {
    return isPeriodic || numAtoms < FEWEST_FOR_FLOATS;
}

void SymmetricPath::launch(bool hasWholeNumbers, bool mayWait, RowSums& rowSums) {
    const int lanes = device.getLanes();
    std::vector<int64_t> starts(points.getNumSystems() + 1);
    for (int system = 0; system < points.getNumSystems(); system++) {
        const int count = points.spans[system].numRows;
        const int64_t numStrips = divideUp(count, STRIP_ROWS);
        starts[system + 1] = starts[system] + numStrips * divideUp(count, lanes) -
                             numStrips * (numStrips - 1) / 2 * (STRIP_ROWS / lanes);
    }
    firstTiles.update(std::move(starts));
    const KernelName name = {"symmetricProduct.cc", "multiplySymmetric",
                             points.getDefines() + defineIf(hasWholeNumbers, "WHOLE_NUMBERS"), Threads::OneWave};
    const int64_t perSlice = device.getPairsPerLaunch(false) / STRIP_ROWS / lanes;
    launchInSlices(device, firstTiles.back(), perSlice, mayWait, [&](int64_t first, int64_t end) {
        device.launch(name, (end - first) * lanes, SYMMETRIC_BLOCK, points.points, points.groups, points.metrics,
                      points.spans, firstTiles, points.getNumSystems(), first, static_cast<int>(end - first),
                      rowSums.sums);
    });
}

} // namespace DensityPlugin
