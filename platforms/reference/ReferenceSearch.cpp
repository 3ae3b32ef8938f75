#include "host/HostSearchKernel.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"
#include <algorithm>

namespace DensityPlugin {

class ReferenceSearchKernel : public HostSearchKernel {
public:
    using HostSearchKernel::HostSearchKernel;

    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;
};

const KernelRegistration<ReferenceSearchKernel> registration;

void ReferenceSearchKernel::search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) {
    std::vector<uint64_t> allKeys(rows.size() / length);
    for (int64_t query = 0; query < numQueries; query++) {
        InterruptScope::check();
        for (size_t row = 0; row < allKeys.size(); row++) {
            uint64_t distance = 0;
            for (int64_t byte = 0; byte < length; byte++)
                distance += std::abs(rows[row * length + byte] - queries[query * length + byte]);
            allKeys[row] = distance << 32 | row;
        }
        std::partial_sort_copy(allKeys.begin(), allKeys.end(), keys + query * k, keys + (query + 1) * k);
    }
}

} // namespace DensityPlugin
