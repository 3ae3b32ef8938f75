#pragma once

// The plugin's four kernels for every GPU platform.

#include "bias/DeviceBias.h"

namespace DensityPlugin {

class CommonDensityKernel : public CalcDensityKernel {
public:
    CommonDensityKernel(const OpenMM::Platform& platform, std::shared_ptr<Device> sharedDevice)
        : CalcDensityKernel(platform), device(std::move(sharedDevice)) {}
    ~CommonDensityKernel() override { waitForStartedValues(); }
    CommonDensityKernel(const CommonDensityKernel&) = delete;
    CommonDensityKernel& operator=(const CommonDensityKernel&) = delete;

    void configure(std::shared_ptr<const DensitySettings> settings) override;
    void computeValues(const Input& input, Results& results) override;
    std::shared_future<std::vector<double>> startValues(const Input& input) override;
    bool computeGrid(const Input& input, const Grid& grid, void* values) override;
    void addSample(const Input& input, const Averaging& averaging, bool isFirst) override;
    std::vector<SampleSums> getSampleSums() override;
    void setBias(std::shared_ptr<const Bias> definition, bool periodic) override;
    double addBias(const Input& input, const BiasRequest& request) override;

private:
    /** Afterwards the future no longer depends on this kernel. */
    void waitForStartedValues();

    std::shared_ptr<Device> device;
    DensitySums sums{*device};
    std::optional<DeviceBias> bias;
    std::array<Buffer, NUM_SLOTS> mappedValues = makeMappedBuffers(*device);
    std::shared_future<std::vector<double>> startedValues;
    Buffer largeResult{*device}, sampleSums{*device}, badSampledAtom{*device};
};

class CommonNeighborsKernel : public CalcNeighborsKernel {
public:
    CommonNeighborsKernel(const OpenMM::Platform& platform, std::shared_ptr<Device> sharedDevice)
        : CalcNeighborsKernel(platform), device(std::move(sharedDevice)) {}

    void configure(std::shared_ptr<const NeighborSettings> newSettings) override;
    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    /** Launches a kernel of neighbors.cc, with a subwarp for each of `numRows`. */
    void launch(const char* function, int64_t numRows, int subwarpBits, const Arguments& rest);
    /** Expects about `numEntries`, and writes nothing if there are more than `capacity`. */
    void fill(int64_t numEntries, int64_t capacity, Memory& offsets, Memory& indices);
    void describeEntries(Memory& offsets, std::map<std::string, ResultArray>& arrays, int dimensions);
    void countAndScan(bool isGuarded, Memory& offsets);
    int64_t countLargeList(Memory& offsets, const NeighborFields& fields, int dimensions, bool onDevice);
    void requireRoom(double numEntries, bool isEstimate, const NeighborFields& fields, int dimensions, bool onDevice);

    std::shared_ptr<Device> device;
    std::shared_ptr<const NeighborSettings> settings;
    PairSearch points{*device, false};
    std::vector<Vec3> images;
    /** Of the settings' last list. */
    int64_t lastLength = 0;
    Buffer inBothSets{*device}, imageOffsets{*device}, counts{*device}, segmentSums{*device};
    Buffer total{*device, Buffer::Kind::Mapped}, overflow{*device};
    /** Scratch for each array of the result, by name. */
    std::map<std::string, Buffer> scratch;
};

class CommonPackedKernel : public CalcPackedKernel {
public:
    CommonPackedKernel(const OpenMM::Platform& platform, std::shared_ptr<Device> sharedDevice)
        : CalcPackedKernel(platform), device(std::move(sharedDevice)) {}

    void setPoints(std::shared_ptr<const PointSet> set) override;
    void computeDistances(const Input& input, const PackedRange& range, Results& results) override;
    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;
    void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) override;

private:
    /** Gives a packed range, which write(start, count, memory) makes in one piece or in several. */
    void produce(const char* name, const PackedRange& range, Results& results,
                 const std::function<void(int64_t start, int64_t count, Memory& memory)>& write);

    std::shared_ptr<Device> device;
    PairSearch points{*device, false};
    Buffer operands{*device}, piece{*device};
};

class CommonSearchKernel : public SearchRowsKernel {
public:
    CommonSearchKernel(const OpenMM::Platform& platform, std::shared_ptr<Device> sharedDevice)
        : SearchRowsKernel(platform), device(std::move(sharedDevice)) {}

    void initialize(int rowLength) override;
    void addRows(const uint8_t* newRows, int64_t count) override;
    void copyRows(uint8_t* destination) override;
    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;

private:
    void uploadPadded(Memory& memory, int64_t firstRow, const uint8_t* data, int64_t count);

    std::shared_ptr<Device> device;
    std::shared_ptr<Memory> rows;
    int64_t length = 0, paddedLength = 0, numRows = 0;
    Buffer queryRows{*device}, candidates{*device}, finalists{*device, Buffer::Kind::Mapped};
};

/** Makes the kernel of this name for a Context's device. */
OpenMM::KernelImpl* makeCommonKernel(const std::string& name, const OpenMM::Platform& platform,
                                     std::shared_ptr<Device> device);

/** Makes a Context's device current, once the thread that OpenMM uses for several GPUs has finished with it. */
class DeviceScope {
public:
    explicit DeviceScope(Device& device) : selector(settle(device.getContext())) {}

private:
    static OpenMM::ComputeContext& settle(OpenMM::ComputeContext& context) {
        if (context.getNumContexts() > 1)
            context.getWorkThread().flush();
        return context;
    }

    OpenMM::ContextSelector selector;
};

} // namespace DensityPlugin
