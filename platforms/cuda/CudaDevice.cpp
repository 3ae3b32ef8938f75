// The CUDA platform. OpenMM compiles the kernels, and they are launched here, in any size and on a stream of choice.

#include "CudaQueue.h"
#include "CudaTransfers.h"
#include "SharedMemory.h"
#include "openmm/internal/ThreadPool.h"
#include "runtime/DeviceKernel.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

constexpr int64_t MANY_THREADS = 1 << 26;

struct Function {
    CUfunction function;
    /** How many blocks the device runs at once. 0 until the first launch tells their size. */
    int numResident;
};

class CudaDevice : public Device {
public:
    explicit CudaDevice(OpenMM::CudaContext& cuda)
        : Device(cuda), cuda(cuda), handle(cuda.getContext()), queue(handle, getDefaultQueue()),
          transfers(handle, cuda.getThreadPool().getNumThreads()),
          pool(SharedMemoryPool::create(handle, cuda.getDevice(), cuda.getDeviceIndex())) {
        const Current current(handle);
        for (Event& event : marks)
            event = makeEvent(handle);
        doubleSlowdown = getAttribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    }
    ~CudaDevice() override { pool->close(); }
    CudaDevice(const CudaDevice&) = delete;
    CudaDevice& operator=(const CudaDevice&) = delete;

    int getLaneBits() const override { return 5; }
    int getDoubleSlowdown() const override { return doubleSlowdown; }

    double getFreeMemory() override {
        size_t free = 0;
        size_t total = 0;
        check(cuMemGetInfo(&free, &total), "query the GPU's memory");
        return static_cast<double>(free + pool->countIdleBytes());
    }

    std::shared_ptr<Memory> allocate(size_t bytes) override {
        CUdeviceptr address = 0;
        checkAllocation(pool->retryWithRoom([&] { return cuMemAlloc(&address, bytes); }), bytes);
        const std::shared_ptr<void> owner(nullptr, [context = handle, address](void*) {
            const Current current(context);
            cuMemFree(address);
        });
        return std::make_shared<CudaMemory>(address, bytes, owner);
    }

    std::shared_ptr<Memory> allocateMapped(size_t bytes) override {
        const std::shared_ptr<void> pinned = allocatePinned(handle, bytes);
        std::memset(pinned.get(), 0, bytes);
        return std::make_shared<CudaMemory>(reinterpret_cast<CUdeviceptr>(pinned.get()), bytes, pinned);
    }
    const void* read(Memory& mapped, size_t /*bytes*/) override { return unwrap(mapped).owner.get(); }

    std::shared_ptr<Memory> allocateShared(size_t bytes) override { return pool->allocate(bytes); }
    std::shared_ptr<DeviceArray> share(std::shared_ptr<Memory> memory, const ArraySpec& spec) override {
        return pool->share(std::move(memory), spec);
    }
    std::shared_ptr<Memory> borrow(const DeviceTensor& tensor) override {
        if (tensor.device != cuda.getDeviceIndex())
            fail("the input is on GPU ", tensor.device, ", but this runs on GPU ", cuda.getDeviceIndex(),
                 "; move it there, or set the property DeviceIndex to ", tensor.device);
        // It belongs to another CUDA context, and only the driver knows where this one's kernels find it.
        auto address = reinterpret_cast<CUdeviceptr>(tensor.data);
        if (address != 0 &&
            cuPointerGetAttribute(&address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address) != CUDA_SUCCESS)
            fail("the input is in memory that OpenMM's CUDA context on GPU ", tensor.device,
                 " cannot read; copy it to the host first");
        pool->waitForDefaultStream();
        return std::make_shared<CudaMemory>(address, 0, nullptr);
    }

    void upload(Memory& memory, size_t offset, const void* data, size_t bytes) override {
        transfers.upload(unwrap(memory).address + offset, data, bytes, queue.getStream());
    }
    void uploadAhead(Memory& memory, const void* data, size_t bytes) override {
        transfers.uploadAhead(unwrap(memory).address, data, bytes, queue.getStream());
    }
    Memory* stage(const void* data, size_t bytes) override { return transfers.stage(data, bytes, queue.getStream()); }
    void download(Memory& memory, size_t offset, void* data, size_t bytes) override {
        transfers.download(data, unwrap(memory).address + offset, bytes, queue.getStream());
    }
    void copy(Memory& from, Memory& to, size_t bytes) override {
        check(cuMemcpyDtoDAsync(unwrap(to).address, unwrap(from).address, bytes, queue.getStream()), "copy");
    }
    void copyOnHost(void* to, const void* from, size_t bytes) override { transfers.copyOnHost(to, from, bytes); }
    void expectCopy(size_t bytes) override { transfers.expectCopy(bytes); }

    void mark(int slot) override { check(cuEventRecord(marks.at(slot).get(), queue.getStream()), "record an event"); }
    void waitForMark(int slot) override {
        const Current current(handle);
        check(cuEventSynchronize(marks.at(slot).get()), "run the kernels");
    }
    bool allowsOtherThreads() const override { return true; }
    void finish() override { check(cuStreamSynchronize(queue.getStream()), "run the kernels"); }

