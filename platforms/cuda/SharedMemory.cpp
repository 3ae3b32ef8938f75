#include "SharedMemory.h"
#include <algorithm>
#include <future>
#include <list>
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {

constexpr size_t MOST_KEPT_BLOCKS = 10;
/** A pool keeps one part in this many of the GPU's free memory, within these bounds. */
constexpr size_t KEPT_DIVISOR = 8, LEAST_LIMIT = 128 << 20, GREATEST_LIMIT = size_t{4} << 30;
/** Asking for the free memory is slow, and worth it only for a block of this size. */
constexpr size_t LARGE_BLOCK = 8 << 20;
/** Blocks are a multiple of this, which the driver's granularity divides. */
constexpr size_t PAGE = 2 << 20;
/** JAX refuses an array whose address is not a multiple of this. */
constexpr size_t SHARED_ALIGNMENT = 16;
/** Streams that are idle pass a mark within this time, which is less than a new block takes. */
constexpr std::chrono::microseconds PATIENCE_FOR_REUSE(100);
/** If they are idle, memory is thus free again by the time that its tensor has been dropped. */
constexpr std::chrono::milliseconds PATIENCE_FOR_FREEING(10);

/** All pools, and their threads. It is never destroyed, since a result may outlive the statics. */
struct Registry {
    static Registry& get() {
        static Registry* const registry = [] {
            std::atexit([] { get().takeThreads(); });
            return new Registry();
        }();
        return *registry;
    }
    void start(std::function<void()> function) {
        const std::lock_guard<std::mutex> lock(mutex);
        threads.remove_if([](auto& end) { return end.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
        threads.push_back(std::async(std::launch::async, std::move(function)));
    }
    /** Destroying the result waits for them. */
    std::list<std::future<void>> takeThreads() {
        const std::lock_guard<std::mutex> lock(mutex);
        return std::exchange(threads, {});
    }

    std::mutex mutex;
    std::list<std::weak_ptr<SharedMemoryPool>> pools;
    std::list<std::future<void>> threads;
};

bool hasPassed(const Event& mark) {
    return !mark || cuEventQuery(mark.get()) == CUDA_SUCCESS;
}

} // namespace

class SharedMemoryPool::Array : public DeviceArray {
public:
    Array(std::shared_ptr<SharedMemoryPool> pool, std::shared_ptr<Memory> memory, ArraySpec spec, size_t offset = 0)
        : pool(std::move(pool)), memory(std::move(memory)), spec(std::move(spec)), offset(offset) {}

    const ArraySpec& getSpec() const override { return spec; }
    int getDevice() const override { return pool->ordinal; }
    void* share() override {
        if (offset % SHARED_ALIGNMENT != 0) {
            memory = copyMemory();
            offset = 0;
        }
        const Lock lock(pool->mutex);
        static_cast<Block*>(unwrap(*memory).owner.get())->isLent = true;
        return reinterpret_cast<void*>(getAddress()); // NOLINT(performance-no-int-to-ptr)
    }
    const void* peek() const override {
        return reinterpret_cast<const void*>(getAddress()); // NOLINT(performance-no-int-to-ptr)
    }
    void download(void* destination) const override {
        const Lock lock(pool->mutex);
        if (getBytes() > 0)
            check(pool->inAnyContext([&] { return cuMemcpyDtoH(destination, getAddress(), getBytes()); }), "download");
    }
    std::shared_ptr<DeviceArray> copy() const override { return std::make_shared<Array>(pool, copyMemory(), spec); }
    std::shared_ptr<DeviceArray> view(int64_t first, const std::vector<int64_t>& shape) const override {
        return std::make_shared<Array>(pool, memory, ArraySpec{spec.name, spec.type, shape},
                                       offset + first * sizeOf(spec.type));
    }

private:
    CUdeviceptr getAddress() const { return unwrap(*memory).address + offset; }
    size_t getBytes() const { return static_cast<size_t>(spec.getBytes()); }

    std::shared_ptr<Memory> copyMemory() const {
        std::shared_ptr<Memory> own = pool->allocate(getBytes());
        const auto copyAndWait = [&] {
            const CUresult result = cuMemcpyDtoD(unwrap(*own).address, getAddress(), getBytes());
            return result == CUDA_SUCCESS ? cuStreamSynchronize(CU_STREAM_LEGACY) : result;
        };
        if (getBytes() > 0)
            check(pool->primary.run(copyAndWait), "copy");
        return own;
    }

    std::shared_ptr<SharedMemoryPool> pool;
    std::shared_ptr<Memory> memory;
    ArraySpec spec;
    /** In bytes. */
    size_t offset;
};

SharedMemoryPool::SharedMemoryPool(CUcontext context, CUdevice device, int ordinal)
    : context(context), primary(device), ordinal(ordinal), mostKeptBytes(LEAST_LIMIT) {}

std::shared_ptr<SharedMemoryPool> SharedMemoryPool::create(CUcontext context, CUdevice device, int ordinal) {
    std::shared_ptr<SharedMemoryPool> pool(new SharedMemoryPool(context, device, ordinal));
    Registry& registry = Registry::get();
    const Lock lock(registry.mutex);
    registry.pools.remove_if([](const auto& each) { return each.expired(); });
    registry.pools.push_back(pool);
    return pool;
}

std::vector<std::shared_ptr<SharedMemoryPool>> SharedMemoryPool::listPools() const {
    std::vector<std::shared_ptr<SharedMemoryPool>> pools;
    const Lock lock(Registry::get().mutex);
    for (const auto& each : Registry::get().pools)
        if (auto pool = each.lock(); pool && pool->ordinal == ordinal)
            pools.push_back(std::move(pool));
    return pools;
}

size_t SharedMemoryPool::countKeptBytes() const {
    const auto add = [](size_t sum, const Block& block) { return sum + block.bytes; };
    return std::accumulate(kept.begin(), kept.end(), size_t{0}, add);
}

size_t SharedMemoryPool::countIdleBytes() const {
    size_t total = 0;
    for (const auto& pool : listPools()) {
        const Lock lock(pool->mutex);
        total += pool->countKeptBytes();
        for (const Block& block : pool->leaving)
            total += block.bytes;
    }
    return total;
}

CUresult SharedMemoryPool::retryWithRoom(const std::function<CUresult()>& allocation) const {
    const CUresult result = allocation();
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    for (const auto& pool : listPools()) {
        Lock lock(pool->mutex);
        pool->trim(lock, 0);
        pool->haveLeft.wait(lock, [&] { return pool->leaving.empty(); });
    }
    return allocation();
}

CUresult SharedMemoryPool::inAnyContext(const std::function<CUresult()>& function) {
    if (context == nullptr)
        return primary.run(function);
    const Current current(context);
    return function();
}

SharedMemoryPool::Block SharedMemoryPool::createBlock(size_t bytes) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = ordinal;
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    checkAllocation(retryWithRoom([&] { return cuMemCreate(&handle, bytes, &properties, 0); }), bytes);
    const Lock lock(mutex);
    Block block = {0, bytes, false, nullptr};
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
    size_t free = 0;
    size_t total = 0;
    if (bytes >= LARGE_BLOCK && inAnyContext([&] { return cuMemGetInfo(&free, &total); }) == CUDA_SUCCESS)
        mostKeptBytes = std::clamp((free + bytes + countKeptBytes()) / KEPT_DIVISOR, LEAST_LIMIT, GREATEST_LIMIT);
    return block;
}

void SharedMemoryPool::destroy(const Block& block) const {
    const BesideCapture beside;
    // A query that failed may have left kernels that write the block.
    if (context != nullptr) {
        const Current current(context);
        cuCtxSynchronize();
    }
    cuMemUnmap(block.address, block.bytes);
    cuMemAddressFree(block.address, block.bytes);
}

void SharedMemoryPool::followLoans() {
    std::optional<Event> now;
    for (Block& block : kept) {
        if (block.isLent && !block.mark)
            block.mark = now ? *now : now.emplace(primary.markAllStreams());
        if (block.isLent && hasPassed(block.mark))
            block = {block.address, block.bytes, false, nullptr};
    }
}

std::optional<SharedMemoryPool::Block> SharedMemoryPool::takeKept(size_t bytes) {
    const auto fits = [&](const Block& block) {
        return block.bytes >= bytes && block.bytes <= bytes + bytes / 2 + PAGE;
    };
    const auto isReady = [&](const Block& block) { return fits(block) && !block.isLent; };
    const auto end = std::chrono::steady_clock::now() + PATIENCE_FOR_REUSE;
    do {
        followLoans();
        if (const auto ready = std::find_if(kept.begin(), kept.end(), isReady); ready != kept.end()) {
            const Block block = *ready;
            kept.erase(ready);
            return block;
        }
    } while (std::any_of(kept.begin(), kept.end(), fits) && std::chrono::steady_clock::now() < end);
    return std::nullopt;
}

std::shared_ptr<Memory> SharedMemoryPool::allocate(size_t bytes) {
    Lock lock(mutex);
    const std::optional<Block> found = takeKept(bytes);
    trim(lock, mostKeptBytes);
    lock.unlock();
    const auto giveBack = [pool = shared_from_this()](Block* block) { pool->takeBack(*std::unique_ptr<Block>(block)); };
    const std::shared_ptr<Block> owner(
        new Block(found ? *found : createBlock((bytes + bytes / 64) / PAGE * PAGE + PAGE)), giveBack);
    return std::make_shared<CudaMemory>(owner->address, owner->bytes, owner);
}

void SharedMemoryPool::takeBack(const Block& block) {
    Lock lock(mutex);
    const size_t mostBytes = context != nullptr ? mostKeptBytes : 0;
    kept.insert(block.bytes > mostBytes ? kept.begin() : kept.end(), block);
    trim(lock, mostBytes);
}

void SharedMemoryPool::trim(Lock& lock, size_t mostBytes) {
    const bool hasThread = !leaving.empty();
    size_t total = countKeptBytes();
    for (auto block = kept.begin(); block != kept.end();) {
        if (total <= mostBytes && (kept.size() <= MOST_KEPT_BLOCKS || block->isLent)) {
            ++block;
            continue;
        }
        total -= block->bytes;
        if (block->isLent)
            leaving.push_back(*block);
        else
            destroy(*block);
        block = kept.erase(block);
    }
    if (hasThread || leaving.empty())
        return;
    Registry::get().start([pool = shared_from_this()]() mutable { std::exchange(pool, nullptr)->freeLeaving(); });
    haveLeft.wait_for(lock, PATIENCE_FOR_FREEING, [&] { return leaving.empty(); });
}

void SharedMemoryPool::freeLeaving() {
    Lock lock(mutex);
    while (!leaving.empty()) {
        const size_t count = leaving.size();
        lock.unlock();
        primary.waitForAllStreams();
        lock.lock();
        for (size_t k = 0; k < count; k++) {
            destroy(leaving.front());
            leaving.pop_front();
        }
    }
    haveLeft.notify_all();
}

std::shared_ptr<DeviceArray> SharedMemoryPool::share(std::shared_ptr<Memory> memory, const ArraySpec& spec) {
    return std::make_shared<Array>(shared_from_this(), std::move(memory), spec);
}

void SharedMemoryPool::close() {
    Lock lock(mutex);
    const BesideCapture beside;
    inAnyContext([] { return cuCtxSynchronize(); });
    context = nullptr;
    trim(lock, 0);
}

} // namespace DensityPlugin
