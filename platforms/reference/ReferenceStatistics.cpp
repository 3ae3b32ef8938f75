#include "host/HostBatch.h"
#include "openmmdensity/Interrupt.h"
#include "statistics/StatisticsKernels.h"
#include "support/KernelRegistry.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Finds a statistic's pairs by trying every source for every particle. */
template <class Interface>
class ReferenceStatisticsKernel : public Interface {
public:
    ReferenceStatisticsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : Interface(platform), gatherer(context) {}

    void configure(std::shared_ptr<const typename Interface::Settings> newSettings) override {
        settings = std::move(newSettings);
        gatherer.setPoints(settings->gathered);
    }

    void open(const Input& input) override {
        batch.emplace(input, settings->points, gatherer, positions);
        batch->gatherSharedAtoms(0, batch->countSharedAtoms());
    }

protected:
    /** Calls visit(i, j, separation) for each ordered pair of a frame. */
    template <class Visit>
    void forEachPair(int64_t frame, Visit&& visit) {
        batch->open(frame, system);
        const PointSet& points = settings->points;
        for (const int i : system.getParticles()) {
            InterruptScope::check();
            for (const int j : system.getSources()) {
                const Vec3 separation = separate(i, j);
                if (points.getKey(i) != points.getKey(j) && settings->isInRange(separation))
                    visit(i, j, separation);
            }
        }
    }

    /** In the frame that is being visited. */
    Vec3 separate(int from, int to) const {
        return system.getLattice().nearestImage(system.getPositions()[to] - system.getPositions()[from]);
    }

    std::shared_ptr<const typename Interface::Settings> settings;

private:
    std::optional<HostBatch> batch;
    OpenSystem system;
    std::vector<Vec3> positions;
    HostGather gatherer;
};

class ReferenceRdfKernel : public ReferenceStatisticsKernel<CalcRdfKernel> {
public:
    using ReferenceStatisticsKernel::ReferenceStatisticsKernel;

    void countPairs(const Input& input, bool byFrame, std::vector<int64_t>& counts) override {
        for (int64_t frame = 0; frame < input.getNumSystems(); frame++) {
            int64_t* histogram = &counts[byFrame ? frame * settings->getNumBins() : 0];
            forEachPair(frame, [&](int, int, const Vec3& separation) { histogram[settings->findBin(separation)]++; });
        }
    }
};

class ReferenceContactsKernel : public ReferenceStatisticsKernel<CalcContactsKernel> {
public:
    using ReferenceStatisticsKernel::ReferenceStatisticsKernel;

    std::vector<Contact> findContacts(const Input& /*input*/, int64_t firstFrame, int numFrames) override {
        std::map<uint64_t, uint64_t> framesByCode;
        for (int frame = 0; frame < numFrames; frame++)
            forEachPair(firstFrame + frame, [&](int i, int j, const Vec3&) {
                framesByCode[settings->encodeGroupsOf(i, j)] |= uint64_t{1} << frame;
            });
        std::vector<Contact> contacts;
        contacts.reserve(framesByCode.size());
        for (const auto& [code, frames] : framesByCode)
            contacts.push_back({code, frames});
        return contacts;
    }
};

class ReferenceHydrogenBondsKernel : public ReferenceStatisticsKernel<CalcHydrogenBondsKernel> {
public:
    using ReferenceStatisticsKernel::ReferenceStatisticsKernel;

    void findBonds(const Input& input, Results& results) override {
        std::vector<std::vector<Bond>> frames(input.getNumFrames());
        for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
            forEachPair(frame, [&](int heavyAtom, int acceptor, const Vec3& toAcceptor) {
                for (int k = settings->firstDonors[heavyAtom]; k < settings->firstDonors[heavyAtom + 1]; k++) {
                    const int hydrogen = settings->donors[k][1];
                    if (hydrogen != acceptor && settings->isStraight(separate(heavyAtom, hydrogen), toAcceptor))
                        frames[frame].push_back({heavyAtom, hydrogen, acceptor});
                }
            });
            std::sort(frames[frame].begin(), frames[frame].end());
        }
        deliverBonds(frames, results);
    }
};

const KernelRegistration<ReferenceRdfKernel> rdfRegistration;
const KernelRegistration<ReferenceContactsKernel> contactsRegistration;
const KernelRegistration<ReferenceHydrogenBondsKernel> hydrogenBondsRegistration;

} // namespace

} // namespace DensityPlugin
