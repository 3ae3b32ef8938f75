#pragma once

#include "neighbors/NeighborPairs.h"
#include "pairs/PairSearch.h"
#include "runtime/Scan.h"

namespace DensityPlugin {

#include "lists.inc"

/** A list's settings on the device, and its scratch memory: what lists within a cutoff and of the nearest share. */
class ListState {
public:
    explicit ListState(Device& device) : device(device) {}

    void configure(std::shared_ptr<const NeighborSettings> newSettings);
    const NeighborSettings& getSettings() const { return *settings; }
    /** Takes the Input of a query, all of which is one batch, and returns the number of its systems. */
    int begin(const Input& input);
    /** Of that batch. */
    int getNumRows() const { return numRows; }
    double getNumPairs() const { return numPairs; }
    int getMostSources() const { return mostSources; }

    /** HAS_GROUPS and HALF_LIST. */
    std::string getRuleDefines() const;
    /** RULE_PARAMETERS of listRules.cc. */
    Arguments describeRules();
    /** Whether the result has the rows in another order than the batch, and where it then has each. */
    Arguments describeResultRows();

    /** Makes sure that no earlier report is left. It must precede kernels that write one. */
    void clearReport();
    /** The kernels must have been waited for. */
    ListReport readReport();

    Device& device;
    PairSearch points{device, false};
    Scan scan{device};
    /** For each row of the result. */
    Buffer counts{device};
    Buffer report{device, Buffer::Kind::Mapped};

private:
    friend class ListOutput;

    std::shared_ptr<const NeighborSettings> settings;
    int numRows = 0, mostSources = 0;
    double numPairs = 0;
    bool isReportClear = true;
    Buffer inBothSets{device}, types{device}, thresholds{device}, batchOffsets{device}, frameOffsets{device};
    /** For each array of the result, by name. */
    std::map<std::string, Buffer> scratch;
};

/** The arrays of one query's result while kernels write them. */
class ListOutput {
public:
    ListOutput(ListState& state, const Input& input, const NeighborFields& fields, Results& results);

    /** Those of the whole batch: one for each row, and one more. */
    Memory& getOffsets() { return isStack ? state.batchOffsets.get() : offsets.get(); }
    /** Fails if a list of this many entries cannot be held. An estimate must be clearly too large. */
    void requireRoom(double numEntries, bool isEstimate, const char* remedy);
    /** Makes room for this many entries, in place of any earlier ones. */
    void allocate(int64_t capacity);
    void release() { arrays.clear(); }
    /** ENTRY_PARAMETERS of entries.cc. */
    Arguments describeEntries();
    /** Gives the arrays to the results. The kernels must have been waited for. */
    void deliver(int64_t numEntries);
    /** The result for an Input of no systems. */
    void deliverEmpty();

private:
    Buffer& getScratch(const std::string& name) { return state.scratch.try_emplace(name, state.device).first->second; }

    ListState& state;
    const Input& input;
    const NeighborFields& fields;
    Results& results;
    bool isStack;
    ResultArray offsets;
    std::map<std::string, ResultArray> arrays;
};

} // namespace DensityPlugin
