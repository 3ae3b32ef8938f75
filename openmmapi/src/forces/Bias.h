#pragma once

#include "openmm/OpenMMException.h"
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

/** The error of a bias whose force on an atom has no finite value, or none that the platform can hold. */
struct BadForce : OpenMM::OpenMMException {
    explicit BadForce(int atom);
    int atom;
};

[[noreturn]] void failBadForce(int atom);

} // namespace DensityPlugin
