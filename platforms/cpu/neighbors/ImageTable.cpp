#include "ImageTable.h"

namespace DensityPlugin {

namespace {

template <int DIMENSIONS>
void writeShifts(const Image* images, int origin, const int* labels, int length, int32_t* shifts) {
    const std::array<int, 3> own = images[origin].shift;
    for (int k = 0; k < length; k++) {
        const std::array<int, 3> other = images[labels[k]].shift;
        for (int axis = 0; axis < DIMENSIONS; axis++)
            *shifts++ = other[axis] - own[axis];
    }
}

template <class Real>
void writeReals(const ImageTable table, const Lattice& lattice, int origin, const int* labels, int length,
                const HostEntries entries, int64_t entry) {
    for (int k = 0; k < length; k++)
        entries.writeReals<Real>(entry + k, table.getVector(lattice, origin, labels[k]));
}

} // namespace

void ImageTable::gatherPositions(const std::vector<Vec3>& byAtom, int count) const {
    for (int label = 0; label < count; label++)
        new (positions + label) Vec3(byAtom[images[label].atom]);
}

void ImageTable::findSquares(const Lattice& lattice, int origin, const int* labels, int length,
                             double* __restrict squares) const {
    for (int k = 0; k < length; k++) {
        const Vec3 vector = getVector(lattice, origin, labels[k]);
        squares[k] = vector.dot(vector);
    }
}

// Testing and packing are separate loops, so that no load waits for the address of a store.
int ImageTable::applyCutoffs(const NeighborSettings& settings, int origin, int* labels, int length,
                             double* squares) const {
    constexpr int BLOCK = 64;
    const int i = images[origin].atom;
    int count = 0;
    for (int first = 0; first < length; first += BLOCK) {
        uint64_t kept = 0;
        for (int k = std::min(first + BLOCK, length) - 1; k >= first; k--)
            kept += kept + (squares[k] < settings.getThreshold(i, images[labels[k]].atom) ? 1 : 0);
        for (; kept != 0; kept &= kept - 1, count++) {
            labels[count] = labels[first + __builtin_ctzll(kept)];
            squares[count] = squares[first + __builtin_ctzll(kept)];
        }
    }
    return count;
}

void ImageTable::writeRow(const Lattice& lattice, int origin, const int* labels, int length, const HostEntries& entries,
                          int64_t entry) const {
    std::transform(labels, labels + length, entries.indices + entry,
                   [from = images](int label) { return from[label].atom; });
    if (entries.shifts != nullptr)
        (entries.dimensions == 3 ? writeShifts<3> : writeShifts<2>)(images, origin, labels, length,
                                                                    entries.shifts + entry * entries.dimensions);
    if (entries.distances != nullptr || entries.vectors != nullptr)
        (entries.type == DataType::Float32 ? writeReals<float> : writeReals<double>)(*this, lattice, origin, labels,
                                                                                     length, entries, entry);
}

} // namespace DensityPlugin
