#pragma once

// Memory for the rows of a list between finding them and knowing their places.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace DensityPlugin {

/** Scratch for at least `count` elements. */
template <class T>
T* growTo(std::vector<T>& array, int64_t count) {
    if (static_cast<int64_t>(array.size()) < count)
        array.resize(count);
    return array.data();
}

/** Blocks that the threads of a query share out. Some outlive it, since touching fresh memory costs more than a row. */
class BlockPool {
public:
    static constexpr size_t BLOCK_BYTES = size_t{1} << 19;

    /** Memory of this size, which is at least BLOCK_BYTES, until release(). Safe across threads. */
    std::byte* take(size_t bytes);
    double getTakenBytes() const { return static_cast<double>(takenBytes); }
    /** Takes everything back, and frees the blocks that this query did not need or that are too many to keep. */
    void release();
    /** Takes everything back, and frees it. */
    void clear();

private:
    using Block = std::unique_ptr<std::byte[]>;

    std::mutex mutex;
    /** The first `numTaken` of the ordinary blocks are in use. */
    std::vector<Block> ordinary, oversized;
    size_t numTaken = 0;
    std::atomic<size_t> takenBytes = 0;
};

/** One thread's arrays of plain data, laid end to end in a pool's blocks. */
class Arena {
public:
    explicit Arena(BlockPool& pool) : pool(&pool) {}

    /** Room for `count` elements, which the next call gives out again unless they are committed. */
    template <class T>
    T* reserve(int64_t count) {
        const size_t bytes = round(count * sizeof(T));
        if (bytes > room) {
            room = std::max(bytes, BlockPool::BLOCK_BYTES);
            next = pool->take(room);
        }
        return reinterpret_cast<T*>(next);
    }
    /** Keeps the first `count` of the elements that were reserved last. */
    template <class T>
    void commit(int64_t count) {
        next += round(count * sizeof(T));
        room -= round(count * sizeof(T));
        for (size_t byte = 0; byte < std::min(count * sizeof(T), PREFETCHED_BYTES); byte += CACHE_LINE)
            __builtin_prefetch(next + PREFETCHED_BYTES + byte, 1);
    }
    template <class T>
    T* allocate(int64_t count) {
        T* array = reserve<T>(count);
        commit<T>(count);
        return array;
    }
    /** Forgets its block, which the pool has taken back. */
    void reset() { room = 0; }

private:
    /** Memory is fetched this far ahead of its use, since a row is written faster than a cache line arrives. */
    static constexpr size_t PREFETCHED_BYTES = 1024, CACHE_LINE = 64;
    static constexpr size_t ALIGNMENT = 16;

    static size_t round(size_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

    BlockPool* pool;
    std::byte* next = nullptr;
    size_t room = 0;
};

} // namespace DensityPlugin
