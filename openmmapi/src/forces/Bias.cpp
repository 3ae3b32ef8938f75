#include "Bias.h"
#include "support/Require.h"

namespace DensityPlugin {

namespace {

std::vector<std::string> listVariables(const EnergyFunction& definition) {
    std::vector<std::string> names = {"rho"};
    for (const auto& parameter : definition.globalParameters)
        names.push_back(parameter.first);
    for (const auto& parameter : definition.perParticleParameters)
        names.push_back(parameter.first);
    return names;
}

} // namespace

Bias::Bias(const EnergyFunction& definition, int numAtoms)
    : definition(definition), energy(definition.expression, listVariables(definition), "the energy function"),
      slope(energy.differentiate("rho")) {
    for (const auto& [name, values] : definition.perParticleParameters)
        requireLength("the per-particle parameter '" + name + "'", values.size(), numAtoms);
    for (const std::string& name : definition.derivatives)
        parameterSlopes.push_back(energy.differentiate(name));
}

bool Bias::hasSameForm(const Bias& other) const {
    return definition.expression == other.definition.expression &&
           listVariables(definition) == listVariables(other.definition) &&
           definition.derivatives == other.definition.derivatives;
}

BadForce::BadForce(int atom)
    : OpenMMException("the DensityForce's force on particle " + std::to_string(atom) +
                      " is NaN, infinite or beyond the platform's range; it may coincide with a source, or the "
                      "simulation may have blown up"),
      atom(atom) {}

void failBadForce(int atom) {
    throw BadForce(atom);
}

} // namespace DensityPlugin
