#pragma once

#include "openmm/Context.h"
#include "openmmdensity/Analyzer.h"

namespace DensityPlugin {

struct ElectrostaticsModel;
class ElectrostaticsQueries;
class Input;

/** Where a calculation runs, and on which positions. It refers to its arguments, and is meant to last for one call. */
class PositionSource {
public:
    /** One frame or a stack, on an Analyzer's platform. */
    PositionSource(Analyzer& analyzer, const Frames& frames) : analyzer(&analyzer), frames(&frames) {}
    /** The current positions of any Context, which stay on its device, and if `periodic` its box. */
    explicit PositionSource(OpenMM::Context& context, bool periodic = false) : context(&context), periodic(periodic) {}

private:
    friend class Electrostatics;

    Analyzer* analyzer = nullptr;
    const Frames* frames = nullptr;
    OpenMM::Context* context = nullptr;
    bool periodic = false;
};

/** A solute of one dielectric constant in a solvent of another. Lengths are in nm. */
struct Dielectric {
    enum class Surface {
        /** The constant follows the density of Measure::gaussian(sigma, exponent). */
        Gaussian,
        /** The solvent is wherever a sphere of radius `probe` reaches without overlapping an atom. */
        Molecular
    };

    /** A radius for every atom of the positions. An atom of zero radius displaces no solvent. */
    std::vector<double> radii;
    /** The atoms that displace the solvent, and whose charges count. By default all. */
    std::optional<std::vector<int>> solute;
    double inside = 4, outside = 80;
    Surface surface = Surface::Gaussian;
    double sigma = 0.93, exponent = 1;
    double probe = 0.14;
};

/** The solvent's salt, and how the equation is solved. */
struct ElectrostaticsOptions {
    /** The concentration of a 1:1 salt in mol/L. Its ions have a radius of 0.2 nm. */
    double salt = 0;
    /** In kelvin. It enters only through the Debye length. */
    double temperature = 298.15;
    /** The grid's step, and how far the grid reaches beyond the solute's atoms, in nm. */
    double spacing = 0.05, padding = 1;
    /** A solve ends when the norm of the residual has fallen by this factor, and fails after `maxIterations`. */
    double tolerance = 1e-6;
    int maxIterations = 200;
};

/** Where potentials and fields are wanted, and which charges make them. Give one of `points`, `atoms` and `bonds`. */
struct Sites {
    /** Fixed places, in nm. */
    std::vector<OpenMM::Vec3> points;
    /** Sites that follow atoms. Each leaves out the charges of its atom's group. */
    std::vector<int> atoms;
    /** Pairs of atoms. Each leaves out the charges of both atoms' groups. */
    std::vector<std::array<int, 2>> bonds;
    /** An integer for every atom. By default each atom is a group of its own. */
    std::optional<std::vector<int>> groups;
    /** The atoms whose charges count. By default the solute, or without a Dielectric all atoms. */
    std::optional<std::vector<int>> sources;

    bool operator==(const Sites& other) const {
        return std::tie(points, atoms, bonds, groups, sources) ==
               std::tie(other.points, other.atoms, other.bonds, other.groups, other.sources);
    }
};

/**
 * Potentials, fields and solvation energies of point charges, in nm, e and kJ/mol. Immutable.
 *
 * With a Dielectric it solves the linear Poisson-Boltzmann equation on a grid that follows the solute from frame to
 * frame. The solute must be in one piece, and the frames must have no box. Without one, potentials and fields are
 * Coulomb sums in vacuum, over nearest images if there is a box.
 *
 * Results are float64 arrays, with a first axis for the frames of a stack. Bad input, a site off the grid, a grid too
 * large for memory and a solve that does not converge throw OpenMMException.
 */
class Electrostatics {
public:
    /** `charges` has one for every atom of the positions, in proton charges. */
    Electrostatics(const std::optional<Dielectric>& dielectric, const std::vector<double>& charges,
                   const ElectrostaticsOptions& options = {});

    /**
     * The polar solvation energy: that in the dielectric and salt, less that in a uniform `inside`.
     *
     * Gives "energy"; "shares", half of each solute atom's charge times the reaction potential there, which sum to it;
     * and "unresolved", in kJ/mol, the part that arises within a step of the charges. If that is more than 2% of
     * the energy, the result depends on the spacing, and a warning is printed.
     */
    void energy(const PositionSource& source, Results& results) const;
    /** The energy of each frame. */
    std::vector<double> energy(const PositionSource& source) const;

    /**
     * Gives "potential" (Q) in kJ/mol/e and "field" (Q x 3) in kJ/mol/nm/e, which points away from positive charge.
     * At a bond both are the means over its two atoms, and "along" (Q) is the field's component from the first atom
     * to the second. A charge exactly at a site adds no Coulomb term there. Each set of charges that some site leaves
     * out costs a solve.
     */
    void sample(const PositionSource& source, const Sites& sites, Results& results) const;
    /** The "potential" of sample(). */
    std::vector<double> potential(const PositionSource& source, const Sites& sites) const;
    /** The "field" of sample(). */
    std::vector<double> field(const PositionSource& source, const Sites& sites) const;
    /** The "along" of sample(), for sites that are bonds. */
    std::vector<double> fieldAlongBonds(const PositionSource& source, const Sites& sites) const;

    /**
     * The potential of a single frame at a grid's points, as "values". It needs a Dielectric. The solver's own grid
     * grows to cover the map, whose type, scale and offset are ignored.
     */
    void onGrid(const PositionSource& source, const Grid& grid, Results& results) const;

    /**
     * What the solver would use on this grid for a single frame, as float32 arrays of its shape. "x", "y" and "z" are
     * the dielectric constant on the edge from each point to the next along that axis, "ions" is 1 where ions can go
     * and 0 where they cannot, and for the molecular surface "depth" is positive inside it.
     */
    void getMaps(const PositionSource& source, const Grid& grid, Results& results) const;
    /** For the molecular surface, the float32 array "depth" (Q) of a single frame: positive at points inside it. */
    void getDepths(const PositionSource& source, const std::vector<OpenMM::Vec3>& points, Results& results) const;

private:
    void run(const PositionSource& source, const Sites& sites,
             const std::function<void(ElectrostaticsQueries&, const Input&)>& query) const;

    std::shared_ptr<const ElectrostaticsModel> model;
};

} // namespace DensityPlugin
