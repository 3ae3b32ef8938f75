#include "HostDensityKernel.h"
#include "HostResults.h"
#include "openmmdensity/Interrupt.h"
#include <cmath>
#include <numeric>

namespace DensityPlugin {

namespace {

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

/**
 * A particle with no neighbor has the value 0 and pulls on nothing, even if the energy function has no slope there.
 * Among logarithms a value of 0 is nothing special, so there it must have no partners.
 */
void releaseLoneParticles(const DensitySettings& settings, const std::vector<double>& densities,
                          std::vector<double>& weights) {
    std::vector<int> partners;
    for (size_t k = 0; k < weights.size(); k++) {
        if (densities[k] != 0 || std::isfinite(weights[k]))
            continue;
        if (settings.type.isLogProduct() && partners.empty())
            partners = settings.countPartners();
        if (partners.empty() || partners[k] == 0)
            weights[k] = 0;
    }
}

} // namespace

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
        releaseLoneParticles(*settings, densities, weights);
        if (settings->type.reduction == Reduction::Union)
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

} // namespace DensityPlugin
