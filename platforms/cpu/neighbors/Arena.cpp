#include "Arena.h"
#include <algorithm>

namespace DensityPlugin {

namespace {
constexpr size_t MOST_KEPT_BYTES = size_t{64} << 20;
} // namespace

std::byte* BlockPool::take(size_t bytes) {
    const std::lock_guard<std::mutex> lock(mutex);
    takenBytes += bytes;
    // Unlike std::make_unique, this leaves the memory untouched.
    const auto allocate = [bytes] { return Block(static_cast<std::byte*>(::operator new[](bytes))); };
    if (bytes > BLOCK_BYTES)
        return oversized.emplace_back(allocate()).get();
    if (numTaken == ordinary.size())
        ordinary.push_back(allocate());
    return ordinary[numTaken++].get();
}

void BlockPool::release() {
    ordinary.resize(std::min(numTaken, MOST_KEPT_BYTES / BLOCK_BYTES));
    oversized.clear();
    numTaken = 0;
    takenBytes = 0;
}

void BlockPool::clear() {
    numTaken = 0;
    release();
}

} // namespace DensityPlugin
