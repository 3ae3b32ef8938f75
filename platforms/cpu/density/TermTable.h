#pragma once

#include "DensityLoops.h"
#include "density/DensitySettings.h"

namespace DensityPlugin {

/** A table of a costly term with a finite range. There is none if it would be less accurate than float allows. */
std::optional<TermTable> tabulateTerm(const DensitySettings& settings, TableShape shape);

} // namespace DensityPlugin
