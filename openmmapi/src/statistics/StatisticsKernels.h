#pragma once

#include "StatisticsSettings.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"

namespace DensityPlugin {

/** To these kernels each system of a ragged batch is a frame. */
template <class OwnSettings>
class StatisticsKernel : public OpenMM::KernelImpl {
public:
    using Settings = OwnSettings;
    using KernelImpl::KernelImpl;

    virtual void configure(std::shared_ptr<const Settings> settings) = 0;
    /** Comes once in each query, before the calls that take this input. */
    virtual void open(const Input& input) = 0;
};

class CalcRdfKernel : public StatisticsKernel<RdfSettings> {
public:
    static std::string Name() { return "CalcDensityRdf"; }
    explicit CalcRdfKernel(const OpenMM::Platform& platform) : StatisticsKernel(Name(), platform) {}

    /** Fills a histogram for each frame, or one for all, which starts as zeros. The cutoff is within half the box. */
    virtual void countPairs(const Input& input, bool byFrame, std::vector<int64_t>& counts) = 0;
};

/** A pair of groups, as ContactSettings encodes it, and a bit for each frame of a block in which they touch. */
struct Contact {
    static constexpr int MOST_FRAMES = 64;

    uint64_t code, frames;
};

class CalcContactsKernel : public StatisticsKernel<ContactSettings> {
public:
    static std::string Name() { return "CalcDensityContacts"; }
    explicit CalcContactsKernel(const OpenMM::Platform& platform) : StatisticsKernel(Name(), platform) {}

    /** The contacts of a block of at most Contact::MOST_FRAMES frames, each once and in any order. */
    virtual std::vector<Contact> findContacts(const Input& input, int64_t firstFrame, int numFrames) = 0;
};

class CalcHydrogenBondsKernel : public StatisticsKernel<HydrogenBondSettings> {
public:
    static std::string Name() { return "CalcDensityHydrogenBonds"; }
    explicit CalcHydrogenBondsKernel(const OpenMM::Platform& platform) : StatisticsKernel(Name(), platform) {}

    /** Gives the arrays that allocateBonds() and allocateFrameOffsets() make. */
    virtual void findBonds(const Input& input, Results& results) = 0;
};

using Bond = std::array<int, 3>;

constexpr const char* BONDS_REMEDY = "pass fewer frames in each call, or use a smaller cutoff";
constexpr const char* CONTACTS_REMEDY = "use a smaller cutoff or larger groups";

Bond* allocateBonds(Results& results, int64_t numBonds);
int64_t* allocateFrameOffsets(Results& results, int64_t numFrames);
/** Gives the results the sorted bonds of each frame. */
void deliverBonds(const std::vector<std::vector<Bond>>& frames, Results& results);

} // namespace DensityPlugin
