#pragma once

#include "bias/Bias.h"
#include "density/DensitySettings.h"

namespace DensityPlugin {

/** One frame of a formula or an energy function: all that a Step reads, and the records that it writes. */
struct StepFrame {
    const std::vector<int>& getAtoms(Side side) const {
        return side == Side::Particles ? settings.points.particles : settings.points.sources;
    }
    double* getRecord(int atom) const { return records + int64_t{atom} * numSlots; }

    const DensitySettings& settings;
    const std::vector<Vec3>& positions;
    const Lattice& lattice;
    const std::vector<double>& uniforms;
    const Operands* operands = nullptr;
    /** By atom. */
    const double* inputs = nullptr;
    double* records = nullptr;
    int numSlots = 0;
};

/** Takes the steps of a Program on the host. A platform says how to take one. Callers give a frame up to its uniforms.
 */
class HostSteps {
public:
    HostSteps() = default;
    HostSteps(const HostSteps&) = delete;
    HostSteps& operator=(const HostSteps&) = delete;
    virtual ~HostSteps() = default;

    void computeValues(StepFrame frame, double* values);
    /** Goes back through the frame that computeValues() was last given, with a weight for each particle. */
    void addGradient(StepFrame frame, const std::vector<double>& weights, std::vector<Vec3>& forces,
                     std::vector<double>& derivatives);
    /** For each output of a bias's energy, its value for each particle. */
    std::vector<std::vector<double>> applyEnergy(const Bias& bias, StepFrame frame,
                                                 const std::vector<double>& densities);

protected:
    /** The positions may have changed. */
    virtual void beginFrame() {}
    virtual void run(const Step& step, const StepFrame& frame) = 0;

private:
    void setInputs(StepFrame& frame, const std::vector<double>& values);

    std::vector<double> records, energyRecords, inputs;
};

} // namespace DensityPlugin
