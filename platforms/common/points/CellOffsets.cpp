#include "CellOffsets.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Written so that it is vectorised: this loop is most of the host's work in a query. */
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
    changedByOthers = true;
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

bool CellOffsets::refresh() {
    OpenMM::ComputeContext& context = device.getContext();
    const bool isExpected = wasReorderedSince();
    stepOfRefresh = context.getStepCount();
    const bool hasMoved = followAtoms();
    const int* current = reinterpret_cast<const int*>(
        &outermost == &context ? context.getPosCellOffsets().data() + firstSlot : borrowOffsets(hasMoved));
    const bool hasChanged = hasMoved || isExpected || numberSize != 1 || !areEqual(uploaded, current);
    changedByOthers = hasChanged && !isExpected;
    if (hasChanged) {
        uploaded.resize(4 * atoms.size());
        numberSize = narrow(current, uploaded.size(), uploaded.data()) ? 1 : sizeof(int);
        const void* data = numberSize == 1 ? static_cast<const void*>(uploaded.data()) : current;
        device.upload(buffer.fit<OpenMM::mm_int4>(context.getNumAtoms()).get(), 4 * firstSlot * numberSize, data,
                      uploaded.size() * numberSize);
    }
    return hasChanged;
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

bool CellOffsets::wasReorderedSince() const {
    OpenMM::ComputeContext& context = device.getContext();
    return context.getStepCount() - stepOfRefresh > context.getStepsSinceReorder();
}

} // namespace DensityPlugin
