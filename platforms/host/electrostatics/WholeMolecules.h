#pragma once

#include "electrostatics/ElectrostaticsSettings.h"
#include "geometry/Lattice.h"

namespace DensityPlugin {

/** One frame's charges, in units that take a periodic image together. stencils.inc has the rule. */
class WholeMolecules {
public:
    /** The settings and the lattice must outlive it. */
    WholeMolecules(const ElectrostaticsSettings& settings, const std::vector<Vec3>& positions, const Lattice& lattice);

    /** The sum of addCoulombTerms at a site that lies at this place. */
    Poisson::SiteValues sumCoulomb(const Poisson::Site& site, const Vec3& place) const;

private:
    /** A molecule or a single atom, which ends before this place among the settings' atoms. */
    struct Unit {
        Vec3 centre;
        int end;
    };

    /** Returns false if the molecule has no whole image. */
    bool addMolecule(const std::vector<Vec3>& positions, int first, int end);
    Vec3 findNearest(const Vec3& delta) const;

    const ElectrostaticsSettings& settings;
    const Lattice& lattice;
    /** A vector whose square is less than this is its own nearest image. */
    double surelyNearest;
    std::vector<Unit> units;
    /** Of each atom, from the centre of its unit. */
    std::vector<Vec3> offsets;
};

} // namespace DensityPlugin
