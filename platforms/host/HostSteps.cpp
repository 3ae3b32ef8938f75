#include "HostSteps.h"
#include "support/Memory.h"

namespace DensityPlugin {

namespace {

void attach(StepFrame& frame, const Operands& operands, int numSlots, std::vector<double>& records) {
    const size_t size = frame.positions.size() * numSlots;
    if (size > records.capacity())
        requireHostMemory(static_cast<double>(size * sizeof(double)), "the formula's values for each atom",
                          "use fewer sums or fewer points");
    records.resize(size);
    frame.operands = &operands;
    frame.records = records.data();
    frame.numSlots = numSlots;
}

} // namespace

void HostSteps::setInputs(StepFrame& frame, const std::vector<double>& values) {
    inputs.resize(frame.positions.size());
    for (size_t row = 0; row < values.size(); row++)
        inputs[frame.settings.points.particles[row]] = values[row];
    frame.inputs = inputs.data();
}

void HostSteps::computeValues(StepFrame frame, double* values) {
    const Program& program = *frame.settings.program;
    attach(frame, program.operands, program.numSlots, records);
    beginFrame();
    for (const Step& step : program.forward)
        run(step, frame);
    for (const int atom : frame.settings.points.particles)
        *values++ = frame.getRecord(atom)[program.forward.back().firstSlot];
}

void HostSteps::addGradient(StepFrame frame, const std::vector<double>& weights, std::vector<Vec3>& forces,
                            std::vector<double>& derivatives) {
    const Program& program = *frame.settings.program;
    attach(frame, program.operands, program.numSlots, records);
    setInputs(frame, weights);
    for (const Step& step : program.backward) {
        run(step, frame);
        if (step.yield != Step::Yield::Gradient)
            continue;
        for (const int atom : frame.getAtoms(step.rows)) {
            const double* gradient = frame.getRecord(atom) + step.firstSlot;
            forces[atom] += Vec3(gradient[0], gradient[1], gradient[2]);
            for (size_t k = 0; k < derivatives.size(); k++)
                derivatives[k] += gradient[3 + k];
        }
    }
}

std::vector<std::vector<double>> HostSteps::applyEnergy(const Bias& bias, StepFrame frame,
                                                        const std::vector<double>& densities) {
    const Step step = {Side::Particles, {}, bias.energy, 0, Step::Yield::Slots, ""};
    attach(frame, bias.operands, step.countOutputs(), energyRecords);
    setInputs(frame, densities);
    run(step, frame);
    std::vector<std::vector<double>> outputs(step.countOutputs(), std::vector<double>(densities.size()));
    for (size_t row = 0; row < densities.size(); row++)
        for (size_t k = 0; k < outputs.size(); k++)
            outputs[k][row] = frame.getRecord(frame.settings.points.particles[row])[k];
    return outputs;
}

} // namespace DensityPlugin
