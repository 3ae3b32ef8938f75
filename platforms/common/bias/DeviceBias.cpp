#include "DeviceBias.h"
#include "contexts/ContextHooks.h"
#include "support/Errors.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** The sums of an atom in forceSums.cc. */
constexpr int64_t FORCE_SUMS_SIZE = 4 * sizeof(int64_t);

/** COMPUTE_BIAS of biasWeights.cc. `energies` holds an array for the energy, then one for each derivative. */
std::string defineBias(OpenMM::ComputeContext& context, const Bias& bias) {
    std::map<std::string, std::string> variables = {{"rho", "rho"}};
    for (const auto& [name, value] : bias.definition.globalParameters)
        variables[name] = "((double)globals[" + std::to_string(context.registerGlobalParam(name)) + "])";
    int index = 0;
    for (const auto& parameter : bias.definition.perParticleParameters)
        variables[parameter.first] = "parameters[" + std::to_string(index++) + " * (mm_long)numAtoms + atom]";
    std::map<std::string, Lepton::ParsedExpression> expressions = {{"weight = ", bias.slope.getParsed()},
                                                                   {"energies[row] = ", bias.energy.getParsed()}};
    index = 1;
    for (const Expression& slope : bias.parameterSlopes)
        expressions["energies[" + std::to_string(index++) + " * (mm_long)numRows + row] = "] = slope.getParsed();
    return defineIf(true, "COMPUTE_BIAS", generateCode(context, expressions, variables, "double"));
}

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
    : device(device), sums(sums), defines(defineBias(device.getContext(), bias)),
      derivatives(bias.definition.derivatives) {
    OpenMM::ComputeContext& context = device.getContext();
    for (OpenMM::ComputeContext* each : context.getAllContexts())
        for (const std::string& name : derivatives)
            each->addEnergyParameterDerivative(name);
    context.addPreComputation(new StartOfEvaluation(*this));
    // Going first, the forces are added while PME still runs, and not after OpenMM has waited for it.
    auto& lastSteps = context.getPostComputations();
    lastSteps.insert(lastSteps.begin(), new EndOfEvaluation(*this));
}

void DeviceBias::setParameters(const Bias& bias) {
    std::vector<double> values;
    for (const auto& parameter : bias.definition.perParticleParameters)
        values.insert(values.end(), parameter.second.begin(), parameter.second.end());
    parameters.assign(values);
    chain.forget();
}

void DeviceBias::startEarly(bool withForces, int groups) {
    presentGroups = groups;
    hasStartedEarly = false;
    if (!chain.isKept() || groups != chainGroups || withForces != chainHasForces)
        return;
    device.queueBeside(0, [&] {
        sums.points.gather.queue(*chainInput, Use::OnceWithAnyImage,
                                 [&] { hasStartedEarly = chain.repeat(*chainInput); });
    });
}

void DeviceBias::queueKernels(const Input& input, bool withForces) {
    const int64_t numAtoms = input.getNumAtoms();
    weights.fit<char>(numAtoms * sums.getScalarSize());
    energies.fit<double>(static_cast<int64_t>(1 + derivatives.size()) * sums.points.getNumParticles());
    const Cleared cleared = {&forceSums.fit<char>(numAtoms * FORCE_SUMS_SIZE),
                             withForces ? numAtoms * FORCE_SUMS_SIZE : 0};
    sums.sumForForces(input, cleared);
    sums.finish({"biasWeights.cc", "findWeights", defines},
                Arguments(device.getContext().getGlobalParamValues(), parameters, input.getNumAtoms(), weights,
                          energies, forceSums));
    if (withForces)
        sums.addForces(weights, forceSums);
}

void DeviceBias::begin(const Input& input, const BiasRequest& request) {
    // A sample for the averages may have come since the early start, and have used the same buffers.
    if (!hasStartedEarly || !chain.wasLast()) {
        chainInput = input;
        chainHasForces = request.forces;
        chainGroups = presentGroups;
        device.queueBeside(0, [&] {
            sums.points.gather.queue(input, Use::OnceWithAnyImage,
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
    const int blockSize = OpenMM::ComputeContext::ThreadBlockSize;
    const int64_t threads = std::min(numRows, context.getNumThreadBlocks() * blockSize);
    const KernelName name = {"applyBias.cc", "applySum", ""};
    if (pending->energy)
        device.launch(name, threads, blockSize, energies, 0, numRows, context.getEnergyBuffer(), 0, 1);
    const std::vector<std::string>& columns = context.getEnergyParamDerivNames();
    for (size_t k = 0; k < derivatives.size(); k++) {
        const auto column = std::find(columns.begin(), columns.end(), derivatives[k]) - columns.begin();
        device.launch(name, threads, blockSize, energies, static_cast<int>(k + 1), numRows,
                      context.getEnergyParamDerivBuffer(), static_cast<int>(column), static_cast<int>(columns.size()));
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
    const int* report = failure.read<int>(2);
    if (report[0] != evaluation)
        return 0;
    if (!isForMinimizer)
        failBadForce(report[1]);
    return std::numeric_limits<double>::infinity(); // The minimizer repeats this evaluation on the CPU.
}

} // namespace DensityPlugin
