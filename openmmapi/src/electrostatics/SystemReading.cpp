// The charges and the covalent bonds that a System holds.

#include "BondGraph.h"
#include "openmm/ATMForce.h"
#include "openmm/CustomBondForce.h"
#include "openmm/CustomNonbondedForce.h"
#include "openmm/HarmonicBondForce.h"
#include "openmm/NonbondedForce.h"
#include "openmm/VirtualSite.h"
#include "support/Require.h"
#include <algorithm>
#include <set>

namespace DensityPlugin {

namespace {

using AtomPair = std::array<int, 2>;
/** The length of each bond, with its lower atom first. */
using BondLengths = std::map<AtomPair, double>;

AtomPair inOrder(int a, int b) {
    return {std::min(a, b), std::max(a, b)};
}

/** Those of a System, and of the ATMForces in it, which take over its nonbonded Forces. */
template <class Force, class Holder>
std::vector<const Force*> findForces(const Holder& holder) {
    std::vector<const Force*> found;
    for (int k = 0; k < holder.getNumForces(); k++) {
        if (const auto* force = dynamic_cast<const Force*>(&holder.getForce(k)))
            found.push_back(force);
        if (const auto* transfer = dynamic_cast<const OpenMM::ATMForce*>(&holder.getForce(k)))
            for (const Force* force : findForces<Force>(*transfer))
                found.push_back(force);
    }
    return found;
}

/** It adds the parameters that it uses to `used`. */
std::vector<double> listCharges(const OpenMM::NonbondedForce& force, const std::map<std::string, double>& given,
                                std::map<std::string, double>& used) {
    std::vector<double> charges(force.getNumParticles());
    double sigma = 0, epsilon = 0;
    for (int atom = 0; atom < force.getNumParticles(); atom++)
        force.getParticleParameters(atom, charges[atom], sigma, epsilon);
    std::map<std::string, double> values = given;
    for (int k = 0; k < force.getNumGlobalParameters(); k++)
        values.emplace(force.getGlobalParameterName(k), force.getGlobalParameterDefaultValue(k));
    for (int k = 0; k < force.getNumParticleParameterOffsets(); k++) {
        std::string name;
        int atom = 0;
        double scale = 0;
        force.getParticleParameterOffset(k, name, atom, scale, sigma, epsilon);
        if (atom < 0 || atom >= force.getNumParticles())
            fail("a NonbondedForce has a parameter offset for particle ", atom, ", which it lacks");
        if (scale != 0)
            charges[atom] += scale * (used[name] = values.at(name));
    }
    return charges;
}

void requireNoCustomCharges(const OpenMM::CustomNonbondedForce& force, const std::vector<double>& charges) {
    std::vector<double> values;
    for (int k = 0; k < force.getNumPerParticleParameters(); k++) {
        const std::string& name = force.getPerParticleParameterName(k);
        const int count = std::min(force.getNumParticles(), static_cast<int>(charges.size()));
        for (int atom = 0; (name == "charge" || name == "q") && atom < count; atom++) {
            force.getParticleParameters(atom, values);
            if (values.at(k) != 0 && charges[atom] == 0)
                fail("particle ", atom, " has no charge in a NonbondedForce, but '", name, "' = ", values[k],
                     " in a CustomNonbondedForce, whose meaning cannot be told; give a list of the charges");
        }
    }
}

/** Every energy term between two atoms that has a length. */
BondLengths listBondTerms(const OpenMM::System& system) {
    BondLengths lengths;
    int a = 0, b = 0;
    double length = 0, stiffness = 0;
    for (const auto* force : findForces<OpenMM::HarmonicBondForce>(system))
        for (int k = 0; k < force->getNumBonds(); k++) {
            force->getBondParameters(k, a, b, length, stiffness);
            lengths.emplace(inOrder(a, b), length);
        }
    std::vector<double> values;
    for (const auto* force : findForces<OpenMM::CustomBondForce>(system))
        for (int index = 0; index < force->getNumPerBondParameters(); index++) {
            const std::string& name = force->getPerBondParameterName(index);
            for (int k = 0; (name == "r0" || name == "length") && k < force->getNumBonds(); k++) {
                force->getBondParameters(k, a, b, values);
                lengths.emplace(inOrder(a, b), values.at(index));
            }
        }
    return lengths;
}

/** Bonded atoms have an exception in a force field's NonbondedForce, and restrained ones do not. */
void dropRestraints(const OpenMM::System& system, BondLengths& lengths) {
    BondLengths kept;
    bool hasExceptions = false;
    for (const auto* force : findForces<OpenMM::NonbondedForce>(system))
        for (int k = 0; k < force->getNumExceptions(); k++) {
            int a = 0, b = 0;
            double product = 0, sigma = 0, epsilon = 0;
            force->getExceptionParameters(k, a, b, product, sigma, epsilon);
            hasExceptions = true;
            if (product == 0)
                kept.insert(lengths.extract(inOrder(a, b)));
        }
    if (hasExceptions)
        lengths = std::move(kept);
}

void addConstraints(const OpenMM::System& system, BondLengths& lengths) {
    for (int k = 0; k < system.getNumConstraints(); k++) {
        int a = 0, b = 0;
        double length = 0;
        system.getConstraintParameters(k, a, b, length);
        lengths.emplace(inOrder(a, b), length);
    }
}

/** Urey-Bradley terms and the constraints of rigid angles lie across an obtuse angle, as no ring of three has. */
AtomPairs dropDiagonals(const BondLengths& lengths, int numAtoms) {
    AtomPairs pairs;
    for (const auto& [pair, length] : lengths)
        pairs.push_back(pair);
    const BondGraph graph(pairs, numAtoms);
    const auto isDiagonal = [&](const AtomPair& pair) {
        const double across = lengths.at(pair);
        const std::vector<int>& corners = graph.getNeighbors(pair[0]);
        return std::any_of(corners.begin(), corners.end(), [&](int corner) {
            const auto second = lengths.find(inOrder(corner, pair[1]));
            return second != lengths.end() && std::hypot(lengths.at(inOrder(pair[0], corner)), second->second) < across;
        });
    };
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), isDiagonal), pairs.end());
    return pairs;
}

} // namespace

