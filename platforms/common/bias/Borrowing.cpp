// How one bias uses the positions and the cells of another. For as long as its kernels are being queued, it holds the
// other's buffers in place of its own. Those kernels only read them.

#include "pairs/PairSearch.h"
#include <algorithm>
#include <utility>

namespace DensityPlugin {

void Gather::withRunOf(Gather& other, const Input& source, const std::function<void()>& enqueue) {
    runNumber++;
    numSystems = 1;
    numPositions = other.numPositions;
    numBatchPositions = cutIntoParts(source, 0);
    boxes.update(source, 0, 1);
    const auto swap = [&](void* /*nothing*/) {
        positions.swap(other.positions);
        partBounds.swap(other.partBounds);
        isHeld = !isHeld;
    };
    swap(nullptr);
    const std::shared_ptr<void> restore(nullptr, swap);
    enqueue();
}

void PairSearch::swapCells(PairSearch& other) {
    for (const auto buffer :
         {&PairSearch::layouts, &PairSearch::metrics, &PairSearch::cellStarts, &PairSearch::sorted, &PairSearch::order})
        (this->*buffer).swap(other.*buffer);
}

PairSearch* PairSearch::withCellsOf(const std::vector<PairSearch*>& others, const std::function<void()>& enqueue) {
    lenders = others;
    const std::shared_ptr<void> restore(nullptr, [this](void*) {
        lenders.clear();
        if (lender != nullptr)
            swapCells(*std::exchange(lender, nullptr));
    });
    enqueue();
    return lender;
}

bool PairSearch::borrowCells(const CellKind& kind) {
    const auto found =
        std::find_if(lenders.begin(), lenders.end(), [&](auto* other) { return other->ownCells == kind; });
    if (found == lenders.end())
        return false;
    lender = *found;
    swapCells(*lender);
    place(getNumPoints());
    return true;
}

} // namespace DensityPlugin
