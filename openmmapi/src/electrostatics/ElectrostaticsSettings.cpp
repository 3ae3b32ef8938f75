#include "ElectrostaticsSettings.h"
#include "geometry/Exclusions.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

using namespace Poisson;

namespace {

constexpr double MOLAR_GAS_CONSTANT = 8.31446261815324e-3;
constexpr double IONS_PER_CUBIC_NM_AT_ONE_MOLAR = 0.602214076;
/** The solver works in float. Within these limits nothing in it overflows. */
constexpr double LARGEST_PARAMETER = 1e6;
constexpr double SMALLEST_PARAMETER = 1e-6;

void requireWithin(const char* name, double value, double least, double most = LARGEST_PARAMETER) {
    if (!(value >= least && value <= most))
        fail(name, " must lie between ", least, " and ", most, ", got ", value);
}

void requireOptions(const ElectrostaticsOptions& options) {
    requireWithin("salt", options.salt, 0, 100);
    requireWithin("temperature", options.temperature, 1);
    requireWithin("spacing", options.spacing, SMALLEST_PARAMETER);
    requireWithin("padding", options.padding, 0);
    if (!(options.tolerance > 0 && options.tolerance < 1))
        fail("tolerance must lie between 0 and 1, got ", options.tolerance);
    if (options.maxIterations < 1)
        fail("maxIterations must be positive, got ", options.maxIterations);
}

Medium describeMedium(const Dielectric& dielectric, const ElectrostaticsOptions& options, double meanRadius) {
    requireWithin("the dielectric constant inside", dielectric.inside, SMALLEST_PARAMETER);
    requireWithin("the dielectric constant outside", dielectric.outside, SMALLEST_PARAMETER);
    requireWithin("sigma", dielectric.sigma, SMALLEST_PARAMETER);
    requireWithin("exponent", dielectric.exponent, SMALLEST_PARAMETER);
    requireWithin("probe", dielectric.probe, 0);
    const double kappa = std::sqrt(2 * FOUR_PI * COULOMB_CONSTANT * IONS_PER_CUBIC_NM_AT_ONE_MOLAR * options.salt /
                                   (dielectric.outside * MOLAR_GAS_CONSTANT * options.temperature));
    // Every charge counts as an ion of the same size. With sizes of their own, a neutral solute would seem charged.
    const double boundaryRadius = meanRadius + ION_RADIUS;
    Medium medium{};
    medium.inside = static_cast<float>(dielectric.inside);
    medium.outside = static_cast<float>(dielectric.outside);
    medium.isMolecular = dielectric.surface == Dielectric::Surface::Molecular ? 1 : 0;
    medium.probe = medium.isMolecular != 0 ? static_cast<float>(dielectric.probe) : 0;
    medium.sigma = static_cast<float>(dielectric.sigma);
    medium.exponent = static_cast<float>(dielectric.exponent);
    medium.largestArgument = static_cast<float>(-std::log(Measure::SMALLEST_GAUSSIAN_TERM));
    medium.kappa = static_cast<float>(kappa);
    medium.boundaryFactor = static_cast<float>(COULOMB_CONSTANT / (dielectric.outside * (1 + kappa * boundaryRadius)));
    medium.boundaryRadius = static_cast<float>(boundaryRadius);
    return medium;
}

/** `groups` gives every atom's. */
std::vector<Site> listSites(const Sites& request, const PointSet& groups) {
    if (!request.points.empty() + !request.atoms.empty() + !request.bonds.empty() > 1)
        fail("give only one of points, atoms and bonds");
    std::vector<Site> sites;
    const auto follow = [&](const char* name, int atom, int partner) {
        for (const int index : {atom, partner})
            if (index < 0 || index >= groups.numAtoms)
                fail(name, " contains index ", index, ", which is out of range for ", groups.numAtoms, " particles");
        const int own = groups.getKey(atom);
        const int other = groups.getKey(partner);
        sites.push_back({{}, atom, {std::min(own, other), std::max(own, other)}, static_cast<int>(sites.size())});
    };
    for (const OpenMM::Vec3& point : request.points) {
        if (!(point.dot(point) <= Limits::largestLength * Limits::largestLength))
            fail("points must be finite, got ", point, " for point ", sites.size());
        sites.push_back({{point[0], point[1], point[2]}, -1, {-1, -1}, static_cast<int>(sites.size())});
    }
    for (const int atom : request.atoms)
        follow("atoms", atom, atom);
    for (const auto& [first, second] : request.bonds) {
        if (first == second)
            fail("bonds joins particle ", first, " to itself; a bond needs two different atoms");
        follow("bonds", first, second);
        follow("bonds", second, first);
    }
    std::stable_sort(sites.begin(), sites.end(), [](const Site& a, const Site& b) {
        return std::tie(a.leftOut[0], a.leftOut[1]) < std::tie(b.leftOut[0], b.leftOut[1]);
    });
    return sites;
}

} // namespace

