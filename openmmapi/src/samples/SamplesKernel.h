#pragma once

#include "geometry/Input.h"
#include "openmm/KernelImpl.h"

namespace DensityPlugin {

/** Room for some samples, each of which is a row of positions. It outlives its Context. */
struct SampleBlock {
    /** On a platform whose memory other threads can read: float64, rows x atoms x 3. */
    std::shared_ptr<DeviceArray> onDevice;
    /** Otherwise. */
    std::vector<Vec3> onHost;
};

/** Copies some atoms' positions out of a live Context, as getState() would give them. */
class CalcSamplesKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcSamples"; }
    explicit CalcSamplesKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    /** Returns a new block for these atoms, which later calls fill. */
    virtual std::shared_ptr<SampleBlock> startBlock(const std::vector<int>& atoms, int numRows) = 0;
    /** Fills a row with the current positions. It does not wait for the device. Any image is quicker to get. */
    virtual void add(int row, bool anyImage) = 0;
    /** Waits until these rows can be read. */
    virtual void finish(int firstRow, int endRow) = 0;
    /** Called in a linked Context, so that its work runs beside that of the Context it is linked to. */
    virtual void useOwnQueue() {}
};

} // namespace DensityPlugin
