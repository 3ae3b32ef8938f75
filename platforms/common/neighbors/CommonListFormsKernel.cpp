#include "neighbors/NeighborsKernel.h"
#include "runtime/DeviceKernel.h"
#include "support/Memory.h"
#include <algorithm>

namespace DensityPlugin {

class CommonListFormsKernel : public DeviceKernel<CalcListFormsKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void computeEdgeIndex(const DeviceList& list, Results& results) override {
        const DeviceScope scope(*device);
        const int64_t numEntries = list.indices->getSpec().shape[0];
        ResultArray edges(*device, scratch, results, {"edgeIndex", DataType::Int64, {2, numEntries}},
                          Remedy::neighbors);
        if (list.particles)
            particles.assign(*list.particles);
        launchOnRows("writeEdgeIndex", list, Arguments(list.particles.has_value(), particles, edges.get()));
        edges.deliver();
    }

    int64_t findLongestRow(const DeviceList& list) override {
        constexpr int NUM_SHARES = 1024;
        const DeviceScope scope(*device);
        device->launch({"listForms.cc", "findLongestRows", ""}, int64_t{NUM_SHARES} * device->getLanes(), BLOCK,
                       *borrow(*list.offsets), countRows(list), NUM_SHARES, longest.fit<int64_t>(NUM_SHARES));
        device->finish();
        const auto* lengths = longest.read<int64_t>(NUM_SHARES);
        return *std::max_element(lengths, lengths + NUM_SHARES);
    }

    void computePadded(const DeviceList& list, int64_t width, Results& results) override {
        const DeviceScope scope(*device);
        ResultArray padded(*device, scratch, results, {"padded", DataType::Int32, {countRows(list), width}},
                           "use a smaller width, or edgeIndex()");
        launchOnRows("writePadded", list, Arguments(width, padded.get()));
        padded.deliver();
    }

private:
    static int countRows(const DeviceList& list) { return static_cast<int>(list.offsets->getSpec().shape[0] - 1); }

    std::shared_ptr<Memory> borrow(DeviceArray& array) {
        return device->borrow({array.share(), array.getSpec().type, array.getDevice()});
    }

    void launchOnRows(const char* function, const DeviceList& list, const Arguments& rest) {
        device->launch({"listForms.cc", function, ""}, int64_t{countRows(list)} * device->getLanes(), BLOCK,
                       *borrow(*list.offsets), *borrow(*list.indices), countRows(list),
                       list.indices->getSpec().shape[0], rest);
    }

    Buffer scratch{*device}, particles{*device}, longest{*device, Buffer::Kind::Mapped};
};

const KernelRegistration<CommonListFormsKernel> listFormsRegistration;

} // namespace DensityPlugin
