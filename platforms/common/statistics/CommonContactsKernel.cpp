#include "DeviceStatistics.h"
#include "support/Memory.h"

namespace DensityPlugin {

namespace {

constexpr int FEWEST_SLOT_BITS = 12, MOST_SLOT_BITS = 31;
/** The table starts with this many slots for each group. */
constexpr int64_t SLOTS_PER_GROUP = 32;

/** The slot after the table's last, as contacts.cc uses it. */
struct TableState {
    uint64_t unused;
    uint32_t isFull, numListed;
};
static_assert(sizeof(TableState) == sizeof(Contact));

class CommonContactsKernel : public DeviceStatistics<CalcContactsKernel> {
public:
    using DeviceStatistics::DeviceStatistics;

    void open(const Input& input) override {
        DeviceStatistics::open(input);
        const int64_t numBlocks = input.isRagged() ? divideUp(input.getNumSystems(), Contact::MOST_FRAMES) : 1;
        makeRoom(SLOTS_PER_GROUP * numGroups / std::max<int64_t>(numBlocks, 1));
    }

    // A block that overflows the table is searched again with a larger one, which then stays.
    std::vector<Contact> findContacts(const Input& input, int64_t firstFrame, int numFrames) override {
        const DeviceScope scope(*device);
        TableState state = fillTable(input, firstFrame, numFrames);
        while (state.isFull != 0) {
            if (slotBits == MOST_SLOT_BITS)
                fail("there are more than ", state.numListed, " contacts, which is the limit; ", CONTACTS_REMEDY);
            makeRoom(4 * getNumSlots());
            state = fillTable(input, firstFrame, numFrames);
        }
        requireHostMemory(4.0 * state.numListed * sizeof(Contact), "the contacts", CONTACTS_REMEDY);
        std::vector<Contact> contacts(state.numListed);
        device->download(list.get(), 0, contacts.data(), contacts.size() * sizeof(Contact));
        makeRoom(int64_t{2} * state.numListed);
        return contacts;
    }

private:
    void uploadSettings() override {
        const std::vector<int>& groups = settings->points.groups;
        const std::vector<int>& particles = settings->points.particles;
        // This counts a group again wherever it resumes, which does no harm to a guess.
        numGroups = 1;
        for (size_t k = 1; k < particles.size(); k++)
            numGroups += groups[particles[k]] != groups[particles[k - 1]] ? 1 : 0;
        slotBits = FEWEST_SLOT_BITS;
    }

    int64_t getNumSlots() const { return int64_t{1} << slotBits; }

    void makeRoom(int64_t numSlots) {
        while (getNumSlots() < numSlots && slotBits < MOST_SLOT_BITS)
            slotBits++;
    }

    TableState fillTable(const Input& input, int64_t firstFrame, int numFrames) {
        const int64_t bytes = getNumSlots() * int64_t{sizeof(Contact)};
        if (static_cast<size_t>(bytes) > table.getBytes())
            requireDeviceMemory(*device, 2.0 * static_cast<double>(bytes), "the table of contacts", CONTACTS_REMEDY);
        const Cleared cleared = {&table.fit<Contact>(getNumSlots() + 1), bytes + int64_t{sizeof(TableState)}};
        list.fit<Contact>(getNumSlots());
        const auto findCleared = [&](const Batch& batch) { return batch.first == firstFrame ? cleared : Cleared{}; };
        search(input, firstFrame, firstFrame + numFrames, findCleared, [&](const Batch& batch) {
            const int numRows = points.getNumRows();
            points.launchSubwarps(
                {"contacts.cc", "findContacts", points.getDefines()}, numRows, points.chooseSubwarpBits(numRows),
                Arguments(settings->threshold, static_cast<int>(batch.first - firstFrame), table, slotBits));
            if (batch.first + batch.size == firstFrame + numFrames)
                device->launch({"contacts.cc", "listContacts", ""}, getNumSlots(), BLOCK, table, slotBits, list);
        });
        TableState state{};
        device->download(table.get(), bytes, &state, sizeof(state));
        return state;
    }

    int64_t numGroups = 0;
    int slotBits = FEWEST_SLOT_BITS;
    Buffer table{*device}, list{*device};
};

const KernelRegistration<CommonContactsKernel> contactsRegistration;

} // namespace

} // namespace DensityPlugin
