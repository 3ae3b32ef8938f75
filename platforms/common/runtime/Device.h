#pragma once

#include "Arguments.h"
#include "geometry/Geometry.h"
#include "openmm/common/ComputeContext.h"
#include "openmm/common/ContextSelector.h"
#include "openmmdensity/Results.h"
#include <mutex>
#include <string_view>
#include <unordered_map>

namespace DensityPlugin {

using mm_long = int64_t;
#include "shared.inc"

/** The text of each kernel file, by name. The build generates this for each GPU plugin. */
const std::map<std::string_view, std::string_view>& getKernelFiles();

/** Results that are under way at the same time have a slot each: three for batches in turn, and one for a future. */
constexpr int NUM_BATCH_SLOTS = 3;
constexpr int FUTURE_SLOT = NUM_BATCH_SLOTS;
constexpr int NUM_SLOTS = NUM_BATCH_SLOTS + 1;

/** How many of the threads that a kernel asks for it gets on CUDA. On OpenCL it always gets few, and so must loop. */
enum class Threads {
    All,
    /** As many as an int can safely count. */
    Many,
    /** As many as the device runs at once, for a kernel that shares out its work evenly. */
    OneWave
};

/** A kernel: its file, its name, and the lines of #define that select a variant. */
struct KernelName {
    const char* file;
    const char* function;
    std::string defines;
    Threads threads = Threads::Many;
};

/**
 * What the shared GPU code needs from CUDA or OpenCL beyond OpenMM's ComputeContext. All of a Context's kernels share
 * one. Work runs in the order it is queued. Callers hold a DeviceScope, except to destroy things.
 */
class Device {
public:
    explicit Device(OpenMM::ComputeContext& context);
    virtual ~Device() = default;
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    /** The Context's Device, which `make` creates if it has none. */
    static std::shared_ptr<Device> open(OpenMM::ComputeContext& context,
                                        const std::function<std::shared_ptr<Device>()>& make);

    OpenMM::ComputeContext& getContext() { return context; }
    /** The threads in a warp, and the base-2 logarithm of that. */
    int getLanes() const { return 1 << getLaneBits(); }
    virtual int getLaneBits() const = 0;
    /** How many times as long as in float this device may take for arithmetic in double. */
    virtual int getDoubleSlowdown() const;
    /** How many pairs of the tiles make a launch that is short enough for a desktop's watchdog. */
    int64_t getPairsPerLaunch(bool inDouble) const;
    /** The bytes that can still be allocated. */
    virtual double getFreeMemory() = 0;

    virtual std::shared_ptr<Memory> allocate(size_t bytes) = 0;
    /** Memory for a small result, which starts as zeros. read() gives its contents, without a copy where possible. */
    virtual std::shared_ptr<Memory> allocateMapped(size_t bytes) = 0;
    /** The kernels that write the mapped buffer must have been waited for. */
    virtual const void* read(Memory& mapped, size_t bytes) = 0;
    /** Memory for a result that stays on the device. Fails on a platform that cannot share its memory. */
    virtual std::shared_ptr<Memory> allocateShared(size_t bytes) = 0;
    /** Hands over finished memory from allocateShared(). */
    virtual std::shared_ptr<DeviceArray> share(std::shared_ptr<Memory> memory, const ArraySpec& spec) = 0;
    /** Another library's memory, once it has been written. Fails if this device cannot read it. */
    virtual std::shared_ptr<Memory> borrow(const DeviceTensor& tensor) = 0;

    /** The caller may reuse `data` at once. */
    virtual void upload(Memory& memory, size_t offset, const void* data, size_t bytes) = 0;
    /**
     * The same, but the copy may run beside what has been queued since the last call of this function. That work must
     * not use `memory`, so callers take turns between two.
     */
    virtual void uploadAhead(Memory& memory, const void* data, size_t bytes) { upload(memory, 0, data, bytes); }
    /**
     * A copy that stays on the host, for the next kernel to read once. Returns null for the sizes at
     * which an upload is quicker.
     */
    virtual Memory* stage(const void* /*data*/, size_t /*bytes*/) { return nullptr; }
    /** Waits for the queue and for the data. */
    virtual void download(Memory& memory, size_t offset, void* data, size_t bytes) = 0;
    virtual void copy(Memory& from, Memory& to, size_t bytes) = 0;
    /** A memcpy, on several threads if that is faster. */
    virtual void copyOnHost(void* to, const void* from, size_t bytes) = 0;
    /** Gets those threads ready while the device is still at work. */
    virtual void expectCopy(size_t /*bytes*/) {}

