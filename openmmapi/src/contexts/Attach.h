#pragma once

// What the Python package's attach() and reporters need to know of a live Context.

#include "density/DensityKernel.h"

namespace DensityPlugin {

/** Fails as creating the Context would have, had the Force been in its System. It changes nothing. */
void requireFits(const SelectionForce& force, OpenMM::Context& context);
/** Whether a Force can join a Context without reinitializing it: it has no energy and no global parameters. */
bool canJoin(const SelectionForce& force);
/** Gives a Context a Force that has since been added to its System. Nothing else in the Context changes. */
void joinContext(const SelectionForce& force, OpenMM::Context& context);

/** The running averages of all of a Context's Forces, which Context::reinitialize() would lose. */
class SavedAverages {
public:
    explicit SavedAverages(OpenMM::Context& context);
    /** Gives them back to each Force whose settings are still the same. */
    void restore(OpenMM::Context& context) const;

private:
    struct Entry {
        const OpenMM::Force* force;
        std::shared_ptr<const SelectionForce> settings;
        int64_t count;
        std::vector<SampleSums> sums;
    };
    std::vector<Entry> entries;
};

/** A copy of the Force as it was when the Context was made or last updated. */
const SelectionForce& getSettingsInContext(const SelectionForce& force, OpenMM::Context& context);

} // namespace DensityPlugin
