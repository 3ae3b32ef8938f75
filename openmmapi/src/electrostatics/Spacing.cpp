#include "Spacing.h"
#include "support/Errors.h"
#include "support/Warnings.h"
#include <algorithm>
#include <utility>

namespace DensityPlugin {

namespace {

/** In nm. Each rung of the ladder of spacings has half the square of the one before, and so half its error. */
constexpr double FIRST_SPACING = 0.05;
/** The estimate is about three times the true error, so this share keeps the promised 3%. Below the energy in kJ/mol,
 * any will do. */
constexpr double ENERGY_SHARE = 0.04, NEGLIGIBLE_ENERGY = 0.005;
/**
 * That needs many atoms, over which the errors of single edges average out. If one has more than this part of the
 * shares' sizes, or no edge knows where it crosses the surface, the tolerance is so much less.
 */
constexpr double DOMINANT_SHARE = 0.05, CAUTION = 0.5;
/** The promise for the energy with a part, in kJ/mol and as a share. */
constexpr double BINDING_ERROR = 1, BINDING_SHARE = 0.02;
/** An extrapolated energy is off by less than this share of its correction. */
constexpr double EXTRAPOLATION_ERROR = 0.5;
/** That correction is taken to be at least this share of the estimate from one grid. */
constexpr double SURE_CORRECTION = 0.25;
/** Grids are refined up to so many nodes, or to so many times the first. Memory has no say, as machines differ in it.
 */
constexpr double MOST_NODES = 1 << 26, MOST_GROWTH = 3.5, MOST_RUNGS = 64;
/** On a given grid, so many times the tolerance is worth a warning. */
constexpr double NOTABLE = 3;
/** On a given grid, what is unresolved overstates the error about this many times. */
constexpr double OVERSTATEMENT = 2;

double getSpacing(int rung) {
    return FIRST_SPACING * std::exp2(-0.5 * rung);
}

bool hasPart(const Solvation& found) {
    return !found.energies.empty();
}

double findTolerance(const Solvation& found) {
    return hasPart(found) ? BINDING_ERROR + BINDING_SHARE * std::abs(found.energy)
                          : NEGLIGIBLE_ENERGY + ENERGY_SHARE * std::abs(found.energy);
}

[[noreturn]] void failUnresolved(const ElectrostaticsModel& model, const FrameSolver& frame, double spacing) {
    if (model.medium.isMolecular == 0)
        fail("the solvation energy", frame.where, " depends on the spacing, as a grid of ", spacing,
             " nm does not resolve the Gaussian dielectric of exponent ", model.medium.exponent,
             " around the charges; use surface='molecular', or a steeper exponent such as 4");
    fail("the solvation energy", frame.where, " has not converged at a spacing of ", spacing, " nm, and a finer grid ",
         "would be too large; use less padding or larger radii for charged atoms, or choose a spacing yourself");
}

Solvation solveOnGivenGrid(const ElectrostaticsModel& model, const FrameSolver& frame) {
    Solvation found = frame.solve(*model.options.spacing);
    const double tolerance = findTolerance(found);
    const double unresolved = std::abs(found.unresolved);
    if (unresolved > CAUTION * tolerance)
        frame.requireBuried();
    if (model.medium.isMolecular == 0 && unresolved > NOTABLE * tolerance)
        failUnresolved(model, frame, found.spacing);
    if (std::max(std::abs(found.gridError), unresolved / OVERSTATEMENT) > NOTABLE * tolerance)
        warn("the solvation energy is far from converged at the given spacing of ", found.spacing,
             " nm; leave the spacing out, to have one chosen");
    return found;
}

/** The limit of ever finer grids, from two that are one rung apart. */
Solvation extrapolate(const Solvation& coarse, Solvation fine) {
    const auto beyond = [](double before, double last) { return 2 * last - before; };
    fine.energy = beyond(coarse.energy, fine.energy);
    std::transform(coarse.shares.begin(), coarse.shares.end(), fine.shares.begin(), fine.shares.begin(), beyond);
    std::transform(coarse.energies.begin(), coarse.energies.end(), fine.energies.begin(), fine.energies.begin(),
                   beyond);
    return fine;
}

/** Of the extrapolation from these two. */
double estimateError(const Solvation& coarse, const Solvation& fine) {
    // Two grids may agree by chance.
    const double correction =
        std::max(std::abs(fine.energy - coarse.energy), SURE_CORRECTION * std::abs(fine.gridError));
    return EXTRAPOLATION_ERROR * correction + std::abs(coarse.unresolved) + std::abs(fine.unresolved);
}

/** How many times too large the estimated error is. */
double findExcess(const ElectrostaticsModel& model, const Solvation& found) {
    double largest = 0, total = 0;
    for (const double share : found.shares) {
        largest = std::max(largest, std::abs(share));
        total += std::abs(share);
    }
    const bool isErratic = model.medium.isMolecular == 0 || largest > DOMINANT_SHARE * total;
    return (std::abs(found.gridError) + std::abs(found.unresolved)) /
           (findTolerance(found) * (isErratic ? CAUTION : 1));
}

/** Climbs the ladder of spacings for one frame. */
class Refinement {
public:
    Refinement(const ElectrostaticsModel& model, const FrameSolver& frame)
        : model(model), frame(frame), found(frame.solve(FIRST_SPACING)),
          mostNodes(std::max(MOST_NODES, MOST_GROWTH * frame.countNodes(FIRST_SPACING))) {
        if (std::abs(found.unresolved) > CAUTION * findTolerance(found))
            frame.requireBuried();
    }

