#include "DeviceGrid.h"
#include "host/HostResults.h"
#include "runtime/DeviceKernel.h"

namespace DensityPlugin {

namespace {

class CommonGridKernel : public DeviceKernel<CalcGridKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void configure(std::shared_ptr<const DensitySettings> settings) override { maps.configure(std::move(settings)); }

    void computeMaps(const Input& input, const Grid& grid, Results& results) override {
        const DeviceScope scope(*device);
        Frames storage;
        if (results.wantsDeviceArrays()) {
            ResultArray stack(*device, lastMap, results, describeMaps(grid, &input), SMALLER_GRID);
            for (int64_t frame = 0; frame < input.getNumFrames(); frame++)
                maps.compute(input.selectFrame(frame, storage), grid, stack.get(), frame * grid.getNumPoints());
            return stack.deliver();
        }
        // The device holds one map at a time, however many the host can.
        auto* values = static_cast<char*>(allocateOnHost(results, describeMaps(grid, &input), SMALLER_GRID));
        const int64_t bytes = grid.getNumPoints() * sizeOf(grid.type);
        for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
            maps.compute(input.selectFrame(frame, storage), grid, makeRoom(lastMap, grid), 0);
            device->download(lastMap.get(), 0, values + frame * bytes, bytes);
        }
    }

    void addToSum(const Input& frame, const Grid& grid, bool isFirst) override {
        const DeviceScope scope(*device);
        maps.compute(frame, grid, makeRoom(lastMap, grid), 0);
        device->launch({"mapSums.cc", "addMap", defineOutputType(DataType::Float64)}, grid.getNumPoints(), BLOCK,
                       lastMap, grid.getNumPoints(), isFirst, makeRoom(sum, grid));
    }

    void computeMean(const Grid& grid, int64_t count, Results& results) override {
        const DeviceScope scope(*device);
        ResultArray mean(*device, lastMap, results, describeMaps(grid), SMALLER_GRID);
        device->launch({"mapSums.cc", "writeMean", defineOutputType(grid.type)}, grid.getNumPoints(), BLOCK, sum,
                       grid.getNumPoints(), static_cast<double>(count), mean.get());
        mean.deliver();
    }

private:
    Memory& makeRoom(Buffer& buffer, const Grid& grid) {
        const double bytes = describeMaps(grid).getBytes();
        if (bytes > static_cast<double>(buffer.getBytes()))
            requireDeviceMemory(*device, bytes, "the grid", SMALLER_GRID);
        return buffer.fit<char>(static_cast<int64_t>(bytes)).get();
    }

    DeviceGrid maps{*device};
    Buffer lastMap{*device}, sum{*device};
};

const KernelRegistration<CommonGridKernel> gridRegistration;

} // namespace

} // namespace DensityPlugin
