#pragma once

#include "openmm/internal/ContextImpl.h"
#include "similarity/SearchKernel.h"
#include "support/Memory.h"
#include <algorithm>

namespace DensityPlugin {

class HostSearchKernel : public SearchRowsKernel {
public:
    HostSearchKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& /*context*/) : SearchRowsKernel(platform) {}

    void initialize(int rowLength) override { length = rowLength; }
    void addRows(const uint8_t* newRows, int64_t count) override {
        // Only a move to a larger array needs room for all the rows again.
        const size_t size = rows.size() + count * length;
        if (size > rows.capacity())
            requireHostMemory(static_cast<double>(size), "the index", Remedy::index);
        rows.insert(rows.end(), newRows, newRows + count * length);
    }
    void copyRows(uint8_t* destination) override { std::copy(rows.begin(), rows.end(), destination); }

protected:
    int64_t length = 0;
    std::vector<uint8_t> rows;
};

} // namespace DensityPlugin
