#pragma once

#include "openmm/Context.h"
#include "openmm/System.h"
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
    /**
     * The current positions of any Context, and if `periodic`, as by default if its System is, its box. They stay on
     * the device, unless a solute of several molecules must be put into one periodic image.
     */
    explicit PositionSource(OpenMM::Context& context, std::optional<bool> periodic = {})
        : context(&context), periodic(periodic) {}

private:
    friend class Electrostatics;

    Analyzer* analyzer = nullptr;
    const Frames* frames = nullptr;
    OpenMM::Context* context = nullptr;
    std::optional<bool> periodic;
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
    /** By default the molecular one, unless sigma or the exponent is given. */
    std::optional<Surface> surface;
    /** By default those of Measure::gaussian(). */
    std::optional<double> sigma, exponent;
    double probe = 0.14;
};

using AtomPairs = std::vector<std::array<int, 2>>;

/** The charges of a System's atoms, and the global parameters that they depend on, with the values that were used. */
struct SystemCharges {
    std::vector<double> charges;
    std::map<std::string, double> parameters;
};

/**
 * Adds up every NonbondedForce, also within an ATMForce, with its parameter offsets. Parameters have their default
 * values, unless `parameters` has others. Fails if there is no such Force, or if charges lie in a CustomNonbondedForce.
 */
SystemCharges readCharges(const OpenMM::System& system, const std::map<std::string, double>& parameters = {});

/**
 * A System's covalent bonds, from its bond Forces and constraints, less restraints and the terms that span an angle. A
 * virtual site has the bonds of its first parent, and one to it. So has the first of each pair in `riders`, such as a
 * Drude particle and its atom.
 */
AtomPairs readCovalentBonds(const OpenMM::System& system, const AtomPairs& riders = {});

/** The solvent's salt, how the equation is solved, and what is known of the molecules. */
struct ElectrostaticsOptions {
    /** The concentration of a 1:1 salt in mol/L. Its ions have a radius of 0.2 nm. */
    double salt = 0;
    /** In kelvin. It enters only through the Debye length. */
    double temperature = 298.15;
    /** The grid's step in nm. By default it is chosen, for an energy anew in each frame: see Electrostatics::energy().
     */
    std::optional<double> spacing;
    /** How far the grid reaches beyond the solute's atoms, in nm. */
    double padding = 1;
    /** A solve ends when the norm of the residual has fallen by this factor, and fails after `maxIterations`. */
    double tolerance = 1e-6;
    int maxIterations = 200;
    /** They tell which atoms are one molecule. Without them only a Context tells that. */
    std::optional<AtomPairs> covalentBonds = {};
    /**
     * A site that follows atoms also leaves out the charges within this many of the covalent bonds. By default that is
     * 2, unless the sites' groups say what to leave out.
     */
    std::optional<int> excludeBonded = {};
};

/** Where potentials and fields are wanted, and which charges make them. Give one of `points`, `atoms` and `bonds`. */
struct Sites {
    /** Fixed places, in nm. */
    std::vector<OpenMM::Vec3> points;
    /** Sites that follow atoms. Each leaves out the charges of its atom's group. */
    std::vector<int> atoms;
    /** Pairs of atoms. Each leaves out the charges of both atoms' groups. */
    AtomPairs bonds;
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
 * frame. Frames must have the solute in one piece, and no box. Without one, potentials and fields are Coulomb sums in
 * vacuum. In a box each molecule counts whole, in the image where its centre is nearest to the site.
 *
 * Results are float64 arrays, with a first axis for the frames of a stack. Bad input, a site off the grid, a grid too
 * large for memory, a solve that does not converge and a result that no grid resolves throw OpenMMException.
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
     * and "spacing", that of the frame's grid. Without a given spacing, the energy is within 3% of the converged one.
     * With one, a warning is printed if it is estimated to be far beyond that.
     */
    void energy(const PositionSource& source, Results& results) const;
    /**
     * The same for the whole solute, less that of the atoms `part` alone and that of the rest alone, all on one grid.
     * It also gives those three as "energies". Without a given spacing, all are extrapolated from the last two grids,
     * and the energy is within 1 kJ/mol plus 2%.
     */
    void energy(const PositionSource& source, const std::vector<int>& part, Results& results) const;
    /** The "energy" of each frame. */
    std::vector<double> energy(const PositionSource& source) const;
    std::vector<double> energy(const PositionSource& source, const std::vector<int>& part) const;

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