SystemCharges readCharges(const OpenMM::System& system, const std::map<std::string, double>& parameters) {
    std::vector<const OpenMM::NonbondedForce*> forces = findForces<OpenMM::NonbondedForce>(system);
    if (forces.empty())
        fail("charges come from a System's NonbondedForce, and this one has none; give a list of them");
    // A Force with only the reciprocal part of another's sum repeats its charges.
    std::stable_partition(forces.begin(), forces.end(), std::mem_fn(&OpenMM::NonbondedForce::getIncludeDirectSpace));
    SystemCharges found = {std::vector<double>(system.getNumParticles()), {}};
    std::set<std::vector<double>> seen;
    for (const OpenMM::NonbondedForce* force : forces) {
        const std::vector<double> charges = listCharges(*force, parameters, found.parameters);
        requireLength("a NonbondedForce", charges.size(), system.getNumParticles());
        if (seen.insert(charges).second || force->getIncludeDirectSpace())
            std::transform(charges.begin(), charges.end(), found.charges.begin(), found.charges.begin(), std::plus<>());
    }
    for (const auto* force : findForces<OpenMM::CustomNonbondedForce>(system))
        requireNoCustomCharges(*force, found.charges);
    return found;
}

AtomPairs readCovalentBonds(const OpenMM::System& system, const AtomPairs& riders) {
    BondLengths lengths = listBondTerms(system);
    dropRestraints(system, lengths);
    addConstraints(system, lengths);
    AtomPairs bonds = dropDiagonals(lengths, system.getNumParticles());
    AtomPairs allRiders = riders;
    for (int atom = 0; atom < system.getNumParticles(); atom++)
        if (system.isVirtualSite(atom))
            allRiders.push_back({atom, system.getVirtualSite(atom).getParticle(0)});
    const BondGraph graph(bonds, system.getNumParticles());
    const BondGraph checked(allRiders, system.getNumParticles());
    for (const auto& [rider, parent] : allRiders) {
        bonds.push_back(inOrder(rider, parent));
        for (const int neighbor : graph.getNeighbors(parent))
            if (neighbor != rider)
                bonds.push_back(inOrder(rider, neighbor));
    }
    std::sort(bonds.begin(), bonds.end());
    bonds.erase(std::unique(bonds.begin(), bonds.end()), bonds.end());
    return bonds;
}

} // namespace DensityPlugin
