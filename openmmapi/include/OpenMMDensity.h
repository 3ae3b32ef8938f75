#pragma once

// The whole public API.

#include "openmmdensity/Analyzer.h"
#include "openmmdensity/DensityForce.h"
#include "openmmdensity/Electrostatics.h"
#include "openmmdensity/FrameIndex.h"
#include "openmmdensity/Interrupt.h"
#include "openmmdensity/NeighborListForce.h"
