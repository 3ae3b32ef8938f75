#pragma once

// How fine a grid must be. docs/poisson-boltzmann.md explains the estimates, and has the errors that were measured.

#include "ElectrostaticsSettings.h"
#include <functional>

namespace DensityPlugin {

/** The energy of one frame on one grid, in kJ/mol. With a part, all but `energies` are the whole's less the two others.
 */
struct Solvation {
    double spacing = 0, energy = 0;
    std::vector<double> shares;
    /** With a part: of the whole, the part and the rest. */
    std::vector<double> energies;
    /** The energy of the charges in a uniform `inside`. It has a meaning only with a part. */
    double coulomb = 0;
    /** What the grid's steps are estimated to cost where the dielectric changes. */
    double gridError = 0;
    /** What arises within a step of the charges. While that matters, the estimate does not hold. */
    double unresolved = 0;
};

/** What can be done with one frame. */
struct FrameSolver {
    std::function<Solvation(double spacing)> solve;
    /** Only after a solve. */
    std::function<double(double spacing)> countNodes;
    /** Fails if a charge lies on or outside the molecular surface. */
    std::function<void()> requireBuried;
    /** Such as " in frame 7". */
    std::string where;
};

/** On the model's own grid, or else on as fine a one as the promised accuracy needs. It depends on this frame alone. */
Solvation findSolvation(const ElectrostaticsModel& model, const FrameSolver& frame);

/** The spacing for potentials and fields, which does not depend on the frame. Fails if the model's own is too wide. */
double findSpacingForSites(const ElectrostaticsSettings& settings);

} // namespace DensityPlugin
