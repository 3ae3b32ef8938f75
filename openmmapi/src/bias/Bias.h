#pragma once

#include "formula/Routine.h"
#include "openmm/OpenMMException.h"
#include "openmmdensity/DensityForce.h"

namespace DensityPlugin {

/**
 * A checked EnergyFunction. The outputs of both its Routines are a function of their Input, its slope, and then its
 * derivative with respect to each of `derivatives`.
 */
struct Bias {
    static constexpr int VALUE = 0, SLOPE = 1, FIRST_DERIVATIVE = 2;

    Bias(const EnergyFunction& definition, int numAtoms);

    /** Whether the two differ only in the values of parameters and tables. */
    bool hasSameForm(const Bias& other) const { return form == other.form; }

    /** F, of one particle's rho. */
    Routine energy;
    /** G, of the sum of those. */
    std::optional<Routine> ofTotal;
    std::vector<std::string> derivatives;
    Operands operands;
    /** Whether its Force sees the Context's box. */
    bool isPeriodic = false;

private:
    std::vector<std::vector<std::string>> form;
};

/** The error of a bias whose force on an atom has no finite value, or none that the platform can hold. */
struct BadForce : OpenMM::OpenMMException {
    explicit BadForce(int atom);
    int atom;
};

[[noreturn]] void failBadForce(int atom);

} // namespace DensityPlugin
