#pragma once

#include "BondGraph.h"
#include "ElectrostaticsFormulas.h"
#include "geometry/PointSet.h"

namespace DensityPlugin {

/** The arguments of an Electrostatics, checked. */
struct ElectrostaticsModel {
    ElectrostaticsModel(const std::optional<Dielectric>& dielectric, std::vector<double> charges,
                        const ElectrostaticsOptions& options);

    bool hasDielectric;
    /** Of every atom. Without a dielectric the radii are zero, and the solute is all atoms. */
    std::vector<double> radii, charges;
    std::vector<int> solute;
    double largestRadius = 0;
    Poisson::Medium medium{};
    ElectrostaticsOptions options;
    std::optional<BondGraph> bonds;
};

/** Sites for which this is equal leave out the same charges. */
inline auto tieLeftOut(const Poisson::Site& site) {
    return std::tie(site.leftOut[0], site.leftOut[1], site.firstBonded, site.endBonded);
}

/** A model with the sites of one query. */
struct ElectrostaticsSettings {
    /** `molecules` has a label for each atom, or is empty if they are not known. */
    ElectrostaticsSettings(std::shared_ptr<const ElectrostaticsModel> model, const Sites& request,
                           const std::vector<int>& molecules);

    /** The same solute on the same grid, in which only these atoms have a radius and a charge, or only the others. */
    ElectrostaticsSettings withOnly(const std::vector<int>& part, bool isRest) const;
    /** Fails if each site leaves out every charge. */
    void requireCharges() const;

    std::shared_ptr<const ElectrostaticsModel> model;
    /** The atoms that kernels loop over: the solute, or without a dielectric the molecules that have a charge. */
    std::vector<int> atoms;
    /** Where each of those molecules starts among them, and then their end. Empty if all are single atoms. */
    std::vector<int> firstAtoms;
    /** Of each of those. One that is no source has no charge. Groups are not negative. */
    std::vector<double> radii, charges;
    std::vector<int> groups;
    /** Those that leave out the same charges are adjacent. A bond has two, whose rows are 2 k and 2 k + 1. */
    std::vector<Poisson::Site> sites;
    /** Each site has a range of these: the places among `atoms` of the bonded atoms that it leaves out, ascending. */
    std::vector<int> bonded;
    /** Every atom whose position is read. */
    PointSet points;

private:
    void listAtoms(const std::vector<int>& molecules);
    void leaveOutBonded(const Sites& request);
    /** For sites that follow atoms. That an atom feels nothing of its own charge does not count. */
    bool isEveryChargeLeftOut(const Sites& request) const;

    bool leavesNoCharge = false;
};

} // namespace DensityPlugin
