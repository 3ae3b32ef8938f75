#include "DeviceBias.h"
#include "contexts/ContextHooks.h"
#include "support/Errors.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** The sums of an atom in forceSums.cc. */
constexpr int64_t FORCE_SUMS_SIZE = 4 * sizeof(int64_t);

/** Up to this many energies, each block adds up all of them. More are first added in this many parts. */
constexpr int MOST_ADDENDS = 32 * BLOCK, NUM_PARTS = 256;

} // namespace

class DeviceBias::StartOfEvaluation : public OpenMM::ComputeContext::ForcePreComputation {
public:
    explicit StartOfEvaluation(DeviceBias& bias) : bias(bias) {}
    void computeForceAndEnergy(bool includeForces, bool /*includeEnergy*/, int groups) override {
        bias.startEarly(includeForces, groups);
    }

private:
    DeviceBias& bias;
};

class DeviceBias::EndOfEvaluation : public OpenMM::ComputeContext::ForcePostComputation {
public:
    explicit EndOfEvaluation(DeviceBias& bias) : bias(bias) {}
    double computeForceAndEnergy(bool /*includeForces*/, bool /*includeEnergy*/, int /*groups*/) override {
        return bias.end();
    }

private:
    DeviceBias& bias;
};

DeviceBias::DeviceBias(Device& device, DensitySums& sums, const Bias& bias)
    : device(device), sums(sums), derivatives(bias.derivatives) {
    OpenMM::ComputeContext& context = device.getContext();
    for (OpenMM::ComputeContext* each : context.getAllContexts())
        for (const std::string& name : derivatives)
            each->addEnergyParameterDerivative(name);
    context.addPreComputation(new StartOfEvaluation(*this));
    // Going first, the forces are added while PME still runs, and not after OpenMM has waited for it.
    auto& lastSteps = context.getPostComputations();
    lastSteps.insert(lastSteps.begin(), new EndOfEvaluation(*this));
}

void DeviceBias::configure(std::shared_ptr<const Bias> newBias) {
    definition = std::move(newBias);
    operands.configure(definition->operands);
    defines = defineRoutine(definition->energy);
    if (definition->ofTotal)
        totalDefines = defineIf(sums.points.isWide(), "WIDE") + defineRoutine(*definition->ofTotal);
    chain.forget();
}

void DeviceBias::followGlobals(const Input& input) {
    operands.followGlobals(input);
    sums.followGlobals(input);
}

void DeviceBias::startEarly(bool withForces, int groups) {
    presentGroups = groups;
    hasStartedEarly = false;
    if (!chain.isKept() || groups != chainGroups || withForces != chainHasForces)
        return;
    followGlobals(*chainInput);
    device.queueBeside(0, [&] {
        sums.points.gather.queue(*chainInput, sums.getUse(), [&] { hasStartedEarly = chain.repeat(*chainInput); });
    });
}

void DeviceBias::queueTotal() {
    const int numRows = sums.points.getNumParticles();
    const bool hasParts = numRows > MOST_ADDENDS;
    if (hasParts)
        device.launch({"total.cc", "addParts", totalDefines}, int64_t{NUM_PARTS} * BLOCK, BLOCK, energies, numRows,
                      NUM_PARTS, parts.fit<double>(NUM_PARTS));
    device.launch({"total.cc", "applyTotal", totalDefines}, std::max(numRows, 1), BLOCK, hasParts ? parts : energies,
                  hasParts ? NUM_PARTS : numRows, operands.getArguments(), sums.points.atoms, numRows, weights,
                  energies, ofTotal.fit<double>(static_cast<int64_t>(1 + derivatives.size())), forceSums);
}

