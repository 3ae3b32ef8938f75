#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace DensityPlugin {

enum class DataType { UInt8, Int32, Int64, Float32, Float64 };

/** The bytes in one element. */
int sizeOf(DataType type);

/** Describes one dense, row-major array of a result. */
struct ArraySpec {
    std::string name;
    DataType type;
    std::vector<int64_t> shape;

    /** The size in bytes, as a double so that an absurd request cannot overflow. */
    double getBytes() const;
};

/** A finished array in a GPU's memory. Every library on its device can read it, and it outlives its Context. */
class DeviceArray {
public:
    virtual ~DeviceArray() = default;
    virtual const ArraySpec& getSpec() const = 0;
    /** The ordinal of the GPU. */
    virtual int getDevice() const = 0;
    /** The device address. The memory then outlives the array until the primary context has done what it had queued. */
    virtual void* share() = 0;
    /** The device address, for a reader that will have finished before it lets go of the array. */
    virtual const void* peek() const = 0;
    /** Copies the whole array to the host. */
    virtual void download(void* destination) const = 0;
    /** A finished copy on the same GPU. */
    virtual std::shared_ptr<DeviceArray> copy() const = 0;
    /** An array of this shape that shares the memory, from element number `first` on. It must lie within this one. */
    virtual std::shared_ptr<DeviceArray> view(int64_t first, const std::vector<int64_t>& shape) const = 0;
};

/** Receives the arrays that a query produces, so that they are written once, into memory of the caller's choice. */
class Results {
public:
    virtual ~Results() = default;
    /** Returns host memory for one array. Always called on the thread that made the query. */
    virtual void* allocate(const ArraySpec& spec) = 0;
    /** Whether arrays should stay on the GPU and arrive through adopt(). Not every platform can do that. */
    virtual bool wantsDeviceArrays() const { return false; }
    virtual void adopt(const std::shared_ptr<DeviceArray>& /*array*/) {}
};

/** Results that go into the caller's vectors. */
class VectorResults : public Results {
public:
    /** Sends the array of this name to a vector, which is resized to fit. */
    template <class T>
    VectorResults& bind(const std::string& name, std::vector<T>& vector) {
        targets[name] = [&vector](size_t bytes) -> void* {
            vector.resize((bytes + sizeof(T) - 1) / sizeof(T));
            return vector.data();
        };
        return *this;
    }
    void* allocate(const ArraySpec& spec) override;

private:
    std::map<std::string, std::function<void*(size_t)>> targets;
};

} // namespace DensityPlugin
