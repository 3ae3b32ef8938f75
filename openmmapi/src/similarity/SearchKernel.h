#pragma once

#include "openmm/KernelImpl.h"
#include <cstdint>

namespace DensityPlugin {

class SearchRowsKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginSearchRows"; }
    explicit SearchRowsKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void initialize(int length) = 0;
    /** Either adds all the rows or throws. */
    virtual void addRows(const uint8_t* rows, int64_t count) = 0;
    virtual void copyRows(uint8_t* rows) = 0;
    /** Writes for each query its k smallest keys, ascending. A row's key is distance * 2^32 + index. */
    virtual void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) = 0;
};

} // namespace DensityPlugin
