#include "HostDensityKernel.h"
#include "openmm/reference/ReferencePlatform.h"
#include "openmmdensity/Interrupt.h"
#include "support/Errors.h"
#include <cmath>
#include <numeric>

namespace DensityPlugin {

namespace {

OpenMM::ReferencePlatform::PlatformData& getData(OpenMM::ContextImpl& context) {
    return *static_cast<OpenMM::ReferencePlatform::PlatformData*>(context.getPlatformData());
}

template <class Number>
void copyAtoms(const Frames& frames, int64_t frame, const std::vector<int>& atoms, std::vector<Vec3>& positions) {
    const Number* data = static_cast<const Number*>(frames.data) + frame * frames.numAtoms * frames.dimensions;
    for (const int atom : atoms) {
        const Number* x = data + static_cast<int64_t>(atom) * frames.dimensions;
        positions[atom] = Vec3(x[0], x[1], frames.dimensions == 3 ? x[2] : 0);
    }
}

bool isWithin(const Vec3& v, double limit) {
    return std::abs(v[0]) <= limit && std::abs(v[1]) <= limit && std::abs(v[2]) <= limit;
}

/** The variables of a bias, with a value of each for every particle. */
class BiasVariables {
public:
    BiasVariables(const Bias& bias, const std::vector<int>& particles, std::vector<double> densities,
                  OpenMM::ContextImpl& context) {
        columns.push_back(std::move(densities));
        for (const auto& parameter : bias.definition.globalParameters)
            columns.emplace_back(particles.size(), context.getParameter(parameter.first));
        for (const auto& parameter : bias.definition.perParticleParameters) {
            columns.emplace_back();
            for (const int atom : particles)
                columns.back().push_back(parameter.second[atom]);
        }
    }

    std::vector<double> evaluate(const Expression& expression) const {
        std::vector<const double*> pointers;
        for (const auto& column : columns)
            pointers.push_back(column.data());
        std::vector<double> values(columns[0].size());
        expression.evaluate(pointers.data(), static_cast<int>(values.size()), values.data());
        return values;
    }

    double sum(const Expression& expression) const {
        const std::vector<double> values = evaluate(expression);
        return std::accumulate(values.begin(), values.end(), 0.0);
    }

private:
    std::vector<std::vector<double>> columns;
};

} // namespace

void HostGather::gather(const Input& input, int64_t frame, std::vector<Vec3>& positions) const {
    positions.resize(input.getNumAtoms());
    if (input.isLive()) {
        const std::vector<Vec3>& current = *getData(context).positions;
        for (const int atom : usedAtoms)
            positions[atom] = current[atom];
    } else if (input.getFrames().type == DataType::Float32) {
        copyAtoms<float>(input.getFrames(), frame, usedAtoms, positions);
    } else {
        copyAtoms<double>(input.getFrames(), frame, usedAtoms, positions);
    }
    for (const int atom : usedAtoms)
        if (!isWithin(positions[atom], Limits::largestLength))
            input.failBadPosition(frame, atom);
    positions.insert(positions.end(), input.getProbes().begin(), input.getProbes().end());
}

void HostDensityKernel::configure(std::shared_ptr<const DensitySettings> newSettings) {
    settings = std::move(newSettings);
    gatherer.setPoints(settings->points);
}

void HostDensityKernel::computeValues(const Input& input, Results& results) {
    const auto numParticles = static_cast<int64_t>(settings->points.particles.size());
    const ArraySpec spec = {"values", DataType::Float64, input.stackShape({numParticles})};
    evaluateFrames(input, static_cast<double*>(allocateOnHost(results, spec, Remedy::frames)));
}

void HostDensityKernel::evaluateFrames(const Input& input, double* values) {
    for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
        InterruptScope::check();
        gatherer.gather(input, frame, framePositions);
        evaluate(framePositions, input.getLattice(frame), values + frame * settings->points.particles.size());
    }
}

void HostDensityKernel::addSample(const Input& input, const Averaging& averaging, bool isFirst) {
    std::vector<double> values(settings->points.particles.size());
    evaluateFrames(input, values.data());
    sums.resize(values.size());
    for (size_t k = 0; k < values.size(); k++) {
        const double x = values[k];
        SampleSums& s = sums[k];
        if (isFirst)
            s = {std::isfinite(x) ? x : 0, 0, 0, x};
        else
            s.movingAverage = averaging.alpha * x + averaging.beta * s.movingAverage;
        s.sum += x - s.origin;
        s.sumOfSquares += (x - s.origin) * (x - s.origin);
    }
}

double HostDensityKernel::addBias(const Input& input, const BiasRequest& request) {
    const std::vector<int>& particles = settings->points.particles;
    std::vector<double> densities(particles.size());
    gatherer.gather(input, 0, framePositions);
    evaluate(framePositions, input.getLattice(0), densities.data());
    for (size_t k = 0; k < particles.size(); k++) {
        if (std::isfinite(densities[k]))
            continue;
        if (request.forces)
            failBadForce(particles[k]);
        return std::numeric_limits<double>::quiet_NaN();
    }

    const BiasVariables variables(*bias, particles, densities, context);
    for (size_t k = 0; k < bias->parameterSlopes.size(); k++)
        (*getData(context).energyParameterDerivatives)[bias->definition.derivatives[k]] +=
            variables.sum(bias->parameterSlopes[k]);
    if (request.forces) {
        std::vector<double> weights = variables.evaluate(bias->slope);
        if (settings->measure.getKind() == Measure::Kind::Gaussian)
            for (size_t k = 0; k < weights.size(); k++)
                weights[k] *= 1 - densities[k];
        std::vector<Vec3> forces(input.getNumAtoms());
        addPairForces(framePositions, input.getLattice(0), weights, forces);
        for (int atom = 0; atom < input.getNumAtoms(); atom++) {
            if (!isWithin(forces[atom], std::numeric_limits<double>::max()))
                failBadForce(atom);
            (*getData(context).forces)[atom] += forces[atom];
        }
    }
    return request.energy ? variables.sum(bias->energy) : 0;
}

void HostNeighborsKernel::configure(std::shared_ptr<const NeighborSettings> newSettings) {
    settings = std::move(newSettings);
    gatherer.setPoints(settings->points);
}

void HostPackedKernel::setPoints(std::shared_ptr<const PointSet> newPoints) {
    points = std::move(newPoints);
    gatherer.setPoints(*points);
}

void HostPackedKernel::computeDistances(const Input& input, const PackedRange& range, Results& results) {
    void* distances = allocateOnHost(results, {"distances", range.type, {*range.count}}, Remedy::range);
    std::vector<Vec3> positions;
    gatherer.gather(input, 0, positions);
    if (*range.count > 0)
        fillDistances(positions, input.getLattice(0), range, distances);
}

void HostPackedKernel::computeTripletSums(const void* values, int numValues, const PackedRange& range,
                                          Results& results) {
    void* sums = allocateOnHost(results, {"sums", range.type, {*range.count}}, Remedy::range);
    if (*range.count > 0)
        fillTripletSums(values, numValues, range, sums);
}

void HostSearchKernel::addRows(const uint8_t* newRows, int64_t count) {
    // Only a move to a larger array needs room for all the rows again.
    const size_t size = rows.size() + count * length;
    if (size > rows.capacity())
        requireHostMemory(static_cast<double>(size), "the index", Remedy::index);
    rows.insert(rows.end(), newRows, newRows + count * length);
}

} // namespace DensityPlugin
