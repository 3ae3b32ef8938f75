#include "ColumnLoops.h"
#include "DistanceLoops.h"

namespace DensityPlugin {

DENSITY_DEFINE_LOOPS(Loops, addColumns, findNearestImages, takeRoots)

} // namespace DensityPlugin