void DeviceBias::queueKernels(const Input& input, bool withForces) {
    const int64_t numAtoms = input.getNumAtoms();
    const auto numDerivatives = static_cast<int64_t>(derivatives.size());
    weights.fit<char>(numAtoms * sums.getScalarSize());
    energies.fit<double>((1 + numDerivatives) * sums.points.getNumParticles());
    const Cleared cleared = {&forceSums.fit<char>(numAtoms * FORCE_SUMS_SIZE),
                             withForces ? numAtoms * FORCE_SUMS_SIZE : 0};
    sums.sumForForces(input, cleared);
    sums.finish({"biasWeights.cc", "findWeights", defines},
                Arguments(operands.getArguments(), weights, energies, forceSums));
    if (definition->ofTotal)
        queueTotal();
    if (hasSlopes())
        sums.points.gather.clear(
            {&slopes.fit<double>(numDerivatives * numAtoms), numDerivatives * numAtoms * int64_t{sizeof(double)}});
    if (withForces || hasSlopes())
        sums.addForces(weights, forceSums, slopes);
}

void DeviceBias::begin(const Input& input, const BiasRequest& request) {
    // A sample for the averages may have come since the early start, and have used the same buffers.
    if (!hasStartedEarly || !chain.wasLast()) {
        chainInput = input;
        chainHasForces = request.forces;
        chainGroups = presentGroups;
        followGlobals(input);
        device.queueBeside(0, [&] {
            sums.points.gather.queue(input, sums.getUse(),
                                     [&] { chain.record(input, [&] { queueKernels(input, request.forces); }); });
        });
    }
    pending = request;
    isForMinimizer = isMinimizing(); // With several GPUs, end() runs on another thread.
    evaluation = device.getContext().getComputeForceCount();
}

void DeviceBias::addEnergies() {
    OpenMM::ComputeContext& context = device.getContext();
    const int numRows = sums.points.getNumParticles();
    // Adds one of the arrays in a buffer to the energy if k is 0, and otherwise to a derivative.
    const std::vector<std::string>& columns = context.getEnergyParamDerivNames();
    const auto add = [&](size_t k, Buffer& buffer, size_t array, int count) {
        const int blockSize = OpenMM::ComputeContext::ThreadBlockSize;
        const auto column =
            k == 0 ? 0 : std::find(columns.begin(), columns.end(), derivatives[k - 1]) - columns.begin();
        device.launch({"applyBias.cc", "applySum", ""}, std::min(count, context.getNumThreadBlocks() * blockSize),
                      blockSize, buffer, static_cast<int>(array), count,
                      k == 0 ? context.getEnergyBuffer() : context.getEnergyParamDerivBuffer(),
                      static_cast<int>(column), k == 0 ? 1 : static_cast<int>(columns.size()));
    };
    for (size_t k = pending->energy ? 0 : 1; k <= derivatives.size(); k++) {
        if (definition->ofTotal)
            add(k, ofTotal, k, 1);
        if (k > 0 || !definition->ofTotal)
            add(k, energies, k, numRows);
        if (k > 0 && hasSlopes())
            add(k, slopes, k - 1, context.getNumAtoms());
    }
}

double DeviceBias::end() {
    if (!pending)
        return 0;
    OpenMM::ComputeContext& context = device.getContext();
    // Another Force's exception may have cut short the evaluation that this was begun for.
    const bool isCurrent = evaluation == context.getComputeForceCount();
    if (isCurrent)
        addEnergies();
    const BiasRequest request = *std::exchange(pending, std::nullopt);
    if (!isCurrent || !request.forces)
        return 0;
    device.launch({"applyBias.cc", "applyForces", ""}, context.getNumAtoms(), BLOCK, forceSums,
                  sums.points.gather.geometries, context.getAtomIndexArray(), context.getNumAtoms(),
                  context.getPaddedNumAtoms(), context.getLongForceBuffer(), context.getPosq(), request.withinStep,
                  evaluation, failure);
    if (request.withinStep)
        return 0;
    device.finish();
    const int* report = failure.read<int>(4);
    if (report[0] != evaluation)
        return 0;
    if (!isForMinimizer)
        failBadForce(report[2] == evaluation ? report[3] : report[1]);
    return std::numeric_limits<double>::infinity(); // The minimizer repeats this evaluation on the CPU.
}

} // namespace DensityPlugin
