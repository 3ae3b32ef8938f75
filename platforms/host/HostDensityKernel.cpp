#include "HostDensityKernel.h"
#include "HostResults.h"
#include <algorithm>
#include <cmath>
#include <numeric>

namespace DensityPlugin {

namespace {

double addUp(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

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
    auto* values = static_cast<double*>(allocateOnHost(results, spec, Remedy::frames));
    followGlobals(input);
    evaluateFrames(input, values);
    settings->requireFiniteValues(input, values);
}

void HostDensityKernel::followGlobals(const Input& input) {
    if (settings->program)
        uniforms = settings->program->operands.computeUniforms(input);
}

void HostDensityKernel::addSample(const Input& input, const Averaging& averaging, bool isFirst) {
    std::vector<double> values(settings->points.particles.size());
    followGlobals(input);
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

void HostDensityKernel::addGradient(const Lattice& lattice, const std::vector<double>& densities,
                                    std::vector<double>& weights, bool withForces, std::vector<double>& derivatives) {
    releaseLoneParticles(*settings, densities, weights);
    for (size_t k = 0; k < weights.size(); k++) {
        if (settings->type.reduction == Reduction::Union)
            weights[k] *= 1 - densities[k];
        if (withForces && !std::isfinite(weights[k]))
            failBadForce(settings->points.particles[k]);
    }
    std::vector<Vec3> forces(framePositions.size());
    if (settings->program)
        getSteps().addGradient({*settings, framePositions, lattice, uniforms}, weights, forces, derivatives);
    else
        addPairForces(framePositions, lattice, weights, forces);
    for (size_t atom = 0; withForces && atom < forces.size(); atom++) {
        if (!isWithin(forces[atom], std::numeric_limits<double>::max()))
            failBadForce(static_cast<int>(atom));
        (*getData(context).forces)[atom] += forces[atom];
    }
}

double HostDensityKernel::addBias(const Input& input, const BiasRequest& request) {
    const std::vector<int>& particles = settings->points.particles;
    const Lattice& lattice = input.getLattice(0);
    std::vector<double> densities(particles.size());
    gatherer.gather(input, 0, framePositions);
    followGlobals(input);
    evaluate(framePositions, lattice, densities.data());
    for (size_t k = 0; k < particles.size(); k++) {
        if (std::isfinite(densities[k]))
            continue;
        if (request.forces)
            failBadForce(particles[k]);
        return std::numeric_limits<double>::quiet_NaN();
    }

    const std::vector<double> biasUniforms = bias->operands.computeUniforms(input);
    std::vector<std::vector<double>> terms =
        getSteps().applyEnergy(*bias, {*settings, framePositions, lattice, biasUniforms}, densities);
    std::vector<double> outputs(terms.size());
    std::transform(terms.begin(), terms.end(), outputs.begin(), addUp);
    std::vector<double>& weights = terms[Bias::SLOPE];
    if (bias->ofTotal) {
        ScalarRoutine ofTotal(*bias->ofTotal, bias->operands, biasUniforms);
        ofTotal.run([&](const Node& /*input*/) { return outputs[Bias::VALUE]; });
        const double slope = ofTotal.getOutput(Bias::SLOPE);
        for (size_t k = 0; k < outputs.size(); k++)
            outputs[k] = ofTotal.getOutput(k) + (k == Bias::VALUE ? 0 : compute(Op::Chain, slope, outputs[k], 0));
        for (double& weight : weights)
            weight *= slope;
    }
    std::vector<double> derivatives(outputs.begin() + Bias::FIRST_DERIVATIVE, outputs.end());
    if (request.forces || (settings->program && !derivatives.empty()))
        addGradient(lattice, densities, weights, request.forces, derivatives);
    for (size_t k = 0; k < derivatives.size(); k++)
        (*getData(context).energyParameterDerivatives)[bias->derivatives[k]] += derivatives[k];
    return request.energy ? outputs[Bias::VALUE] : 0;
}

} // namespace DensityPlugin
