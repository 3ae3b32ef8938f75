// The CUDA platform. OpenMM compiles the kernels, and they are launched here, at their full occupancy and on a stream
// of choice.

#include "CommonKernels.h"
#include "CudaTransfers.h"
#include "SharedMemory.h"
#include "openmm/cuda/CudaContext.h"
#include "openmmdensity/internal/Factory.h"

namespace DensityPlugin {

namespace {

struct Function {
    CUfunction function;
    /** How many blocks the device runs at once. 0 until the first launch tells their size. */
    int numResident;
};

class CudaDevice : public Device {
public:
    explicit CudaDevice(OpenMM::CudaContext& cuda)
        : Device(cuda), cuda(cuda), handle(cuda.getContext()), transfers(handle, cuda.getThreadPool()),
          pool(std::make_shared<SharedMemoryPool>(handle, cuda.getDevice(), cuda.getDeviceIndex())) {
        const Current current(handle);
        check(cuDeviceGetAttribute(&numProcessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, cuda.getDevice()),
              "query the GPU");
        for (Event* event : {marks.data(), &marks[1], &forked, &joined})
            *event = makeEvent(handle);
    }
    ~CudaDevice() override { pool->close(); }
    CudaDevice(const CudaDevice&) = delete;
    CudaDevice& operator=(const CudaDevice&) = delete;

    int getLanes() const override { return 32; }

    double getFreeMemory() override {
        size_t free = 0;
        size_t total = 0;
        check(cuMemGetInfo(&free, &total), "query the GPU's memory");
        return static_cast<double>(free);
    }

    std::shared_ptr<Memory> allocate(size_t bytes) override {
        CUdeviceptr address = 0;
        checkAllocation(cuMemAlloc(&address, bytes), bytes);
        const std::shared_ptr<void> owner(nullptr, [context = handle, address](void*) {
            const Current current(context);
            cuMemFree(address);
        });
        return std::make_shared<CudaMemory>(address, bytes, owner);
    }

    std::shared_ptr<Memory> allocateMailbox(size_t bytes) override {
        const std::shared_ptr<void> pinned = allocatePinned(handle, bytes);
        std::memset(pinned.get(), 0, bytes);
        return std::make_shared<CudaMemory>(reinterpret_cast<CUdeviceptr>(pinned.get()), bytes, pinned);
    }
    const void* read(Memory& mailbox, size_t /*bytes*/) override { return unwrap(mailbox).owner.get(); }

    std::shared_ptr<Memory> allocateShared(size_t bytes) override { return pool->allocate(bytes); }
    std::shared_ptr<DeviceArray> share(std::shared_ptr<Memory> memory, const ArraySpec& spec) override {
        return pool->share(std::move(memory), spec);
    }

    void upload(Memory& memory, size_t offset, const void* data, size_t bytes) override {
        transfers.upload(unwrap(memory).address + offset, data, bytes, getStream());
    }
    void download(Memory& memory, size_t offset, void* data, size_t bytes) override {
        transfers.download(data, unwrap(memory).address + offset, bytes, getStream());
    }
    void copy(Memory& from, Memory& to, size_t bytes) override {
        check(cuMemcpyDtoDAsync(unwrap(to).address, unwrap(from).address, bytes, getStream()), "copy");
    }
    void copyOnHost(void* to, const void* from, size_t bytes) override { transfers.copyOnHost(to, from, bytes); }

    void mark(int slot) override { check(cuEventRecord(marks.at(slot).get(), getStream()), "record an event"); }
    void waitForMark(int slot) override { check(cuEventSynchronize(marks.at(slot).get()), "run the kernels"); }
    void finish() override { check(cuStreamSynchronize(getStream()), "run the kernels"); }

    void beginSideWork() override {
        if (!side) {
            // These kernels are short and depend on each other, so they go first wherever there is room.
            int least = 0;
            int greatest = 0;
            CUstream stream = nullptr;
            check(cuCtxGetStreamPriorityRange(&least, &greatest), "query the GPU");
            check(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, greatest), "create a stream");
            side = ownIn(handle, stream, cuStreamDestroy);
        }
        check(cuEventRecord(forked.get(), cuda.getCurrentStream()), "record an event");
        check(cuStreamWaitEvent(side.get(), forked.get(), 0), "wait for an event");
        isOnSide = true;
    }
    void endSideWork() override {
        isOnSide = false;
        check(cuEventRecord(joined.get(), side.get()), "record an event");
    }
    void joinSideWork() override {
        check(cuStreamWaitEvent(cuda.getCurrentStream(), joined.get(), 0), "wait for an event");
    }

private:
    CUstream getStream() { return isOnSide ? side.get() : cuda.getCurrentStream(); }

    Handle compile(const std::string& source) override {
        return ownIn(handle, cuda.createModule(source), cuModuleUnload);
    }

    Handle findFunction(const Handle& program, const char* name) override {
        auto* module = static_cast<CUmodule>(program.get());
        return std::make_shared<Function>(Function{cuda.getKernel(module, name), 0});
    }

    void enqueue(const Handle& functionHandle, int64_t threads, int blockSize, Arguments arguments) override {
        Function& function = *static_cast<Function*>(functionHandle.get());
        if (function.numResident == 0) {
            check(cuOccupancyMaxActiveBlocksPerMultiprocessor(&function.numResident, function.function, blockSize, 0),
                  "query a kernel");
            function.numResident *= numProcessors;
        }
        pointers.clear();
        for (Arguments::Entry& entry : arguments.getEntries()) {
            if (entry.size > 0)
                pointers.push_back(entry.value.data());
            else
                pointers.push_back(entry.memory != nullptr ? &unwrap(*entry.memory).address
                                                           : &cuda.unwrap(*entry.array).getDevicePointer());
        }
        const auto numBlocks =
            static_cast<unsigned int>(std::min<int64_t>(divideUp(threads, blockSize), function.numResident));
        check(cuLaunchKernel(function.function, numBlocks, 1, 1, blockSize, 1, 1, 0, getStream(), pointers.data(),
                             nullptr),
              "launch a kernel");
    }

    OpenMM::CudaContext& cuda;
    CUcontext handle;
    int numProcessors = 0;
    CudaTransfers transfers;
    std::shared_ptr<SharedMemoryPool> pool;
    std::array<Event, 2> marks;
    Event forked, joined;
    std::shared_ptr<CUstream_st> side;
    bool isOnSide = false;
    std::vector<void*> pointers;
};

OpenMM::KernelImpl* makeCudaKernel(const std::string& name, const OpenMM::Platform& platform,
                                   OpenMM::ContextImpl& impl) {
    // With several GPUs the first has the whole state.
    OpenMM::CudaContext& cuda = *static_cast<OpenMM::CudaPlatform::PlatformData*>(impl.getPlatformData())->contexts[0];
    return makeCommonKernel(name, platform, Device::open(cuda, [&] { return std::make_shared<CudaDevice>(cuda); }));
}

} // namespace

} // namespace DensityPlugin

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("CUDA", DensityPlugin::makeCudaKernel);
}
