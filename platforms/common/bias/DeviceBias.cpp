#include "DeviceBias.h"
#include "SharedBiases.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Up to this many energies, each block adds up all of them. More are first added in this many parts. */
constexpr int MOST_ADDENDS = 32 * BLOCK, NUM_PARTS = 256;

} // namespace

DeviceBias::DeviceBias(Device& device, DensitySums& sums, const Bias& bias)
    : sums(sums), device(device), shared(SharedBiases::of(device)), derivatives(bias.derivatives) {
    OpenMM::ComputeContext& context = device.getContext();
    for (OpenMM::ComputeContext* each : context.getAllContexts())
        for (const std::string& name : derivatives)
            each->addEnergyParameterDerivative(name);
}

DeviceBias::~DeviceBias() {
    shared->remove(*this);
}

void DeviceBias::configure(std::shared_ptr<const Bias> newBias) {
    definition = std::move(newBias);
    operands.configure(definition->operands);
    defines = defineRoutine(definition->energy);
    if (definition->ofTotal)
        totalDefines = defineIf(sums.points.isWide(), "WIDE") + defineRoutine(*definition->ofTotal);
    shared->update(*this);
}

void DeviceBias::followGlobals(const Input& input) {
    operands.followGlobals(input);
    sums.followGlobals(input);
}

void DeviceBias::queueTotal(Buffer& forceSums) {
    const int numRows = sums.points.getNumParticles();
    const bool hasParts = numRows > MOST_ADDENDS;
    if (hasParts)
        device.launch({"total.cc", "addParts", totalDefines}, int64_t{NUM_PARTS} * BLOCK, BLOCK, energies, numRows,
                      NUM_PARTS, parts.fit<double>(NUM_PARTS));
    device.launch({"total.cc", "applyTotal", totalDefines}, std::max(numRows, 1), BLOCK, hasParts ? parts : energies,
                  hasParts ? NUM_PARTS : numRows, operands.getArguments(), sums.points.atoms, numRows, weights,
                  energies, ofTotal.fit<double>(static_cast<int64_t>(1 + derivatives.size())), forceSums);
}

void DeviceBias::queueKernels(const Input& input, bool withForces, Buffer& forceSums) {
    const int64_t numAtoms = input.getNumAtoms();
    const auto numDerivatives = static_cast<int64_t>(derivatives.size());
    weights.fit<char>(numAtoms * sums.getScalarSize());
    energies.fit<double>((1 + numDerivatives) * sums.points.getNumParticles());
    sums.sumForForces(input);
    sums.finish({"biasWeights.cc", "findWeights", defines},
                Arguments(operands.getArguments(), weights, energies, forceSums));
    if (definition->ofTotal)
        queueTotal(forceSums);
    if (hasSlopes())
        sums.points.gather.clear(
            {&slopes.fit<double>(numDerivatives * numAtoms), numDerivatives * numAtoms * int64_t{sizeof(double)}});
    if (withForces || hasSlopes())
        sums.addForces(weights, forceSums, slopes);
}

void DeviceBias::begin(const Input& input, const BiasRequest& request) {
    shared->begin(*this, input, request);
}

void DeviceBias::addEnergies(bool withEnergy) {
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
    for (size_t k = withEnergy ? 0 : 1; k <= derivatives.size(); k++) {
        if (definition->ofTotal)
            add(k, ofTotal, k, 1);
        if (k > 0 || !definition->ofTotal)
            add(k, energies, k, numRows);
        if (k > 0 && hasSlopes())
            add(k, slopes, k - 1, context.getNumAtoms());
    }
}

} // namespace DensityPlugin
