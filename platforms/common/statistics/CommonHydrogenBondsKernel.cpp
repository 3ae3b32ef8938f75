#include "DeviceStatistics.h"
#include "runtime/Scan.h"
#include "support/Memory.h"

namespace DensityPlugin {

namespace {

/** The bonds of all frames stay on the device until the end, and then reach the caller's array in one transfer. */
class CommonHydrogenBondsKernel : public DeviceStatistics<CalcHydrogenBondsKernel> {
public:
    using DeviceStatistics::DeviceStatistics;

    void findBonds(const Input& input, Results& results) override {
        const DeviceScope scope(*device);
        const int64_t numFrames = input.getNumFrames();
        frameOffsets.fit<int64_t>(numFrames);
        int64_t numBonds = 0;
        const auto findCleared = [&](const Batch& batch) {
            return Cleared{&counts.fit<int64_t>(countRows(batch)), countRows(batch) * int64_t{sizeof(int64_t)}};
        };
        const auto countBonds = [&](const Batch& batch) {
            starts.fit<int64_t>(countRows(batch) + 1);
            launchSearch(false, 0);
            scan.run(counts.get(), countRows(batch), starts.get());
        };
        search(input, 0, numFrames, findCleared, countBonds, [&](const Batch& batch) {
            const int64_t found = scan.getTotal();
            const double growth = static_cast<double>(numFrames) / static_cast<double>(batch.first + batch.size);
            makeRoom(numBonds, numBonds + found, growth);
            launchSearch(true, numBonds);
            device->launch({"hydrogenBonds.cc", "finishBonds", ""}, countRows(batch), BLOCK, donors, getNumDonors(),
                           countRows(batch), starts, *bonds, numBonds, frameOffsets, batch.first);
            numBonds += found;
        });
        int64_t* offsets = allocateFrameOffsets(results, numFrames);
        device->download(frameOffsets.get(), 0, offsets, numFrames * sizeof(int64_t));
        offsets[numFrames] = numBonds;
        device->download(*bonds, 0, allocateBonds(results, numBonds), numBonds * sizeof(Bond));
        if (static_cast<double>(bonds->getBytes()) > ALWAYS_AVAILABLE)
            bonds = device->allocate(sizeof(Bond));
    }

private:
    void uploadSettings() override {
        donors.assign(settings->donors);
        firstDonors.assign(settings->firstDonors);
        bonds = device->allocate(sizeof(Bond));
    }

    int getNumDonors() const { return static_cast<int>(settings->donors.size()); }
    int countRows(const Batch& batch) const { return batch.size * getNumDonors(); }

    void launchSearch(bool isWriting, int64_t firstBond) {
        const int numRows = points.getNumRows();
        points.launchSubwarps({"hydrogenBonds.cc", "searchBonds", points.getDefines()}, numRows,
                              points.chooseSubwarpBits(numRows),
                              Arguments(settings->threshold, settings->cosine, donors, firstDonors, getNumDonors(),
                                        counts, isWriting, starts, *bonds, firstBond));
    }

    /** Keeps the first bonds. If it must grow, it expects all frames to have `growth` times as many as are needed. */
    void makeRoom(int64_t numKept, int64_t numNeeded, double growth) {
        constexpr double HEADROOM = 1.125;
        if (numNeeded * sizeof(Bond) <= bonds->getBytes())
            return;
        const double bytes = static_cast<double>(numNeeded * sizeof(Bond)) * growth * HEADROOM;
        requireDeviceMemory(*device, bytes, "the array of bonds", BONDS_REMEDY);
        const std::shared_ptr<Memory> larger = device->allocate(static_cast<size_t>(bytes));
        if (numKept > 0) {
            device->copy(*bonds, *larger, numKept * sizeof(Bond));
            device->finish();
        }
        bonds = larger;
    }

    Buffer donors{*device}, firstDonors{*device}, counts{*device}, starts{*device}, frameOffsets{*device};
    std::shared_ptr<Memory> bonds;
    Scan scan{*device};
};

const KernelRegistration<CommonHydrogenBondsKernel> hydrogenBondsRegistration;

} // namespace

} // namespace DensityPlugin
