#include "RowSums.h"
#include "grid/BrickSums.h"

namespace DensityPlugin {

DENSITY_DEFINE_LOOPS(DensityLoops, getLoops<Loops, InstructionSet::DENSITY_INSTRUCTION_SET>(), addPairs<false>,
                     addPairs<true>, multiplyOneWay, multiplyBothWays, addToBrick, TABLE_SHAPE)

} // namespace DensityPlugin
