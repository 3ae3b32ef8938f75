#include "DensitySettings.h"
#include "Formulas.h"
#include "geometry/Lattice.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Gaussian exponents up to this are multiplied out. */
constexpr int LARGEST_WHOLE_EXPONENT = 8;

MeasureNumbers deriveNumbers(const Measure& measure) {
    const auto get = [&](const char* name) { return *measure.findParameter(name); };
    MeasureNumbers numbers{};
    if (measure.getKind() == Measure::Kind::Gaussian) {
        numbers.threshold = -std::log(Measure::SMALLEST_GAUSSIAN_TERM);
        numbers.exponent = get("exponent");
        if (numbers.exponent <= LARGEST_WHOLE_EXPONENT && numbers.exponent == std::floor(numbers.exponent))
            numbers.n = static_cast<int>(numbers.exponent);
        return numbers;
    }
    numbers.threshold = squaredThreshold(measure.getRange());
    if (measure.getKind() == Measure::Kind::Coordination) {
        numbers.d0 = get("d0");
        numbers.inverseR0 = 1 / get("r0");
        numbers.n = static_cast<int>(get("n"));
        numbers.m = static_cast<int>(get("m"));
        const double x = (measure.getRange() - numbers.d0) * numbers.inverseR0;
        numbers.floor = Formulas<double>::rationalSwitch(x, numbers.n, numbers.m);
        numbers.stretch = 1 / (1 - numbers.floor);
        if (std::isinf(numbers.stretch))
            fail("cutoff = ", measure.getRange(), " is so close to d0 that the switching function is still 1 there");
    }
    return numbers;
}

} // namespace

DensitySettings::DensitySettings(const Measure& measure, const Selection& selection, int numAtoms)
    : measure(measure), numbers(deriveNumbers(measure)), points(selection, numAtoms), range(measure.getRange()) {
    if (selection.radii) {
        requireLength("radii", selection.radii->size(), numAtoms);
        requireRadii(*selection.radii);
    }
    if (measure.getKind() != Measure::Kind::Gaussian)
        return;
    if (!selection.radii)
        fail("the gaussian measure needs radii: give one for each of the ", numAtoms, " particles");
    const std::vector<double>& radii = *selection.radii;
    const double sigma = *measure.findParameter("sigma");
    for (const double radius : radii)
        sharpness.push_back(radius > 0 ? 1 / (sigma * radius * sigma * radius) : 0);
    auto& sources = points.sources;
    sources.erase(std::remove_if(sources.begin(), sources.end(), [&](int atom) { return radii[atom] == 0; }),
                  sources.end());
    range = Limits::smallestLength;
    for (const int atom : sources)
        range = std::max(range, measure.getRange(radii[atom]));
}

DensitySettings DensitySettings::withProbes(int numProbes) const {
    DensitySettings probed = *this;
    probed.points.particles = listRange(points.numAtoms, numProbes);
    return probed;
}

std::vector<int> DensitySettings::countPartners() const {
    std::vector<int> sourcesWithKey(points.numAtoms);
    for (const int atom : points.sources)
        sourcesWithKey[points.getKey(atom)]++;
    std::vector<int> counts;
    counts.reserve(points.particles.size());
    for (const int atom : points.particles) {
        const int key = points.getKey(atom);
        counts.push_back(static_cast<int>(points.sources.size()) - (key < 0 ? 0 : sourcesWithKey[key]));
    }
    return counts;
}

} // namespace DensityPlugin
