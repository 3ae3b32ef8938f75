#include "DensityForceImpl.h"
#include "contexts/ContextHooks.h"
#include "geometry/Traps.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

void DensityForceImpl::configure(int numAtoms) {
    const auto& force = dynamic_cast<const DensityForce&>(owner);
    const EnergyFunction none;
    const EnergyFunction& definition = onlyObserves ? none : force.getEnergyDefinition();
    const auto newBias = definition.expression.empty() ? nullptr : std::make_shared<const Bias>(definition, numAtoms);
    if (newBias && getMeasureType(force.getMeasure().getKind()).reduction == Reduction::Area)
        fail("the measure ", force.getMeasure().getName(), " has no forces, so it cannot be biased; remove the energy ",
             "function, or bias a smooth measure of burial such as a coordination number");
    const bool isNew = !queries;
    if (isNew) {
        queries.emplace(*context);
        defaultParameters.insert(definition.globalParameters.begin(), definition.globalParameters.end());
    } else {
        if (bias && newBias ? !bias->hasSameForm(*newBias) : bias != newBias)
            fail("updateParametersInContext cannot change the energy function or add parameters to it; ",
                 "call Context.reinitialize(preserveState=True) instead");
        sampleIfDue();
    }

    const bool newPeriodic = force.usesPeriodicBoundaryConditions();
    if (queries->configure(force.getMeasure(), force.getSelection(), numAtoms) || newPeriodic != periodic) {
        numSamples = 0;
        hasWarnedOfBox = false;
        stepInput.reset();
    }
    if (averaging.interval == 0)
        stepSeen.reset();
    averaging = force.getAveraging();
    bias = newBias;
    if (bias) {
        queries->getKernel()->setBias(bias);
        if (!isNew)
            context->systemChanged();
    }
}

void DensityForceImpl::inspect(const Input& input) {
    if (!hasWarnedOfBox && !queries->getSettings().isArea())
        hasWarnedOfBox = warnIfBeyondHalfBox(input, queries->getSettings().range);
}

// Reducing a box takes as long as launching a kernel, and most steps have the box of the last.
const Input& DensityForceImpl::getInputWithinStep() {
    Box box;
    context->getPeriodicBoxVectors(box[0], box[1], box[2]);
    if (!stepInput || box != boxOfStepInput) {
        const Input input(*context, periodic);
        inspect(input);
        stepInput = input;
        boxOfStepInput = box;
    }
    return *stepInput;
}

// OpenMM has no hook at the end of a step. Its result is therefore sampled at the first chance after it: when the next
// step begins, when forces are next evaluated (as a barostat or minimiser does before it moves anything), or when the
// averages are read. Only an advance by exactly one counts, so that a count set by hand or by a checkpoint does not.
void DensityForceImpl::sampleIfDue() {
    if (averaging.interval == 0)
        return;
    const long long step = context->getStepCount();
    const bool isDue = stepSeen == step - 1 && step % averaging.interval == 0;
    stepSeen = step;
    if (isDue) {
        queries->getKernel()->addSample(getInputWithinStep(), averaging, numSamples == 0);
        numSamples++;
    }
}

void DensityForceImpl::updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) {
    sampleIfDue();
    if (bias)
        stepBegun = context->getStepCount();
}

double DensityForceImpl::calcForcesAndEnergy(OpenMM::ContextImpl& /*context*/, bool includeForces, bool includeEnergy,
                                             int groups) {
    hasPositions = true;
    sampleIfDue();
    if (!bias || (static_cast<unsigned>(groups) & (1U << forceGroup)) == 0)
        return 0;
    const BiasRequest request = {includeForces, includeEnergy, stepBegun == context->getStepCount() && !isMinimizing()};
    try {
        const double energy = queries->getKernel()->addBias(getInputWithinStep(), request);
        // A line search steps back from infinity, but onwards from NaN.
        return std::isnan(energy) && isMinimizing() ? std::numeric_limits<double>::infinity() : energy;
    } catch (const BadForce& error) {
        if (!isMinimizing())
            throw;
        return rejectMinimizerTrial(error.atom);
    }
}

Averages DensityForceImpl::getAverages() {
    if (averaging.interval == 0 && numSamples == 0)
        fail("averaging is off in this Context; call setAveragingInterval before creating it, or call ",
             "updateParametersInContext afterwards");
    sampleIfDue();
    Averages averages;
    averages.count = numSamples;
    if (numSamples == 0) {
        averages.mean.assign(queries->getSettings().points.particles.size(), std::numeric_limits<double>::quiet_NaN());
        averages.variance = averages.movingAverage = averages.mean;
        return averages;
    }
    const auto count = static_cast<double>(numSamples);
    for (const SampleSums& sums : queries->getKernel()->getSampleSums()) {
        const double deviation = sums.sum / count;
        averages.mean.push_back(sums.origin + deviation);
        averages.variance.push_back(std::max(sums.sumOfSquares / count - deviation * deviation, 0.0));
        averages.movingAverage.push_back(sums.movingAverage);
    }
    return averages;
}

int64_t DensityForceImpl::countSamples() {
    sampleIfDue();
    return numSamples;
}

void DensityForceImpl::restoreAverages(int64_t count, const std::vector<SampleSums>& sums) {
    resetAverages();
    queries->getKernel()->setSampleSums(sums);
    numSamples = count;
}

void DensityForceImpl::resetAverages() {
    numSamples = 0;
    stepSeen = context->getStepCount();
}

} // namespace DensityPlugin
