#pragma once

#include "DensityForceImpl.h"
#include <iosfwd>

namespace DensityPlugin {

/**
 * The running averages in a checkpoint. They stand before the platform's own data, and only if there are any samples.
 * Each belongs to a Force with the same settings; among several such, to the one that has the same place in their
 * order.
 */
class AveragesCheckpoint {
public:
    static void write(OpenMM::ContextImpl& context, std::ostream& stream);

    /** Reads them, if the stream has any. It changes nothing in the Context. */
    AveragesCheckpoint(OpenMM::ContextImpl& context, std::istream& stream);
    /** Gives each Force its averages, or none. */
    void restore() const;

private:
    struct Entry {
        DensityForceImpl* density;
        std::optional<SavedAverages> averages;
    };

    std::vector<Entry> entries;
};

} // namespace DensityPlugin
