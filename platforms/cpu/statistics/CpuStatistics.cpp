// Each thread reduces its own rows. The results are whole numbers and sets, so they do not depend on who had which.

#include "RowFinder.h"
#include "statistics/StatisticsKernels.h"
#include "support/KernelRegistry.h"
#include "support/Memory.h"
#include <mutex>
#include <numeric>
#include <unordered_map>

namespace DensityPlugin {

namespace {

/** Leaves one candidate for each atom, and no squares. */
void dropRepeatedAtoms(Candidates& candidates) {
    int* atoms = candidates.atoms;
    if (candidates.count > 1) {
        std::sort(atoms, atoms + candidates.count);
        candidates.count = static_cast<int>(std::unique(atoms, atoms + candidates.count) - atoms);
    }
}

/** Watches one thread's part of a result whose size is not known in advance. */
class GrowthCheck {
public:
    /** Each time that the part has grown by half, this fails unless every thread's could be copied twice. */
    void add(size_t newBytes, int numThreads, const char* what, const char* remedy) {
        bytes += static_cast<double>(newBytes) * numThreads;
        if (bytes > nextCheck) {
            requireHostMemory(2 * bytes, what, remedy);
            nextCheck = 1.5 * bytes;
        }
    }

private:
    double bytes = 0, nextCheck = ALWAYS_AVAILABLE;
};

template <class Interface, bool IS_SYMMETRIC>
class CpuStatisticsKernel : public Interface {
public:
    CpuStatisticsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : Interface(platform), finder(context) {}

    void configure(std::shared_ptr<const typename Interface::Settings> newSettings) override {
        settings = std::move(newSettings);
        isHalf = IS_SYMMETRIC && settings->points.hasOneSet();
        finder.configure(*settings, isHalf);
    }

    void open(const Input& input) override { finder.open(input); }

protected:
    std::shared_ptr<const typename Interface::Settings> settings;
    /** Whether a pair is found in only one of its two orders. */
    bool isHalf = false;
    RowFinder finder;
};

class CpuRdfKernel : public CpuStatisticsKernel<CalcRdfKernel, true> {
public:
    using CpuStatisticsKernel::CpuStatisticsKernel;

    void countPairs(const Input& input, bool byFrame, std::vector<int64_t>& counts) override {
        struct Histogram {
            int64_t frame = 0;
            std::vector<int64_t> counts;
        };
        const int numBins = settings->getNumBins();
        std::vector<Own<Histogram>> histograms(finder.workers.size());
        std::mutex mutex;
        const auto flush = [&](const Histogram& histogram) {
            const std::lock_guard<std::mutex> lock(mutex);
            for (int bin = 0; bin < numBins && !histogram.counts.empty(); bin++)
                counts[histogram.frame * numBins + bin] += histogram.counts[bin] * (isHalf ? 2 : 1);
        };
        finder.forEachRow(0, input.getNumSystems(), [&](FoundRow& row) {
            Histogram& own = histograms[row.worker];
            if (const int64_t frame = byFrame ? row.frame : 0; own.frame != frame || own.counts.empty()) {
                flush(own);
                own.counts.assign(numBins + PADDING, 0);
                own.frame = frame;
            }
            countRow(row, own.counts.data());
        });
        std::for_each(histograms.begin(), histograms.end(), flush);
    }

private:
    // At half the box a source may be a candidate twice. Three times the error leaves both images in doubt, and covers
    // the rounding in finding a bin.
    void countRow(FoundRow& row, int64_t* histogram) const {
        const double perLength = settings->getNumBins() / row.cutoff;
        const FloatBins bins = {settings->getNumBins(), static_cast<float>(perLength),
                                static_cast<float>(3 * row.error * perLength)};
        finder.loops.binCandidates(row.candidates, bins, histogram);
        dropRepeatedAtoms(row.candidates);
        for (int k = 0; k < row.candidates.count; k++)
            histogram[settings->findBin(row.separate(row.candidates.atoms[k]))]++;
    }
};

class CpuContactsKernel : public CpuStatisticsKernel<CalcContactsKernel, true> {
public:
    using CpuStatisticsKernel::CpuStatisticsKernel;

    std::vector<Contact> findContacts(const Input& /*input*/, int64_t firstFrame, int numFrames) override {
        std::vector<Own<FramesByCode>> found(finder.workers.size());
        finder.forEachRow(firstFrame, numFrames, [&](FoundRow& row) {
            noteContacts(row, uint64_t{1} << (row.frame - firstFrame), found[row.worker]);
        });
        for (size_t worker = 1; worker < found.size(); worker++)
            for (const auto& [code, frames] : found[worker])
                found[0][code] |= frames;
        std::vector<Contact> contacts;
        contacts.reserve(found[0].size());
        for (const auto& [code, frames] : found[0])
            contacts.push_back({code, frames});
        return contacts;
    }

private:
    struct FramesByCode : std::unordered_map<uint64_t, uint64_t> {
        GrowthCheck growth;
    };
    /** What an entry of that map takes. */
    static constexpr size_t ENTRY_BYTES = 48;

