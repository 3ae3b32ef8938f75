#pragma once

#include "ElectrostaticsFormulas.h"
#include "geometry/PointSet.h"
#include "openmmdensity/Electrostatics.h"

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
};

/** A model with the sites of one query. */
struct ElectrostaticsSettings {
    ElectrostaticsSettings(std::shared_ptr<const ElectrostaticsModel> model, const Sites& request);

    std::shared_ptr<const ElectrostaticsModel> model;
    /** The atoms that kernels loop over: the solute, or without a dielectric the sources that have a charge. */
    std::vector<int> atoms;
    /** Of each of those. One that is no source has no charge. Groups are not negative. */
    std::vector<double> radii, charges;
    std::vector<int> groups;
    /** Those that leave out the same groups are adjacent. A bond has two, whose rows are 2 k and 2 k + 1. */
    std::vector<Poisson::Site> sites;
    /** Every atom whose position is read. */
    PointSet points;
};

} // namespace DensityPlugin
