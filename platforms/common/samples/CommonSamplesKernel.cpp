#include "points/CellOffsets.h"
#include "runtime/DeviceKernel.h"
#include "samples/SamplesKernel.h"

namespace DensityPlugin {

namespace {

class CommonSamplesKernel : public DeviceKernel<CalcSamplesKernel> {
public:
    using DeviceKernel::DeviceKernel;

    std::shared_ptr<SampleBlock> startBlock(const std::vector<int>& atoms, int numRows) override {
        const DeviceScope scope(*device);
        if (!block)
            setAtoms(atoms);
        block = std::make_shared<SampleBlock>();
        const size_t bytes = std::max<size_t>(1, numRows * numAtoms) * sizeof(Position);
        if (device->allowsOtherThreads()) {
            memory = device->allocateShared(bytes);
            block->onDevice = device->share(memory, {"positions", DataType::Float64, {numRows, numAtoms, 3}});
        } else {
            memory = memory ? memory : device->allocate(bytes);
            block->onHost.resize(numRows * numAtoms);
        }
        return block;
    }

    void add(int row, bool anyImage) override {
        if (numAtoms == 0)
            return;
        const DeviceScope scope(*device);
        int firstSlot = 0, endSlot = device->getContext().getNumAtoms();
        if (!anyImage) {
            offsets.refresh();
            std::tie(firstSlot, endSlot) = offsets.getSlots();
        }
        device->launch({"samples.cc", "addSample", ""}, endSlot - firstSlot, BLOCK, offsets.describeContext(!anyImage),
                       placeOfAtom, firstSlot, endSlot, *memory, row * numAtoms);
    }

    void finish(int firstRow, int endRow) override {
        if (numAtoms == 0)
            return;
        const DeviceScope scope(*device);
        if (block->onDevice)
            device->finish();
        else
            device->download(*memory, firstRow * numAtoms * sizeof(Position), &block->onHost[firstRow * numAtoms],
                             (endRow - firstRow) * numAtoms * sizeof(Position));
    }

    void useOwnQueue() override {
        const DeviceScope scope(*device);
        device->finish();
        device->useOwnQueue();
    }

private:
    void setAtoms(const std::vector<int>& atoms) {
        static_assert(sizeof(Position) == sizeof(Vec3));
        numAtoms = static_cast<int64_t>(atoms.size());
        std::vector<int> places(device->getContext().getNumAtoms(), -1);
        std::vector<char> isUsed(places.size());
        for (int place = 0; place < numAtoms; place++) {
            places[atoms[place]] = place;
            isUsed[atoms[place]] = 1;
        }
        placeOfAtom.assign(places);
        offsets.setAtoms(std::move(isUsed));
    }

    int64_t numAtoms = 0;
    Buffer placeOfAtom{*device};
    CellOffsets offsets{*device};
    std::shared_ptr<SampleBlock> block;
    std::shared_ptr<Memory> memory;
};

const KernelRegistration<CommonSamplesKernel> registration;

} // namespace

} // namespace DensityPlugin
