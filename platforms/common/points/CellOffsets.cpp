#include "CellOffsets.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** How often a Context has told its listeners of a new order, since this was first asked. */
int64_t countReorderings(OpenMM::ComputeContext& context) {
    struct Counter : OpenMM::ComputeContext::ReorderListener {
        void execute() override { count++; }
        int64_t count = 0;
    };
    for (OpenMM::ComputeContext::ReorderListener* listener : context.getReorderListeners())
        if (const auto* counter = dynamic_cast<Counter*>(listener))
            return counter->count;
    context.addReorderListener(new Counter);
    return 0;
}

/** Written so that it is vectorised. */
bool areEqual(const std::vector<int8_t>& bytes, const int* numbers) {
    int differences = 0;
    for (size_t k = 0; k < bytes.size(); k++)
        differences |= numbers[k] ^ bytes[k];
    return differences == 0;
}

/** Writes the numbers as bytes, and returns whether they all fit. This too is vectorised. */
bool narrow(const int* numbers, size_t count, int8_t* __restrict bytes) {
    unsigned int highBits = 0;
    for (size_t k = 0; k < count; k++) {
        bytes[k] = static_cast<int8_t>(numbers[k]);
        highBits |= static_cast<unsigned int>(numbers[k]) - INT8_MIN;
    }
    return highBits <= UINT8_MAX;
}

} // namespace

void CellOffsets::setAtoms(std::vector<char> flags) {
    isUsed = std::move(flags);
    atoms.clear();
    signsOfCopy.reset();
}

bool CellOffsets::followAtoms() {
    const std::vector<int>& order = device.getContext().getAtomIndex();
    if (!atoms.empty() &&
        (atoms.size() == isUsed.size() || std::equal(atoms.begin(), atoms.end(), order.begin() + firstSlot)))
        return false;
    const auto isInUse = [&](int atom) { return isUsed[atom] != 0; };
    const auto end = order.begin() + static_cast<std::ptrdiff_t>(isUsed.size());
    const auto first = std::find_if(order.begin(), end, isInUse);
    const auto last = std::find_if(std::make_reverse_iterator(end), std::make_reverse_iterator(first), isInUse);
    firstSlot = first - order.begin();
    atoms.assign(first, last.base());
    return true;
}

const OpenMM::mm_int4* CellOffsets::borrowOffsets(bool rangeHasMoved) {
    // Each copy of the positions brings the time along, and counts as a step towards reordering. Without a new copy the
    // positions are old, and a step since may have wrapped the outermost Context's again.
    OpenMM::ComputeContext& context = device.getContext();
    const bool hasNewCopy = context.getStepsSinceReorder() != copyOfBorrowed;
    copyOfBorrowed = context.getStepsSinceReorder();
    if (!rangeHasMoved && !hasNewCopy && context.getTime() != outermost.getTime())
        return borrowed.data();

    const std::vector<int>& outerAtoms = outermost.getAtomIndex();
    const auto holds = [&](int slot, int atom) { return outerAtoms[slot] == atom; };
    if (rangeHasMoved || !std::equal(outerSlots.begin(), outerSlots.end(), atoms.begin(), holds)) {
        std::vector<int> slotOfAtom(isUsed.size());
        for (size_t slot = 0; slot < slotOfAtom.size(); slot++)
            slotOfAtom[outerAtoms[slot]] = static_cast<int>(slot);
        outerSlots.clear();
        for (const int atom : atoms)
            outerSlots.push_back(slotOfAtom[atom]);
    }
    const std::vector<OpenMM::mm_int4>& offsets = outermost.getPosCellOffsets();
    borrowed.resize(atoms.size());
    std::transform(outerSlots.begin(), outerSlots.end(), borrowed.begin(), [&](int slot) { return offsets[slot]; });
    return borrowed.data();
}

CellOffsets::Signs CellOffsets::readSigns() const {
    Box box;
    outermost.getPeriodicBoxVectors(box[0], box[1], box[2]);
    const OpenMM::mm_int4 offset = outermost.getPosCellOffsets()[witness];
    return {countReorderings(outermost), box, {offset.x, offset.y, offset.z}};
}

void CellOffsets::refresh() {
    OpenMM::ComputeContext& context = device.getContext();
    const bool isOutermost = &outermost == &context;
    if (isOutermost && signsOfCopy == readSigns())
        return;
    signsOfCopy.reset();
    const bool hasMoved = followAtoms();
    const OpenMM::mm_int4* offsets =
        isOutermost ? context.getPosCellOffsets().data() + firstSlot : borrowOffsets(hasMoved);
    const int* current = reinterpret_cast<const int*>(offsets);
    if (hasMoved || numberSize != 1 || !areEqual(uploaded, current)) {
        uploaded.resize(4 * atoms.size());
        numberSize = narrow(current, uploaded.size(), uploaded.data()) ? 1 : sizeof(int);
        const void* data = numberSize == 1 ? static_cast<const void*>(uploaded.data()) : current;
        device.upload(buffer.fit<OpenMM::mm_int4>(context.getNumAtoms()).get(), 4 * firstSlot * numberSize, data,
                      uploaded.size() * numberSize);
        const OpenMM::mm_int4* end = offsets + atoms.size();
        const auto* wrapped = std::find_if(offsets, end, [](OpenMM::mm_int4 o) { return (o.x | o.y | o.z) != 0; });
        witness = wrapped == end ? witness : firstSlot + (wrapped - offsets);
    }
    signsOfCopy = readSigns();
}

Arguments CellOffsets::describeContext(bool withOffsets) {
    OpenMM::ComputeContext& context = device.getContext();
    Box box;
    context.getPeriodicBoxVectors(box[0], box[1], box[2]);
    return Arguments(context.getPosq(),
                     context.getUseMixedPrecision() ? context.getPosqCorrection() : context.getPosq(),
                     context.getAtomIndexArray(), buffer, withOffsets ? numberSize : 0, toPosition(box[0]),
                     toPosition(box[1]), toPosition(box[2]));
}

} // namespace DensityPlugin