    Recording record(const std::function<void()>& function) override { return queue.record(function); }
    void repeat(const Recording& recording) override {
        queue.repeat(*static_cast<std::vector<Launch>*>(recording.get()));
    }
    Recording join(const std::vector<Branch>& branches) override {
        auto joined = std::make_shared<std::vector<Launch>>();
        std::vector<size_t> ends;
        for (const Branch& branch : branches) {
            const auto& kernels = *static_cast<std::vector<Launch>*>(branch.kernels.get());
            const size_t first = joined->size();
            joined->insert(joined->end(), kernels.begin(), kernels.end());
            if (!kernels.empty())
                joined->at(first).distance = branch.after < 0 ? 0 : first + 1 - ends.at(branch.after);
            ends.push_back(joined->size());
        }
        return joined;
    }
    void queueTogether(const std::function<void()>& function) override { queue.together(function); }
    void flush() override { queue.getStream(); }
    void queueBeside(int numInLine, const std::function<void()>& function) override {
        queue.beside(numInLine, function);
    }
    void stayInLine() override {
        if (!cuda.getPlatformData().disablePmeStream)
            refuseWorkerThread("the mesh");
        queue.stayInLine();
    }

private:
    int getAttribute(CUdevice_attribute attribute) {
        int value = 0;
        check(cuDeviceGetAttribute(&value, attribute, cuda.getDevice()), "query the GPU");
        return value;
    }

    Handle compile(const std::string& source) override {
        // That is OpenMM's default, except in a linked Context, whose results would then differ in their last bits.
        return ownIn(handle, cuda.createModule(source, "--use_fast_math"), cuModuleUnload);
    }

    Handle findFunction(const Handle& program, const char* name) override {
        auto* module = static_cast<CUmodule>(program.get());
        return std::make_shared<Function>(Function{cuda.getKernel(module, name), 0});
    }

    void prepare(Function& function, int blockSize) {
        int perProcessor = 0;
        check(cuOccupancyMaxActiveBlocksPerMultiprocessor(&perProcessor, function.function, blockSize, 0),
              "query a kernel");
        function.numResident = perProcessor * getAttribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        // OpenMM gives shared memory all the room it can have, which leaves little cache. A kernel that runs beside
        // OpenMM's must keep that division to share a processor with them.
        if (queue.isBeside())
            return;
        int bytes = 0;
        check(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function.function), "query a kernel");
        bytes += getAttribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
        const int64_t percent = divideUp(int64_t{100} * perProcessor * bytes,
                                         getAttribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR));
        check(cuFuncSetAttribute(function.function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                 static_cast<int>(std::min<int64_t>(percent, 100))),
              "configure a kernel");
    }

    void enqueue(const Handle& functionHandle, int64_t threads, int blockSize, Threads limit,
                 const Arguments& arguments) override {
        Function& function = *static_cast<Function*>(functionHandle.get());
        if (function.numResident == 0)
            prepare(function, blockSize);
        int64_t numBlocks = divideUp(limit == Threads::Many ? std::min(threads, MANY_THREADS) : threads, blockSize);
        if (limit == Threads::OneWave)
            numBlocks = std::min<int64_t>(numBlocks, function.numResident);
        Launch launch = {function.function,
                         static_cast<unsigned int>(numBlocks),
                         static_cast<unsigned int>(blockSize),
                         {arguments.getWords(), arguments.getWords() + arguments.getNumWords()},
                         {},
                         {}};
        launch.starts.reserve(arguments.size());
        launch.owners.reserve(arguments.size());
        for (const Arguments::Entry& entry : arguments) {
            launch.starts.push_back(entry.firstWord);
            if (entry.memory != nullptr) {
                launch.words[entry.firstWord] = unwrap(*entry.memory).address;
                launch.owners.push_back(unwrap(*entry.memory).owner);
            } else if (entry.array != nullptr) {
                launch.words[entry.firstWord] = cuda.unwrap(*entry.array).getDevicePointer();
            }
        }
        queue.add(std::move(launch));
    }

    OpenMM::CudaContext& cuda;
    CUcontext handle;
    CudaQueue queue;
    CudaTransfers transfers;
    std::shared_ptr<SharedMemoryPool> pool;
    std::array<Event, NUM_SLOTS> marks;
    int doubleSlowdown = 1;
};

} // namespace

std::shared_ptr<Device> openDevice(OpenMM::ContextImpl& context) {
    // With several GPUs the first has the whole state.
    auto* data = static_cast<OpenMM::CudaPlatform::PlatformData*>(context.getPlatformData());
    OpenMM::CudaContext& cuda = *data->contexts[0];
    return Device::open(cuda, [&] { return std::make_shared<CudaDevice>(cuda); });
}

} // namespace DensityPlugin

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("CUDA", DensityPlugin::getOwnKernels());
}
