#pragma once

#include "formula/Routine.h"
#include "runtime/Buffer.h"

namespace DensityPlugin {

/** How far a float may be trusted where a Routine divides by a difference. Slopes lose twice as many digits. */
enum class Doubts { None, OfValues, OfSlopes };

/** COMPUTE_OUTPUTS and NUM_OUTPUTS, as routine.cc describes them. */
std::string defineRoutine(const Routine& routine, Doubts doubts = Doubts::None);

/** Operands on the device. */
class DeviceOperands {
public:
    explicit DeviceOperands(Device& device) : device(device) {}

    /** They must outlive their use. */
    void configure(const Operands& newOperands);
    /** Uploads the Uniforms if they have changed. No argument of a kernel does. */
    void followGlobals(const Input& input);
    /** OPERAND_PARAMETERS. */
    Arguments getArguments() { return Arguments(uniforms, tables, perAtom, operands->numAtoms); }
    /** The Uniforms and the tables as Scalars. */
    Arguments getScalars(bool wide) {
        return wide ? Arguments(uniforms, tables) : Arguments(roughUniforms, roughTables);
    }

private:
    Device& device;
    const Operands* operands = nullptr;
    Table<double> uniforms{device};
    Buffer tables{device}, perAtom{device}, roughUniforms{device}, roughTables{device};
};

} // namespace DensityPlugin
