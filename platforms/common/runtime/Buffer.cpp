#include "Buffer.h"
#include "host/HostResults.h"

namespace DensityPlugin {

namespace {
constexpr size_t SMALLEST_BUFFER = 256;
/** A buffer shrinks if it is larger than this and more than twice what is needed. */
constexpr size_t HARMLESS_EXCESS = size_t{32} << 20;
/** A buffer grows by one part in this more than it must, so that a query that wavers in size does not move it often. */
constexpr size_t HEADROOM_DIVISOR = 16;
} // namespace

Memory& Buffer::get() {
    if (!memory)
        fitBytes(0);
    return *memory;
}

void Buffer::fitBytes(size_t bytes) {
    if (memory && bytes <= getBytes() && getBytes() <= std::max(2 * bytes, HARMLESS_EXCESS))
        return;
    memory.reset();
    const size_t size = bytes + bytes / HEADROOM_DIVISOR + SMALLEST_BUFFER;
    memory = kind == Kind::Mapped ? device.allocateMapped(size) : device.allocate(size);
}

ResultArray::ResultArray(Device& device, Buffer& scratch, Results& results, ArraySpec arraySpec, const char* remedy)
    : device(device), scratch(scratch), results(results), spec(std::move(arraySpec)), remedy(remedy) {
    const bool isShared = results.wantsDeviceArrays();
    const double held = isShared ? 0 : static_cast<double>(scratch.getBytes());
    if (spec.getBytes() > held)
        requireDeviceMemory(device, spec.getBytes(), "the array of " + spec.name, remedy);
    if (isShared)
        shared = device.allocateShared(static_cast<size_t>(spec.getBytes()));
    else
        scratch.fit<char>(static_cast<int64_t>(spec.getBytes()));
}

void ResultArray::deliver() {
    if (shared)
        device.finish();
    deliverFinished();
}

void ResultArray::deliverFinished() {
    if (shared)
        results.adopt(device.share(shared, spec));
    else
        device.download(get(), 0, allocateOnHost(results, spec, remedy), static_cast<size_t>(spec.getBytes()));
}

void requireDeviceMemory(Device& device, double bytes, const std::string& what, const char* remedy) {
    // Asking the driver takes longer than writing a gigabyte. A smaller request that fails still fails cleanly.
    constexpr double WORTH_ASKING = 2e9;
    if (bytes > WORTH_ASKING)
        requireMemory(bytes, device.getFreeMemory(), "device", what, remedy);
}

std::string defineOutputType(DataType type) {
    return defineIf(true, "OUTPUT_TYPE", type == DataType::Float32 ? "float" : "double");
}

} // namespace DensityPlugin