    Solvation run() { return hasPart(found) ? convergeBinding() : convergeEnergy(); }

private:
    int countRungsNeeded() const {
        return static_cast<int>(std::clamp(std::ceil(std::log2(findExcess(model, found))), 1.0, MOST_RUNGS));
    }

    /** Within the molecular surface what is unresolved ends abruptly, so only a Gaussian shows how far there is to go.
     */
    bool canClimb(int steps) const {
        return frame.countNodes(getSpacing(rung + (model.medium.isMolecular != 0 ? steps : countRungsNeeded()))) <=
               mostNodes;
    }

    /** Returns what was found before. */
    Solvation climb(int steps) {
        rung += steps;
        return std::exchange(found, frame.solve(getSpacing(rung)));
    }

    Solvation convergeEnergy() {
        while (findExcess(model, found) > 1) {
            const int steps = std::min(countRungsNeeded(), 2);
            if (!canClimb(steps))
                failUnresolved(model, frame, found.spacing);
            climb(steps);
        }
        return found;
    }

    /** The polar term mostly cancels the Coulomb energy between the two parts. As far as grids go, that sum counts too.
     */
    Solvation convergeBinding() {
        std::optional<Solvation> accepted;
        while (canClimb(1)) {
            const Solvation coarse = climb(1);
            const double error = estimateError(coarse, found);
            if (error > findTolerance(found))
                continue;
            accepted = extrapolate(coarse, found);
            if (error <= BINDING_ERROR + BINDING_SHARE * std::abs(found.energy + found.coulomb))
                break;
        }
        if (!accepted)
            failUnresolved(model, frame, found.spacing);
        return *accepted;
    }

    const ElectrostaticsModel& model;
    const FrameSolver& frame;
    Solvation found;
    double mostNodes;
    int rung = 0;
};

} // namespace

Solvation findSolvation(const ElectrostaticsModel& model, const FrameSolver& frame) {
    return model.options.spacing ? solveOnGivenGrid(model, frame) : Refinement(model, frame).run();
}

double findSpacingForSites(const ElectrostaticsSettings& settings) {
    const ElectrostaticsModel& model = *settings.model;
    const Poisson::Medium& medium = model.medium;
    // At the centre of a Gaussian atom lies a pocket of the solute's constant, which ends where that has doubled.
    const double contrast = std::abs(medium.outside - medium.inside) / medium.inside;
    double pocket = std::numeric_limits<double>::infinity();
    for (const Poisson::Site& site : settings.sites)
        if (medium.isMolecular == 0 && site.atom >= 0 && model.radii[site.atom] > 0 && contrast > 1)
            pocket =
                std::min(pocket, medium.sigma * model.radii[site.atom] * std::pow(contrast, -0.5 / medium.exponent));
    if (model.options.spacing > pocket)
        fail("a grid of ", *model.options.spacing, " nm does not resolve the Gaussian dielectric at the sites' atoms, ",
             "so the field there would depend on it; leave the spacing out, or use surface='molecular'");
    int rung = 0;
    while (getSpacing(rung) > pocket)
        rung++;
    return model.options.spacing.value_or(getSpacing(rung));
}

} // namespace DensityPlugin
