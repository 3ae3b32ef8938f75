// The OpenCL platform. It uses nothing but OpenMM's ComputeContext, so it builds without OpenCL's headers.

#include "OpenCLDrivers.h"
#include "host/HostResults.h"
#include "openmm/opencl/OpenCLPlatform.h"
#include "runtime/DeviceKernel.h"
#include "support/Errors.h"
#include "support/KernelRegistry.h"
#include <algorithm>
#include <atomic>

namespace DensityPlugin {

namespace {

/** Parts of arrays move through staging arrays of at most this size. */
constexpr size_t LARGEST_STAGE = size_t{1} << 24;
constexpr size_t SMALLEST_STAGE = 1024;
constexpr int64_t BYTES_PER_THREAD = 256;

/** The bytes that the plugin has on a device, in all its Contexts. It is never destroyed. */
std::atomic<size_t>& getBytesInUse(void* device) {
    static std::mutex mutex;
    static auto* const counts = new std::map<void*, std::atomic<size_t>>();
    const std::lock_guard<std::mutex> lock(mutex);
    return (*counts)[device];
}

class OpenCLMemory : public Memory {
public:
    OpenCLMemory(OpenMM::ComputeContext& context, size_t bytes, std::atomic<size_t>& bytesInUse)
        : Memory(bytes), bytesInUse(bytesInUse), array(context.createArray()) {
        array->initialize(context, bytes, 1, "density");
        bytesInUse += bytes;
    }
    ~OpenCLMemory() override { bytesInUse -= getBytes(); }
    OpenCLMemory(const OpenCLMemory&) = delete;
    OpenCLMemory& operator=(const OpenCLMemory&) = delete;

    std::atomic<size_t>& bytesInUse;
    std::unique_ptr<OpenMM::ArrayInterface> array;
    /** What was last read. */
    std::vector<char> copy;
};

OpenCLMemory& unwrap(Memory& memory) {
    return static_cast<OpenCLMemory&>(memory);
}

struct Function {
    OpenMM::ComputeKernel kernel;
    int numArguments = 0;
};

/** ComputeKernel takes values only by type, and keeps its function for plain bytes to subclasses. */
struct ByteArguments : OpenMM::ComputeKernelImpl {
    using ComputeKernelImpl::setPrimitiveArg;
};

class OpenCLDevice : public Device {
public:
    OpenCLDevice(OpenMM::ComputeContext& context, const OpenMM::OpenCLPlatform::PlatformData& data)
        : Device(context),
          id(findOpenCLDevice(std::stoi(data.propertyValues.at(OpenMM::OpenCLPlatform::OpenCLPlatformIndex())),
                              std::stoi(data.propertyValues.at(OpenMM::OpenCLPlatform::OpenCLDeviceIndex())))),
          capacity(getOpenCLSize(id, OpenCLSize::Memory)), bytesInUse(getBytesInUse(id)),
          mayHavePmeQueue(!data.disablePmeStream && !context.getIsCPU()) {}

    int getLaneBits() const override { return 0; }
    /** OpenCL tells only the size of the memory, so what other programs have of it is unknown. */
    double getFreeMemory() override {
        const auto unused = static_cast<double>(countUnusedBytes());
        return context.getIsCPU() ? std::min(unused, getAvailableHostMemory()) : unused;
    }

    // A driver may accept an array that does not fit, and fail only in the kernel that uses it.
    std::shared_ptr<Memory> allocate(size_t bytes) override {
        if (bytes > countUnusedBytes())
            fail("the OpenCL device has no room for another ", bytes, " bytes of memory; ask for a smaller result");
        try {
            return std::make_shared<OpenCLMemory>(context, bytes, bytesInUse);
        } catch (const OpenMM::OpenMMException&) {
            // Some drivers allow more than they state, so this is not checked first.
            if (const uint64_t largest = getOpenCLSize(id, OpenCLSize::LargestArray); bytes > largest)
                fail("an array of ", bytes, " bytes exceeds the OpenCL device's limit of ", largest,
                     " for one array; ask for a smaller result, or use another platform");
            throw;
        }
    }

    std::shared_ptr<Memory> allocateMapped(size_t bytes) override {
        std::shared_ptr<Memory> mapped = allocate(bytes);
        upload(*mapped, 0, std::vector<char>(bytes).data(), bytes);
        return mapped;
    }

    const void* read(Memory& mapped, size_t /*bytes*/) override {
        OpenCLMemory& memory = unwrap(mapped);
        memory.copy.resize(memory.getBytes());
        memory.array->download(memory.copy.data());
        return memory.copy.data();
    }

    std::shared_ptr<Memory> allocateShared(size_t /*bytes*/) override { failNoDeviceArrays(); }
    std::shared_ptr<DeviceArray> share(std::shared_ptr<Memory> /*memory*/, const ArraySpec& /*spec*/) override {
        failNoDeviceArrays();
    }
    std::shared_ptr<Memory> borrow(const DeviceTensor& /*tensor*/) override { failNoDeviceInput(); }

