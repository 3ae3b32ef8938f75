#include "SharedMemory.h"
#include <algorithm>

namespace DensityPlugin {

namespace {
constexpr size_t MOST_KEPT_BLOCKS = 10;
constexpr size_t MOST_KEPT_BYTES = size_t{4} << 30;
/** Blocks are a multiple of this, which the driver's granularity divides. */
constexpr size_t PAGE = 2 << 20;
/** JAX refuses an array whose address is not a multiple of this. */
constexpr size_t SHARED_ALIGNMENT = 16;
} // namespace

class SharedMemoryPool::Array : public DeviceArray {
public:
    Array(std::shared_ptr<SharedMemoryPool> pool, std::shared_ptr<Memory> memory, ArraySpec spec, size_t offset = 0)
        : pool(std::move(pool)), memory(std::move(memory)), spec(std::move(spec)), offset(offset) {}

    // A consumer drops its tensor as soon as it has queued its kernels, and those may not have read the block yet.
    ~Array() override {
        if (wasShared && pool->hasPrimaryContext())
            pool->inPrimaryContext([] { cuCtxSynchronize(); });
    }
    Array(const Array&) = delete;
    Array& operator=(const Array&) = delete;

    const ArraySpec& getSpec() const override { return spec; }
    int getDevice() const override { return pool->ordinal; }
    void* share() override {
        if (offset % SHARED_ALIGNMENT != 0)
            moveToOwnBlock();
        wasShared = true;
        return reinterpret_cast<void*>(getAddress()); // NOLINT(performance-no-int-to-ptr)
    }
    const void* peek() const override {
        return reinterpret_cast<const void*>(getAddress()); // NOLINT(performance-no-int-to-ptr)
    }
    void download(void* destination) const override {
        CUresult result = spec.getBytes() > 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
        const std::lock_guard<std::mutex> lock(pool->mutex);
        if (spec.getBytes() > 0)
            pool->inAnyContext(
                [&] { result = cuMemcpyDtoH(destination, getAddress(), static_cast<size_t>(spec.getBytes())); });
        check(result, "download");
    }
    std::shared_ptr<DeviceArray> view(int64_t first, const std::vector<int64_t>& shape) const override {
        return std::make_shared<Array>(pool, memory, ArraySpec{spec.name, spec.type, shape},
                                       offset + first * sizeOf(spec.type));
    }

private:
    CUdeviceptr getAddress() const { return unwrap(*memory).address + offset; }

    void moveToOwnBlock() {
        const auto bytes = static_cast<size_t>(spec.getBytes());
        if (bytes > 0) {
            std::shared_ptr<Memory> own = pool->allocate(bytes);
            CUresult result = CUDA_ERROR_INVALID_CONTEXT;
            pool->inPrimaryContext([&] {
                result = cuMemcpyDtoD(unwrap(*own).address, getAddress(), bytes);
                if (result == CUDA_SUCCESS)
                    result = cuStreamSynchronize(CU_STREAM_LEGACY);
            });
            check(result, "copy");
            memory = std::move(own);
        }
        offset = 0;
    }

    std::shared_ptr<SharedMemoryPool> pool;
    std::shared_ptr<Memory> memory;
    ArraySpec spec;
    /** In bytes. */
    size_t offset;
    bool wasShared = false;
};

bool SharedMemoryPool::hasPrimaryContext() const {
    unsigned int flags = 0;
    int isActive = 0;
    return cuDevicePrimaryCtxGetState(device, &flags, &isActive) == CUDA_SUCCESS && isActive != 0;
}

void SharedMemoryPool::waitForDefaultStream() const {
    CUresult result = CUDA_SUCCESS;
    if (hasPrimaryContext())
        inPrimaryContext([&] { result = cuStreamSynchronize(CU_STREAM_LEGACY); });
    check(result, "wait for the input");
}

// The context is kept, since making and destroying it for each download would take a large part of a second.
void SharedMemoryPool::inPrimaryContext(const std::function<void()>& function) const {
    std::call_once(primaryIsRetained, [&] { cuDevicePrimaryCtxRetain(&primary, device); });
    if (primary == nullptr)
        return;
    const Current current(primary);
    function();
}

SharedMemoryPool::~SharedMemoryPool() {
    if (primary != nullptr)
        cuDevicePrimaryCtxRelease(device);
}

void SharedMemoryPool::inAnyContext(const std::function<void()>& function) const {
    if (context == nullptr)
        return inPrimaryContext(function);
    const Current current(context);
    function();
}

SharedMemoryPool::Block SharedMemoryPool::create(size_t bytes) const {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = ordinal;
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    checkAllocation(cuMemCreate(&handle, bytes, &properties, 0), bytes);
    Block block = {0, bytes};
    CUresult result = cuMemAddressReserve(&block.address, bytes, 0, 0, 0);
    if (result == CUDA_SUCCESS)
        result = cuMemMap(block.address, bytes, 0, handle, 0);
    // From here the mapping alone keeps the memory.
    cuMemRelease(handle);
    if (result == CUDA_SUCCESS)
        result = cuMemSetAccess(block.address, bytes, &access, 1);
    if (result != CUDA_SUCCESS && block.address != 0)
        destroy(block);
    checkAllocation(result, bytes);
    return block;
}

void SharedMemoryPool::destroy(Block block) const {
    // A query that failed may have left kernels that write the block.
    if (context != nullptr)
        inAnyContext([] { cuCtxSynchronize(); });
    cuMemUnmap(block.address, block.bytes);
    cuMemAddressFree(block.address, block.bytes);
}

std::shared_ptr<Memory> SharedMemoryPool::allocate(size_t bytes) {
    const std::lock_guard<std::mutex> lock(mutex);
    const auto fitting = std::find_if(kept.begin(), kept.end(), [&](const Block& block) {
        return block.bytes >= bytes && block.bytes <= bytes + bytes / 2 + PAGE;
    });
    const Block block = fitting != kept.end() ? *fitting : create((bytes + bytes / 64) / PAGE * PAGE + PAGE);
    if (fitting != kept.end())
        kept.erase(fitting);
    const std::shared_ptr<void> owner(nullptr, [pool = shared_from_this(), block](void*) { pool->takeBack(block); });
    return std::make_shared<CudaMemory>(block.address, block.bytes, owner);
}

void SharedMemoryPool::takeBack(Block block) {
    const std::lock_guard<std::mutex> lock(mutex);
    kept.push_back(block);
    size_t total = 0;
    for (const Block& each : kept)
        total += each.bytes;
    while (!kept.empty() && (context == nullptr || kept.size() > MOST_KEPT_BLOCKS || total > MOST_KEPT_BYTES)) {
        total -= kept.front().bytes;
        destroy(kept.front());
        kept.erase(kept.begin());
    }
}

std::shared_ptr<DeviceArray> SharedMemoryPool::share(std::shared_ptr<Memory> memory, const ArraySpec& spec) {
    return std::make_shared<Array>(shared_from_this(), std::move(memory), spec);
}

void SharedMemoryPool::close() {
    const std::lock_guard<std::mutex> lock(mutex);
    for (const Block& block : kept)
        destroy(block);
    kept.clear();
    context = nullptr;
}

} // namespace DensityPlugin
