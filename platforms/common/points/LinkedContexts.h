#pragma once

// CustomCVForce and ATMForce evaluate their Forces in inner Contexts. Those get the wrapped positions of the user's
// Context, but not the offsets that undo the wrapping, nor any pointer to it. What they do share with it is its
// connection to the device, and by that they are matched.

#include "openmm/common/ComputeContext.h"

namespace DensityPlugin {

/** Notes a new Context until it is deleted. The first with a `connection` is the outermost of all that have it. */
void noteConnection(OpenMM::ComputeContext& context, const void* connection);
/** The Context that the user made: this one, unless it is an inner Context. */
OpenMM::ComputeContext& findOutermostContext(OpenMM::ComputeContext& context);

} // namespace DensityPlugin
