#include "DensitySettings.h"
#include "MeasureList.h"
#include "area/SpherePoints.h"
#include "geometry/Lattice.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

DensitySettings::DensitySettings(const Measure& measure, const Selection& selection, int numAtoms)
    : measure(measure), type(getMeasureType(measure.getKind())), isExpression(isUserExpression(type.kind)),
      points(selection, numAtoms) {
    const MeasureProperties properties = type.derive(measure);
    numbers = properties.numbers;
    bounds = properties.bounds;
    jumpsAtCutoff = properties.jumpsAtCutoff;
    isCostly = properties.isCostly;
    range = properties.range;
    numbers.threshold = type.usesRadii ? std::numeric_limits<double>::infinity() : squaredThreshold(range);
    if (selection.radii) {
        requireLength("radii", selection.radii->size(), numAtoms);
        requireRadii(*selection.radii);
    }
    if (type.usesRadii && !selection.radii)
        fail("the ", type.name, " measure needs radii: give one for each of the ", numAtoms, " particles");
    if (isArea())
        makeSpheres(*selection.radii, properties);
    else if (type.usesRadii)
        applyRadii(*selection.radii, properties);
    if (selection.weights)
        applyWeights(*selection.weights);
}

void DensitySettings::dropSourcesWithZero(const std::vector<double>& values) {
    auto& sources = points.sources;
    sources.erase(std::remove_if(sources.begin(), sources.end(), [&](int atom) { return values[atom] == 0; }),
                  sources.end());
}

void DensitySettings::makeSpheres(const std::vector<double>& radii, const MeasureProperties& properties) {
    spherePoints = makeSpherePoints(numbers.form.n);
    for (const double radius : radii)
        coefficients.push_back(properties.getWidth(radius));
    range = Limits::smallestLength;
    for (const int atom : points.listUsedAtoms())
        range = std::max(range, properties.getRange(radii[atom]));
}

void DensitySettings::applyRadii(const std::vector<double>& radii, const MeasureProperties& properties) {
    for (const double radius : radii) {
        const double width = properties.getWidth(radius);
        coefficients.push_back(radius > 0 ? 1 / (width * width) : 0);
    }
    dropSourcesWithZero(radii);
    rangeInWidths = properties.range;
    range = Limits::smallestLength;
    double sharpest = 0;
    for (const int atom : points.sources) {
        range = std::max(range, properties.getRange(radii[atom]));
        sharpest = std::max(sharpest, coefficients[atom]);
    }
    const double narrowest = sharpest > 0 ? 1 / std::sqrt(sharpest) : 1;
    bounds.detail *= narrowest;
    bounds.core *= narrowest;
}

void DensitySettings::applyWeights(const std::vector<double>& weights) {
    if (!type.takesWeights())
        fail("weights are for measures that are sums, and ", type.name, " is not one; leave the weights out");
    requireLength("weights", weights.size(), points.numAtoms);
    requireFinite("weights", weights);
    dropSourcesWithZero(weights);
    isWeighted = true;
    weightUnit = std::numeric_limits<double>::min();
    for (const int atom : points.sources)
        weightUnit = std::max(weightUnit, std::abs(weights[atom]));
    coefficients.resize(weights.size());
    for (const int atom : points.sources)
        coefficients[atom] = weights[atom] / weightUnit;
}

DensitySettings DensitySettings::withProbes(int numProbes) const {
    if (isArea())
        fail("the measure ", type.name, " belongs to atoms, and has no value at other points or on a grid");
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