ElectrostaticsModel::ElectrostaticsModel(const std::optional<Dielectric>& dielectric, std::vector<double> allCharges,
                                         const ElectrostaticsOptions& options)
    : hasDielectric(dielectric.has_value()), radii(allCharges.size()), charges(std::move(allCharges)),
      solute(listRange(0, static_cast<int>(charges.size()))), options(options) {
    requireFinite("charges", charges);
    requireOptions(options);
    if (!dielectric) {
        if (options.salt != 0)
            fail("salt needs a dielectric, got ", options.salt, " mol/L without one; Coulomb sums are in vacuum");
        return;
    }
    radii = dielectric->radii;
    requireRadii(radii);
    requireLength("charges", charges.size(), static_cast<int64_t>(radii.size()));
    solute = dielectric->solute.value_or(solute);
    requireIndices("solute", solute, static_cast<int64_t>(radii.size()));
    if (solute.empty())
        fail("solute must have at least one atom");
    double meanRadius = 0;
    for (const int atom : solute) {
        requireWithin("a radius of the solute", radii[atom], 0);
        requireWithin("a charge of the solute", charges[atom], -LARGEST_PARAMETER);
        largestRadius = std::max(largestRadius, radii[atom]);
        meanRadius += radii[atom] / static_cast<double>(solute.size());
    }
    medium = describeMedium(*dielectric, options, meanRadius);
}

ElectrostaticsSettings::ElectrostaticsSettings(std::shared_ptr<const ElectrostaticsModel> sharedModel,
                                               const Sites& request)
    : model(std::move(sharedModel)) {
    const auto numAtoms = static_cast<int>(model->charges.size());
    Selection selection;
    selection.particles = model->solute;
    selection.sources = request.sources;
    selection.groups = request.groups;
    points = PointSet(selection, numAtoms);
    sites = listSites(request, points);

    std::vector<bool> isSolute(numAtoms), isSource(numAtoms);
    for (const int atom : model->solute)
        isSolute[atom] = true;
    for (const int atom : points.sources) {
        if (!isSolute[atom])
            fail("sources contains ", atom, ", which is not in the solute; the dielectric stands for all other atoms");
        isSource[atom] = true;
    }
    for (const int atom : model->solute) {
        const double charge = isSource[atom] ? model->charges[atom] : 0;
        if (charge == 0 && !model->hasDielectric)
            continue;
        atoms.push_back(atom);
        radii.push_back(model->radii[atom]);
        charges.push_back(charge);
        groups.push_back(points.getKey(atom));
    }

    std::vector<int> followed;
    for (const Site& site : sites)
        if (site.atom >= 0)
            followed.push_back(site.atom);
    std::sort(followed.begin(), followed.end());
    followed.erase(std::unique(followed.begin(), followed.end()), followed.end());
    points.particles = followed;
    points.sources = atoms;
    requirePairs(points);
}

} // namespace DensityPlugin
