#include "DensitySettings.h"
#include "MeasureList.h"
#include "geometry/CountedImages.h"
#include "geometry/SpherePoints.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

namespace {
/** So many images are allowed however many sources there are. Beyond, the limit is on those of all sources together. */
constexpr double FEW_IMAGES = 3375;
} // namespace

DensitySettings::DensitySettings(const Measure& measure, const Selection& selection, int numAtoms,
                                 const Derivatives& derivatives)
    : measure(measure), type(getMeasureType(measure.getKind())), points(selection, numAtoms) {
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
    if (type.isFormula())
        makeProgram(selection.parameters, derivatives);
    else if (!(selection.parameters == Parameters()))
        fail("parameters are for a formula or a custom measure, and ", type.name, " is neither; leave them out");
}

void DensitySettings::makeProgram(const Parameters& parameters, const Derivatives& derivatives) {
    struct Source {
        Measure measure;
        Parameters parameters;
        std::vector<double> weights;
        double weightUnit;
        int numAtoms;
    };
    const auto source = std::make_shared<const Source>(
        Source{measure, parameters, std::exchange(coefficients, {}), std::exchange(weightUnit, 1), points.numAtoms});
    isWeighted = false;
    compile = [source](bool hasOneSet, const Derivatives& wanted) {
        Translator translator(&source->parameters, source->numAtoms);
        if (!source->weights.empty())
            translator.setWeights(source->weights, source->weightUnit);
        return std::make_shared<const Program>(translator, translator.read(source->measure), hasOneSet, wanted);
    };
    program = compile(points.hasOneSet(), derivatives);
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
    probed.hasProbes = true;
    if (program) {
        probed.program = compile(false, {});
        if (probed.program->reads(Op::Parameter, Side::Particles))
            fail("the formula uses the particle's own value of a per-particle parameter, so it has no value at other ",
                 "points or on a grid; use only the sources' values, such as NAME2");
    }
    return probed;
}

void DensitySettings::requireFiniteValues(const Input& input, const double* values) const {
    for (int64_t frame = 0; refusesBadValues() && frame < input.getNumFrames(); frame++)
        for (const int atom : points.particles)
            if (!std::isfinite(*values++))
                input.failBadValue(frame, atom);
}

std::vector<int> DensitySettings::countPartners(const SystemPoints* systems) const {
    const SystemPoints& batch = systems != nullptr ? *systems : SystemPoints(points);
    std::vector<int> counts;
    counts.reserve(batch.particles.size());
    std::vector<double> weightOfKey(points.numAtoms);
    for (size_t system = 0; system + 1 < batch.starts.size(); system++) {
        const auto first = batch.sources.begin() + batch.firstSources[system];
        const auto end = batch.sources.begin() + batch.firstSources[system + 1];
        double total = 0;
        double heaviest = std::numeric_limits<double>::min();
        std::for_each(first, end, [&](int atom) {
            const double weight = isWeighted ? std::abs(coefficients[atom]) : 1;
            weightOfKey[points.getKey(atom)] += weight;
            total += weight;
            heaviest = std::max(heaviest, weight);
        });
        for (int k = batch.firstParticles[system]; k < batch.firstParticles[system + 1]; k++) {
            const int key = points.getKey(batch.particles[k]);
            counts.push_back(static_cast<int>(std::ceil((total - (key < 0 ? 0 : weightOfKey[key])) / heaviest)));
        }
        std::for_each(first, end, [&](int atom) { weightOfKey[points.getKey(atom)] = 0; });
    }
    return counts;
}

double DensitySettings::countMostImages(const Input& input, int64_t firstSystem, int64_t numSystems) const {
    double most = 1;
    for (int64_t k = 0; k < numSystems && (k == 0 || (input.hasManyLattices() && std::isfinite(range))); k++)
        most = std::max(most, countImages(input, firstSystem + k, range, FEW_IMAGES));
    return most;
}

void DensitySettings::requireFewImages(const Input& input) const {
    if (isArea() || countMostImages(input, 0, input.getNumSystems()) <= FEW_IMAGES)
        return;
    for (int64_t system = 0; system < input.getNumSystems(); system++) {
        auto numSources = static_cast<int64_t>(points.sources.size());
        if (input.isRagged())
            numSources =
                std::min(numSources, input.getFrames().systems[system + 1] - input.getFrames().systems[system]);
        const int64_t share = Limits::images / std::max<int64_t>(numSources, 1);
        const double limit = std::max(FEW_IMAGES, static_cast<double>(share));
        if (const double count = countImages(input, system, range, limit); count > limit)
            fail("the measure ", type.name, " counts every periodic image within ", range, " nm, which are ", count,
                 input.describeFrame(system), ", and the limit for ", numSources, " sources is ", limit,
                 "; give the measure a shorter cutoff, or check that its lengths and the box are both in nm");
    }
}

} // namespace DensityPlugin