    void noteContacts(const FoundRow& row, uint64_t frameBit, FramesByCode& found) const {
        const double sure = std::max(row.cutoff - row.error, 0.0);
        const size_t oldSize = found.size();
        uint64_t lastCode = 0;
        for (int k = 0; k < row.candidates.count; k++) {
            const int atom = row.candidates.atoms[k];
            const uint64_t code = settings->encodeGroupsOf(row.atom, atom);
            if (code != lastCode &&
                (row.candidates.squares[k] < sure * sure || settings->isInRange(row.separate(atom)))) {
                found[code] |= frameBit;
                lastCode = code;
            }
        }
        found.growth.add((found.size() - oldSize) * ENTRY_BYTES, finder.workers.size(), "the table of contacts",
                         CONTACTS_REMEDY);
    }
};

class CpuHydrogenBondsKernel : public CpuStatisticsKernel<CalcHydrogenBondsKernel, false> {
public:
    using CpuStatisticsKernel::CpuStatisticsKernel;

    void findBonds(const Input& input, Results& results) override {
        std::vector<Own<Finds>> finds(finder.workers.size());
        finder.forEachRow(0, input.getNumFrames(), [&](FoundRow& row) { noteBonds(row, finds[row.worker]); });
        std::vector<std::vector<Bond>> frames(input.getNumFrames());
        const auto work = static_cast<double>(frames.size() * settings->donors.size());
        finder.workers.forEach(input.getNumFrames(), SORTING_TIME * work,
                               [&](int64_t frame, int) { frames[frame] = sortBonds(finds, frame); });
        deliverBonds(frames, results);
    }

private:
    /** In nanoseconds for each donor. */
    static constexpr double SORTING_TIME = 10;

    struct Find {
        /** A place in the settings' donors. */
        int donor;
        int acceptor;
    };

    /** One thread's bonds by frame. Those of a donor are together, and ascend. */
    struct Finds {
        std::unordered_map<int64_t, std::vector<Find>> frames;
        std::vector<Vec3> toAcceptors;
        GrowthCheck growth;
    };

    void noteBonds(FoundRow& row, Finds& own) const {
        dropRepeatedAtoms(row.candidates);
        own.toAcceptors.resize(row.candidates.count);
        int count = 0;
        for (int k = 0; k < row.candidates.count; k++) {
            row.candidates.atoms[count] = row.candidates.atoms[k];
            own.toAcceptors[count] = row.separate(row.candidates.atoms[k]);
            count += settings->isInRange(own.toAcceptors[count]) ? 1 : 0;
        }
        std::vector<Find>& found = own.frames[row.frame];
        const int firstDonor = settings->firstDonors[row.atom];
        const int endDonor = settings->firstDonors[row.atom + 1];
        const size_t oldSize = found.size();
        size_t size = oldSize;
        found.resize(size + static_cast<size_t>(endDonor - firstDonor) * count);
        // Whether a pair is a bond cannot be predicted, so each is written and only some are kept.
        for (int donor = firstDonor; donor < endDonor; donor++) {
            const int hydrogen = settings->donors[donor][1];
            const Vec3 toHydrogen = row.separate(hydrogen);
            for (int k = 0; k < count; k++) {
                found[size] = {donor, row.candidates.atoms[k]};
                size +=
                    row.candidates.atoms[k] != hydrogen && settings->isStraight(toHydrogen, own.toAcceptors[k]) ? 1 : 0;
            }
        }
        found.resize(size);
        own.growth.add((size - oldSize) * sizeof(Bond), finder.workers.size(), "the array of bonds", BONDS_REMEDY);
    }

    /** Joins the threads' bonds of one frame, by a counting sort of their donors. */
    std::vector<Bond> sortBonds(const std::vector<Own<Finds>>& finds, int64_t frame) const {
        const auto forEachFind = [&](auto&& visit) {
            for (const Finds& own : finds)
                if (const auto found = own.frames.find(frame); found != own.frames.end())
                    std::for_each(found->second.begin(), found->second.end(), visit);
        };
        std::vector<int64_t> places(settings->donors.size() + 1);
        forEachFind([&](const Find& find) { places[find.donor + 1]++; });
        std::partial_sum(places.begin(), places.end(), places.begin());
        std::vector<Bond> bonds(places.back());
        forEachFind([&](const Find& find) {
            const auto& [heavyAtom, hydrogen] = settings->donors[find.donor];
            bonds[places[find.donor]++] = {heavyAtom, hydrogen, find.acceptor};
        });
        return bonds;
    }
};

const KernelRegistration<CpuRdfKernel> rdfRegistration;
const KernelRegistration<CpuContactsKernel> contactsRegistration;
const KernelRegistration<CpuHydrogenBondsKernel> hydrogenBondsRegistration;

} // namespace

} // namespace DensityPlugin
