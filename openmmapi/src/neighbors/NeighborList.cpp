#include "openmmdensity/NeighborList.h"

namespace DensityPlugin {

VectorResults NeighborList::asResults() {
    VectorResults results;
    results.bind("offsets", offsets).bind("indices", indices).bind("distances", distances);
    results.bind("vectors", vectors).bind("shifts", shifts);
    return results;
}

} // namespace DensityPlugin