    /** Queues a kernel, compiling it on first use. */
    template <class... Items>
    void launch(const KernelName& name, int64_t threads, int blockSize, Items&&... items) {
        if (threads > 0)
            enqueue(getFunction(name), threads, blockSize, name.threads, Arguments(items...));
    }
    /** Notes the present end of the queue, for waitForMark(). */
    virtual void mark(int slot) = 0;
    virtual void waitForMark(int slot) = 0;
    /** Whether another thread may call waitForMark() and read(), with no ContextSelector. */
    virtual bool allowsOtherThreads() const { return false; }
    /** Waits for all queued work. */
    virtual void finish() = 0;

    /** Kernels with their arguments, in the subclass's own form. */
    using Recording = std::shared_ptr<void>;
    /**
     * Within queueTogether(), calls a function that queues kernels, and returns them for repeat(). It returns nothing
     * if the function also transferred or waited, or if the platform would not gain by it.
     */
    virtual Recording record(const std::function<void()>& queue) {
        queue();
        return nullptr;
    }
    virtual void repeat(const Recording& /*recording*/) {}
    /** Kernels that wait for one earlier branch, or for none if `after` is -1, and may run beside the others. */
    struct Branch {
        Recording kernels;
        int after;

        bool operator==(const Branch& other) const { return kernels == other.kernels && after == other.after; }
    };
    /** Makes one Recording of several, which the host launches at once. */
    virtual Recording join(const std::vector<Branch>& /*branches*/) { return nullptr; }

    /** Calls a function that queues kernels, which may reach the device in one piece when it returns. */
    virtual void queueTogether(const std::function<void()>& queue) { queue(); }
    /** Sends the kernels that queueTogether() has held so far. */
    virtual void flush() {}
    /**
     * Like queueTogether(), but after the first `numInLine` kernels the rest may run beside the simulation's later
     * work. Whatever is next queued through this Device waits for them.
     */
    virtual void queueBeside(int /*numInLine*/, const std::function<void()>& queue) { queue(); }
    /** Keeps the rest of the present queueBeside() in line with the simulation after all, as OpenMM's kernels need. */
    virtual void stayInLine() {}
    /** Gives an Analyzer's linked Context a queue of its own, beside the simulation's. */
    void useOwnQueue() { context.setCurrentQueue(getDefaultQueue() = context.createQueue()); }

    /** A PythonForce may make a query on OpenMM's worker thread, while a bias is queued on the main one. */
    std::recursive_mutex mutex;

protected:
    /** Unlike OpenMM's current queue, this stays the same while another thread queues PME. */
    OpenMM::ComputeQueue& getDefaultQueue();
    /** Fails on OpenMM's worker thread, where its current queue may become PME's at any moment. */
    void refuseWorkerThread(const char* what);

    /** A compiled program or kernel of the subclass's own kind. */
    using Handle = std::shared_ptr<void>;

    virtual Handle compile(const std::string& source) = 0;
    virtual Handle findFunction(const Handle& program, const char* name) = 0;
    virtual void enqueue(const Handle& function, int64_t threads, int blockSize, Threads limit,
                         const Arguments& arguments) = 0;

    OpenMM::ComputeContext& context;

private:
    const Handle& getFunction(const KernelName& name);

    std::unordered_map<std::string, Handle> programs, functions;
    /** Room in which to spell out a function's key. */
    std::string key;
};

/** "#define name value" as a line, or nothing if `condition` is false. */
std::string defineIf(bool condition, std::string_view name, std::string_view value = "");

/** A number as kernel source, with all its digits. */
std::string writeNumber(double number);

inline int64_t divideUp(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

} // namespace DensityPlugin
