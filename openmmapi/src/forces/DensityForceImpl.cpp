#include "DensityForceImpl.h"
#include "contexts/ContextHooks.h"
#include "formula/Statements.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

bool usesInMeasure(const DensityForce& force, const std::string& name) {
    const Measure& measure = force.getMeasure();
    // A custom measure's r is the distance, though its Force may have a parameter r for the energy function.
    return getMeasureType(measure.getKind()).isFormula() && mentions(measure.getExpression(), name) &&
           !(measure.getKind() == Measure::Kind::Custom && name == "r");
}

Parameters selectForMeasure(const DensityForce& force) {
    const auto select = [&](const auto& all, auto& some) {
        std::copy_if(all.begin(), all.end(), std::back_inserter(some),
                     [&](const auto& entry) { return usesInMeasure(force, entry.first); });
    };
    Parameters parameters;
    select(force.getEnergyDefinition().globalParameters, parameters.globalParameters);
    select(force.getEnergyDefinition().perParticleParameters, parameters.perParticleParameters);
    select(force.getEnergyDefinition().tabulatedFunctions, parameters.tabulatedFunctions);
    for (auto& parameter : parameters.globalParameters)
        parameter.second = 0;
    return parameters;
}

void DensityForceImpl::configure(const SelectionForce& wanted, int numAtoms) {
    const auto& force = dynamic_cast<const DensityForce&>(wanted);
    const EnergyFunction none;
    const EnergyFunction& definition = onlyObserves ? none : force.getEnergyDefinition();
    const auto newBias = definition.expression.empty() ? nullptr : std::make_shared<Bias>(definition, numAtoms);
    if (newBias && getMeasureType(force.getMeasure().getKind()).reduction == Reduction::Area)
        fail("the measure ", force.getMeasure().getName(), " has no forces, so it cannot be biased; remove the energy ",
             "function, or bias a smooth measure of burial such as a coordination number");
    Selection selection = force.getSelection();
    selection.parameters = selectForMeasure(force);
    const bool isNew = !queries;
    if (isNew) {
        queries.emplace(*context, newBias ? std::optional(definition.derivatives) : std::nullopt);
        defaultParameters.insert(definition.globalParameters.begin(), definition.globalParameters.end());
    } else {
        if (bias && newBias ? !bias->hasSameForm(*newBias) : bias != newBias)
            fail("updateParametersInContext cannot change the energy function or add parameters to it; ",
                 "call Context.reinitialize(preserveState=True) instead");
        for (const auto& parameter : selection.parameters.globalParameters)
            if (context->getParameters().count(parameter.first) == 0)
                fail("updateParametersInContext cannot add the global parameter '", parameter.first,
                     "'; call Context.reinitialize(preserveState=True) instead");
        sampleIfDue();
    }

    const bool newPeriodic = force.usesPeriodicBoundaryConditions();
    if (queries->configure(force.getMeasure(), selection, numAtoms) || newPeriodic != periodic) {
        numSamples = 0;
        sampleFailure.clear();
        stepInput.reset();
    }
    if (averaging.interval == 0)
        stepSeen.reset();
    averaging = force.getAveraging();
    bias = newBias;
    if (bias) {
        newBias->isPeriodic = newPeriodic;
        queries->getKernel()->setBias(bias);
        if (!isNew)
            context->systemChanged();
    }
}

void DensityForceImpl::inspect(const Input& input) {
    queries->getSettings().requireFewImages(input);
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
// step begins, when forces are next evaluated (as a barostat or minimiser does before it moves anything), before the
// state is set or saved, or when the averages are read.
void DensityForceImpl::sampleIfDue() {
    if (averaging.interval == 0)
        return;
    const long long step = context->getStepCount();
    const bool isDue = stepSeen == step - 1 && step % averaging.interval == 0;
    stepSeen = step;
    if (isDue) {
        queries->getKernel()->addSample(getInputWithinStep().withGlobals(globalsOfStep), averaging, numSamples == 0);
        numSamples++;
    }
}

void DensityForceImpl::updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) {
    sampleIfDue();
    for (const auto& parameter : queries->getSelection().parameters.globalParameters)
        globalsOfStep[parameter.first] = context->getParameter(parameter.first);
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

void DensityForceImpl::closeStep() {
    try {
        sampleIfDue();
    } catch (const OpenMM::OpenMMException& error) {
        sampleFailure = error.what();
    }
}

void DensityForceImpl::skipStep() {
    stepSeen = context->getStepCount();
}

std::vector<SampleSums> DensityForceImpl::getSampleSums() {
    if (!sampleFailure.empty())
        fail("one of the samples failed, so call resetAverages: ", sampleFailure);
    return numSamples > 0 ? queries->getKernel()->getSampleSums() : std::vector<SampleSums>();
}

Averages DensityForceImpl::getAverages() {
    if (averaging.interval == 0 && numSamples == 0)
        fail("averaging is off in this Context; call setAveragingInterval before creating it, or call ",
             "updateParametersInContext afterwards");
    sampleIfDue();
    Averages averages;
    averages.count = numSamples;
    const std::vector<SampleSums> allSums = getSampleSums();
    if (numSamples == 0) {
        averages.mean.assign(queries->getSettings().points.particles.size(), std::numeric_limits<double>::quiet_NaN());
        averages.variance = averages.movingAverage = averages.mean;
        return averages;
    }
    const auto count = static_cast<double>(numSamples);
    for (const SampleSums& sums : allSums) {
        const double deviation = sums.sum / count;
        averages.mean.push_back(sums.origin + deviation);
        averages.variance.push_back(std::max(sums.sumOfSquares / count - deviation * deviation, 0.0));
        averages.movingAverage.push_back(sums.movingAverage);
    }
    queries->getSettings().requireFiniteValues(Input(*context, false), averages.mean.data());
    return averages;
}

SavedAverages DensityForceImpl::saveAverages() {
    closeStep();
    try {
        return {numSamples, getSampleSums()};
    } catch (const OpenMM::OpenMMException&) {
        constexpr double NONE = std::numeric_limits<double>::quiet_NaN();
        return {numSamples, {queries->getSettings().points.particles.size(), {NONE, NONE, NONE, NONE}}};
    }
}

void DensityForceImpl::restoreAverages(const SavedAverages& saved) {
    resetAverages();
    if (saved.count > 0)
        queries->getKernel()->setSampleSums(saved.sums);
    numSamples = saved.count;
}

void DensityForceImpl::resetAverages() {
    numSamples = 0;
    sampleFailure.clear();
    skipStep();
}

} // namespace DensityPlugin
