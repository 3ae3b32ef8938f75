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
    if (options.spacing)
        requireWithin("spacing", *options.spacing, SMALLEST_PARAMETER);
    requireWithin("padding", options.padding, 0);
    if (!(options.tolerance > 0 && options.tolerance < 1))
        fail("tolerance must lie between 0 and 1, got ", options.tolerance);
    if (options.maxIterations < 1)
        fail("maxIterations must be positive, got ", options.maxIterations);
    if (options.excludeBonded.value_or(0) < 0)
        fail("excludeBonded must be a number of bonds, or 0 for none, got ", *options.excludeBonded);
}

Medium describeMedium(const Dielectric& dielectric, const ElectrostaticsOptions& options, double meanRadius) {
    requireWithin("the dielectric constant inside", dielectric.inside, SMALLEST_PARAMETER);
    requireWithin("the dielectric constant outside", dielectric.outside, SMALLEST_PARAMETER);
    const double sigma = dielectric.sigma.value_or(*Measure::gaussian().findParameter("sigma"));
    const double exponent = dielectric.exponent.value_or(*Measure::gaussian().findParameter("exponent"));
    requireWithin("sigma", sigma, SMALLEST_PARAMETER);
    requireWithin("exponent", exponent, SMALLEST_PARAMETER);
    requireWithin("probe", dielectric.probe, 0);
    const double kappa = std::sqrt(2 * FOUR_PI * COULOMB_CONSTANT * IONS_PER_CUBIC_NM_AT_ONE_MOLAR * options.salt /
                                   (dielectric.outside * MOLAR_GAS_CONSTANT * options.temperature));
    // Every charge counts as an ion of the same size. With sizes of their own, a neutral solute would seem charged.
    const double boundaryRadius = meanRadius + ION_RADIUS;
    Medium medium{};
    medium.inside = static_cast<float>(dielectric.inside);
    medium.outside = static_cast<float>(dielectric.outside);
    const bool isMolecular = dielectric.surface ? dielectric.surface == Dielectric::Surface::Molecular
                                                : !dielectric.sigma && !dielectric.exponent;
    medium.isMolecular = isMolecular ? 1 : 0;
    medium.probe = isMolecular ? static_cast<float>(dielectric.probe) : 0;
    medium.sigma = static_cast<float>(sigma);
    medium.exponent = static_cast<float>(exponent);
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
        sites.push_back({{}, atom, {std::min(own, other), std::max(own, other)}, 0, 0, static_cast<int>(sites.size())});
    };
    for (const OpenMM::Vec3& point : request.points) {
        if (!(point.dot(point) <= Limits::largestLength * Limits::largestLength))
            fail("points must be finite, got ", point, " for point ", sites.size());
        sites.push_back({{point[0], point[1], point[2]}, -1, {-1, -1}, 0, 0, static_cast<int>(sites.size())});
    }
    for (const int atom : request.atoms)
        follow("atoms", atom, atom);
    for (const auto& [first, second] : request.bonds) {
        if (first == second)
            fail("bonds joins particle ", first, " to itself; a bond needs two different atoms");
        follow("bonds", first, second);
        follow("bonds", second, first);
    }
    return sites;
}

/** The atom that a site follows, or both of its bond. */
std::vector<int> listEnds(const Site& site, const Sites& request) {
    if (request.bonds.empty())
        return {site.atom};
    return {request.bonds[site.row / 2][0], request.bonds[site.row / 2][1]};
}

} // namespace

ElectrostaticsModel::ElectrostaticsModel(const std::optional<Dielectric>& dielectric, std::vector<double> allCharges,
                                         const ElectrostaticsOptions& options)
    : hasDielectric(dielectric.has_value()), radii(allCharges.size()), charges(std::move(allCharges)),
      solute(listRange(0, static_cast<int>(charges.size()))), options(options) {
    requireFinite("charges", charges);
    requireOptions(options);
    if (options.covalentBonds)
        bonds.emplace(*options.covalentBonds, static_cast<int>(charges.size()));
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
                                               const Sites& request, const std::vector<int>& molecules)
    : model(std::move(sharedModel)) {
    points = PointSet({model->solute, request.sources, request.groups, {}}, static_cast<int>(model->charges.size()));
    sites = listSites(request, points);
    listAtoms(molecules);
    if (request.points.empty() && !sites.empty()) {
        if (model->bonds)
            leaveOutBonded(request);
        leavesNoCharge = isEveryChargeLeftOut(request);
    }
    std::stable_sort(sites.begin(), sites.end(),
                     [](const Site& a, const Site& b) { return tieLeftOut(a) < tieLeftOut(b); });

    std::vector<int> followed;
    for (const Site& site : sites)
        if (site.atom >= 0)
            followed.push_back(site.atom);
    std::sort(followed.begin(), followed.end());
    followed.erase(std::unique(followed.begin(), followed.end()), followed.end());
    points.particles = followed;
    points.sources = atoms;
}