    void upload(Memory& memory, size_t offset, const void* data, size_t bytes) override {
        requireSteadyQueue();
        for (size_t done = 0; done < bytes; done += LARGEST_STAGE) {
            const size_t size = std::min(LARGEST_STAGE, bytes - done);
            // uploadSubArray counts bytes in an int.
            const bool isNear = offset + done + size <= std::numeric_limits<int>::max();
            Memory& target = isNear ? memory : getStage(size);
            unwrap(target).array->uploadSubArray(static_cast<const char*>(data) + done,
                                                 isNear ? static_cast<int>(offset + done) : 0, static_cast<int>(size));
            if (!isNear)
                copyPart(target, 0, memory, offset + done, size);
        }
    }

    void download(Memory& memory, size_t offset, void* data, size_t bytes) override {
        if (bytes == 0)
            finish();
        for (size_t done = 0; done < bytes; done += LARGEST_STAGE) {
            const size_t size = std::min(LARGEST_STAGE, bytes - done);
            Memory& stage = getStage(size);
            copyPart(memory, offset + done, stage, 0, size);
            std::memcpy(static_cast<char*>(data) + done, read(stage, size), size);
        }
    }

    void copy(Memory& from, Memory& to, size_t bytes) override { copyPart(from, 0, to, 0, bytes); }
    void copyOnHost(void* to, const void* from, size_t bytes) override {
        std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
    }

    // Every read waits for the whole queue anyway.
    void mark(int /*slot*/) override {}
    void waitForMark(int /*slot*/) override {}
    void finish() override {
        const OpenMM::ComputeEvent event = context.createEvent();
        event->enqueue();
        event->wait();
    }

private:
    size_t countUnusedBytes() const { return capacity - std::min<size_t>(capacity, bytesInUse); }
    /** All work goes to OpenMM's current queue. */
    void requireSteadyQueue() {
        if (mayHavePmeQueue)
            refuseWorkerThread("OpenCL");
    }

    Handle compile(const std::string& source) override { return context.compileProgram(source); }

    Handle findFunction(const Handle& program, const char* name) override {
        return std::make_shared<Function>(
            Function{static_cast<OpenMM::ComputeProgramImpl*>(program.get())->createKernel(name)});
    }

    void enqueue(const Handle& handle, int64_t threads, int blockSize, Threads /*limit*/,
                 const Arguments& arguments) override {
        requireSteadyQueue();
        Function& function = *static_cast<Function*>(handle.get());
        int index = 0;
        for (; function.numArguments < arguments.size(); function.numArguments++)
            function.kernel->addArg();
        for (const Arguments::Entry& entry : arguments) {
            if (entry.memory == nullptr && entry.array == nullptr)
                ((*function.kernel).*(&ByteArguments::setPrimitiveArg))(index++, arguments.getWords() + entry.firstWord,
                                                                        entry.size);
            else
                function.kernel->setArg(index++, entry.memory != nullptr ? *unwrap(*entry.memory).array : *entry.array);
        }
        const int64_t most = int64_t{context.getNumThreadBlocks()} * blockSize;
        function.kernel->execute(static_cast<int>(std::min(threads, most)), blockSize);
    }

    void copyPart(Memory& from, int64_t fromOffset, Memory& to, int64_t toOffset, int64_t bytes) {
        launch({"copy.cc", "copyBytes", ""}, divideUp(bytes, BYTES_PER_THREAD), BLOCK, from, fromOffset, to, toOffset,
               bytes);
    }

    /** An array that is less than twice as large as `bytes`, since OpenMM downloads all of it. */
    Memory& getStage(size_t bytes) {
        size_t size = SMALLEST_STAGE;
        while (size < bytes)
            size *= 2;
        std::shared_ptr<Memory>& stage = stages[size];
        if (!stage)
            stage = allocate(size);
        return *stage;
    }

    void* id;
    size_t capacity;
    std::atomic<size_t>& bytesInUse;
    bool mayHavePmeQueue;
    std::map<size_t, std::shared_ptr<Memory>> stages;
};

/** OpenCL also runs on CPUs, where it is slower than the CPU platform. */
bool hasGpu(const OpenMM::Platform& /*platform*/) {
    return hasOpenCLGpu();
}

} // namespace

std::shared_ptr<Device> openDevice(OpenMM::ContextImpl& impl) {
    // With several devices the first has the whole state. OpenCLContext has ComputeContext as its only base.
    auto* data = static_cast<OpenMM::OpenCLPlatform::PlatformData*>(impl.getPlatformData());
    auto& context = *reinterpret_cast<OpenMM::ComputeContext*>(data->contexts[0]);
    return Device::open(context, [&] { return std::make_shared<OpenCLDevice>(context, *data); });
}

} // namespace DensityPlugin

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("OpenCL", DensityPlugin::getOwnKernels(), DensityPlugin::hasGpu);
}
