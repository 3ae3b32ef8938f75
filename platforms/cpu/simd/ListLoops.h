#pragma once

// One row of a neighbor list, in float. It keeps the order of the columns.

#include "ColumnLoops.h"

namespace DensityPlugin {
namespace {

/** Calls visit(first, r2, isAllowed) for each vector of columns. */
template <class Visit>
void scanRow(const Columns columns, const int* ranks, const ListRow row, Visit visit) {
    const Vectors position = broadcast(row.x);
    for (int first = 0; first < columns.count; first += LANES) {
        const Vectors delta = subtractRow(columns, first, position);
        Ints isAllowed = isPaired(columns, first, row.key);
        if (ranks != nullptr)
            isAllowed &= load<Ints>(ranks + first) >= row.lowestRank;
        visit(first, delta.dot(delta), isAllowed);
    }
}

inline int countNeighbors(const Columns& columns, const int* ranks, const ListRow& row, float inner, float outer) {
    Ints certain{}, possible{};
    scanRow(columns, ranks, row, [&](int, Floats r2, Ints isAllowed) {
        certain -= isAllowed & (r2 < inner);
        possible -= isAllowed & (r2 < outer);
    });
    const int count = sumLanes(certain);
    return count == sumLanes(possible) ? count : -1;
}

inline void listNeighbors(const Columns& columns, const int* ranks, const ListRow& row, float inner, const int* labels,
                          int* found) {
    scanRow(columns, ranks, row, [&](int first, Floats r2, Ints isAllowed) {
        const Packer packer(isAllowed & (r2 < inner));
        packer.write(found, load<Ints>(labels + first));
        found += packer.size();
    });
}

} // namespace
} // namespace DensityPlugin