void ElectrostaticsSettings::listAtoms(const std::vector<int>& molecules) {
    std::vector<bool> isSolute(points.numAtoms), isNeeded(points.numAtoms);
    for (const int atom : model->solute)
        isSolute[atom] = true;
    const auto getMolecule = [&](int atom) { return molecules.empty() ? atom : molecules[atom]; };
    std::vector<double> counted(points.numAtoms);
    for (const int atom : points.sources) {
        if (!isSolute[atom])
            fail("sources contains ", atom, ", which is not in the solute; the dielectric stands for all other atoms");
        counted[atom] = model->charges[atom];
        isNeeded[getMolecule(atom)] = isNeeded[getMolecule(atom)] || counted[atom] != 0;
    }
    // All of a molecule's atoms decide its image, so that the fields of separate sources add up.
    for (const int atom : model->solute)
        if (model->hasDielectric || isNeeded[getMolecule(atom)])
            atoms.push_back(atom);
    if (!model->hasDielectric && !molecules.empty()) {
        std::stable_sort(atoms.begin(), atoms.end(), [&](int a, int b) { return molecules[a] < molecules[b]; });
        for (size_t k = 0; k <= atoms.size(); k++)
            if (k == 0 || k == atoms.size() || molecules[atoms[k]] != molecules[atoms[k - 1]])
                firstAtoms.push_back(static_cast<int>(k));
        if (firstAtoms.size() > atoms.size())
            firstAtoms.clear();
    }
    for (const int atom : atoms) {
        radii.push_back(model->radii[atom]);
        charges.push_back(counted[atom]);
        groups.push_back(points.getKey(atom));
    }
}

void ElectrostaticsSettings::leaveOutBonded(const Sites& request) {
    std::vector<int> placeOfCharge(points.numAtoms, -1);
    for (int k = 0; k < static_cast<int>(atoms.size()); k++)
        placeOfCharge[atoms[k]] = charges[k] != 0 ? k : -1;
    // Sites with equal lists share one, and so a solve.
    std::map<std::vector<int>, int> starts;
    const int reach = model->options.excludeBonded.value_or(request.groups ? 0 : 2);
    for (Site& site : sites) {
        std::vector<int> list;
        for (const int atom : model->bonds->listWithin(reach, listEnds(site, request)))
            if (const int k = placeOfCharge[atom]; k >= 0 && !isLeftOut(&site, groups[k], k, nullptr))
                list.push_back(k);
        std::sort(list.begin(), list.end());
        const auto [entry, isNew] = starts.emplace(list, static_cast<int>(bonded.size()));
        if (isNew)
            bonded.insert(bonded.end(), list.begin(), list.end());
        site.firstBonded = entry->second;
        site.endBonded = entry->second + static_cast<int>(list.size());
    }
}

bool ElectrostaticsSettings::isEveryChargeLeftOut(const Sites& request) const {
    std::vector<int> isCharged(points.numAtoms), chargesInGroup(points.numAtoms);
    int numCharges = 0;
    for (size_t k = 0; k < atoms.size(); k++) {
        isCharged[atoms[k]] = charges[k] != 0 ? 1 : 0;
        chargesInGroup[groups[k]] += isCharged[atoms[k]];
        numCharges += isCharged[atoms[k]];
    }
    bool hasOthers = false;
    for (const Site& site : sites) {
        const auto [own, other] = site.leftOut;
        const int inGroups = chargesInGroup[own] + (other != own ? chargesInGroup[other] : 0);
        if (inGroups + site.endBonded - site.firstBonded < numCharges)
            return false;
        int numOthers = numCharges;
        for (const int atom : listEnds(site, request))
            numOthers -= isCharged[atom];
        hasOthers = hasOthers || numOthers > 0;
    }
    return hasOthers;
}

void ElectrostaticsSettings::requireCharges() const {
    if (leavesNoCharge && arePairsRequired())
        fail("the sites leave out every charge, because all lie in the sites' own groups",
             bonded.empty() ? "; use finer groups" : " or are bonded to them; lower excludeBonded, use finer groups,",
             " or let more atoms count");
}

ElectrostaticsSettings ElectrostaticsSettings::withOnly(const std::vector<int>& part, bool isRest) const {
    requireIndices("part", part, points.numAtoms);
    std::vector<bool> isSolute(points.numAtoms), isInPart(points.numAtoms);
    for (const int atom : atoms)
        isSolute[atom] = true;
    for (const int atom : part) {
        if (!isSolute[atom])
            fail("part contains ", atom, ", which is not in the solute");
        isInPart[atom] = true;
    }
    if (part.empty() || part.size() == atoms.size())
        fail("part has ", part.size(), " of the solute's ", atoms.size(), " atoms; it must have some, and leave some");
    ElectrostaticsSettings alone = *this;
    for (size_t k = 0; k < atoms.size(); k++)
        if (isInPart[atoms[k]] == isRest)
            alone.radii[k] = alone.charges[k] = 0;
    return alone;
}

} // namespace DensityPlugin
