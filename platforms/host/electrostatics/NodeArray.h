#pragma once

#include <new>
#include <vector>

namespace DensityPlugin::Poisson {

/** Starts an array at a cache line, so that with padded rows few vector loads straddle two. */
template <class T>
struct LineAllocator {
    using value_type = T;
    static constexpr std::align_val_t LINE{64};

    LineAllocator() = default;
    template <class Other>
    explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

    T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), LINE)); }
    void deallocate(T* data, size_t /*count*/) { ::operator delete(data, LINE); }
    bool operator==(const LineAllocator& /*other*/) const { return true; }
    bool operator!=(const LineAllocator& /*other*/) const { return false; }
};

/** A float for each node of a grid. */
using NodeArray = std::vector<float, LineAllocator<float>>;

/** Gives an array a size and any contents. One that must grow does not double, as a vector would. */
inline void fitArray(NodeArray& array, size_t size) {
    if (size > array.capacity()) {
        NodeArray().swap(array);
        array.reserve(size + size / 16);
    }
    array.resize(size);
}

} // namespace DensityPlugin::Poisson
