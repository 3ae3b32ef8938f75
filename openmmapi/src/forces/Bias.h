#pragma once

#include "openmmdensity/DensityForce.h"
#include "support/Expression.h"

namespace DensityPlugin {

/** A checked EnergyFunction. The expressions' variables are rho, the global parameters, then the per-particle ones. */
struct Bias {
    Bias(const EnergyFunction& definition, int numAtoms);

    /** Whether the two differ only in the values of parameters. */
    bool hasSameForm(const Bias& other) const;

    EnergyFunction definition;
    Expression energy;
    /** With respect to rho. */
    Expression slope;
    /** With respect to each of definition.derivatives. */
    std::vector<Expression> parameterSlopes;
};

/** Reports a bias whose forces have no finite value, or none that the platform can hold. */
[[noreturn]] void failBadForce(int atom);

} // namespace DensityPlugin
