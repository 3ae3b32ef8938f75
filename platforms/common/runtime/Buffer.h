#pragma once

#include "Device.h"
#include <cstring>

namespace DensityPlugin {

/** Device memory that follows the size of the query. */
class Buffer {
public:
    enum class Kind { Plain, Mapped };

    explicit Buffer(Device& device, Kind kind = Kind::Plain) : device(device), kind(kind) {}

    /** Makes room for `count` elements, and gives back a large excess. The contents are lost if it moves. */
    template <class T>
    Buffer& fit(int64_t count) {
        fitBytes(count * sizeof(T));
        return *this;
    }
    template <class T>
    void assign(const std::vector<T>& values) {
        fitBytes(values.size() * sizeof(T));
        device.upload(*memory, 0, values.data(), values.size() * sizeof(T));
    }
    /** The first `count` elements of a mapped buffer. */
    template <class T>
    const T* read(int64_t count = 1) {
        return static_cast<const T*>(device.read(get(), count * sizeof(T)));
    }
    /** A buffer that was never given a size is a small one. */
    Memory& get();
    size_t getBytes() const { return memory ? memory->getBytes() : 0; }
    void swap(Buffer& other) noexcept { memory.swap(other.memory); }

private:
    void fitBytes(size_t bytes);

    Device& device;
    Kind kind;
    std::shared_ptr<Memory> memory;
};

/** A small array that the host and the device both have. It is uploaded only when it changes. */
template <class T>
class Table : public Buffer {
public:
    using Buffer::Buffer;

    /** Returns whether the entries differ from the last ones. T must have no padding. */
    bool update(std::vector<T> values) {
        if (values.size() == entries.size() &&
            (values.empty() || std::memcmp(values.data(), entries.data(), values.size() * sizeof(T)) == 0))
            return false;
        entries.clear();
        assign(values);
        entries = std::move(values);
        return true;
    }
    const T& operator[](int64_t index) const { return entries[index]; }
    const T& back() const { return entries.back(); }

private:
    std::vector<T> entries;
};

inline std::array<Buffer, NUM_SLOTS> makeMappedBuffers(Device& device) {
    const Buffer empty(device, Buffer::Kind::Mapped);
    return {empty, empty, empty, empty};
}

/** One array of a query's results while kernels write it: in a scratch buffer, or in memory that the caller gets. */
class ResultArray {
public:
    ResultArray(Device& device, Buffer& scratch, Results& results, ArraySpec spec, const char* remedy);

    Memory& get() { return shared ? *shared : scratch.get(); }
    /** Keeps only the start of the array's first axis. */
    void shorten(int64_t length) { spec.shape.at(0) = length; }
    /** Waits for the kernels, and gives the array to the results. */
    void deliver();
    /** The same, if they have been waited for. */
    void deliverFinished();

private:
    Device& device;
    Buffer& scratch;
    Results& results;
    ArraySpec spec;
    const char* remedy;
    std::shared_ptr<Memory> shared;
};

/** Fails if the device cannot hold this many more bytes. */
void requireDeviceMemory(Device& device, double bytes, const std::string& what, const char* remedy);

/** OUTPUT_TYPE, for a kernel that writes float32 or float64. */
std::string defineOutputType(DataType type);

} // namespace DensityPlugin
