// Compiled once for each instruction set, with DENSITY_LOOPS as the name of its table.

#include "DensityLoops.h"
#include "DistanceLoops.h"
#include "GridLoops.h"
#include "ListLoops.h"
#include "ProductLoops.h"

namespace DensityPlugin {

const Loops DENSITY_LOOPS = {addColumns,    addPairs<false>, addPairs<true>,    multiplyBothWays, addToBrick,
                             narrowColumns, listNeighbors,   findNearestImages, takeRoots,        compareRows};

} // namespace DensityPlugin
