#include "host/HostListKernel.h"
#include "neighbors/NearestRow.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** The rows of one system, by trying every image of every source. */
class RowsWithinCutoff {
public:
    RowsWithinCutoff(const HostList& list, int64_t number, const HostSystem& system)
        : system(system), judge(list.makeJudge(number)) {}

    double getLongestRow() const { return static_cast<double>(system.getSources().size() * judge.getNumImages()); }
    /** The sources are not narrowed down to those nearby, so it takes more tries. */
    double estimateRow(int i, int64_t numTries) const {
        numTries = std::max(numTries, static_cast<int64_t>(system.getSources().size()));
        return judge.estimateRow(i, system.getSources(), system.getPositions(), numTries);
    }

    template <class Visit>
    void forEachEntry(int i, Visit&& visit) {
        const std::vector<Vec3>& positions = system.getPositions();
        for (const int j : system.getSources())
            judge.forEachImage(i, j, positions[i], positions[j],
                               [&](const Vec3& shift, const Vec3& vector) { visit(j, shift, vector); });
    }

private:
    const HostSystem& system;
    PairJudge judge;
};

/** The rows of one system, by offering every source. */
class RowsOfNearest {
public:
    RowsOfNearest(const HostList& list, int64_t /*number*/, const HostSystem& system)
        : system(system), row(list.settings, system.getLattice()), longestRow(list.settings.k) {}

    double getLongestRow() const { return longestRow; }
    double estimateRow(int i, int64_t /*numTries*/) {
        double length = 0;
        forEachEntry(i, [&](int, const Vec3&, const Vec3&) { length++; });
        return length;
    }

    template <class Visit>
    void forEachEntry(int i, Visit&& visit) {
        row.start(i, system.getPositions()[i]);
        for (const int j : system.getSources())
            row.offer(j, system.getPositions()[j]);
        for (const NearestRow::Entry& entry : row.finish())
            visit(entry.atom, entry.shift, entry.vector);
    }

private:
    const HostSystem& system;
    NearestRow row;
    int longestRow;
};

template <class Interface, class Rows>
class ReferenceListKernel : public HostListKernel<Interface> {
public:
    using HostListKernel<Interface>::HostListKernel;

private:
    void fill(HostList& list) override {
        list.gatherSharedAtoms(0, list.countSharedAtoms());
        HostSystem system;
        for (int64_t number = 0; number < list.getNumSystems(); number++) {
            list.open(number, system);
            count(list, number, system);
        }
        const HostEntries entries = list.allocateEntries([](int64_t count, const auto& task) {
            for (int64_t index = 0; index < count; index++)
                task(index);
        });
        for (int64_t number = 0; number < list.getNumSystems(); number++) {
            list.open(number, system);
            Rows rows(list, number, system);
            for (int member = 0; member < list.countRows(number); member++) {
                InterruptScope::check();
                int64_t entry = list.getFirstEntry(number) + *system.getOffset(member);
                rows.forEachEntry(system.getParticles()[member], [&](int j, const Vec3& shift, const Vec3& vector) {
                    entries.write(entry++, j, shift, vector);
                });
            }
        }
    }

    static void count(HostList& list, int64_t number, const HostSystem& system) {
        Rows rows(list, number, system);
        const std::vector<int>& particles = system.getParticles();
        const int64_t numRows = list.countRows(number);
        list.refuseHopeless(
            numRows, static_cast<double>(numRows) * rows.getLongestRow(),
            [&](int64_t member, int64_t numTries) { return rows.estimateRow(particles[member], numTries); });
        for (int member = 0; member < numRows; member++) {
            InterruptScope::check();
            int64_t length = 0;
            rows.forEachEntry(particles[member], [&](int, const Vec3&, const Vec3&) { length++; });
            system.setLength(member, length);
            list.addEntries(length);
        }
    }
};

const KernelRegistration<ReferenceListKernel<CalcNeighborsKernel, RowsWithinCutoff>> neighborsRegistration;
const KernelRegistration<ReferenceListKernel<CalcNearestKernel, RowsOfNearest>> nearestRegistration;

} // namespace

} // namespace DensityPlugin
