#include "ImageTable.h"

namespace DensityPlugin {

namespace {

using FourInts = int32_t __attribute__((vector_size(sizeof(Image))));

FourInts loadImage(const Image& image) {
    FourInts parts;
    std::memcpy(&parts, &image, sizeof(parts));
    return parts;
}

/** Writes the indices, and so many components of the shifts. Returns whether any shift is not zero. */
template <int COMPONENTS>
bool writeIntegers(const Image* images, int origin, const int* labels, int length, int32_t* indices, int32_t* shifts) {
    const FourInts own = loadImage(images[origin]);
    FourInts any{};
    for (int64_t k = 0; k < length; k++) {
        const FourInts parts = loadImage(images[labels[k]]) - own;
        any |= parts;
        indices[k] = images[labels[k]].atom;
        for (int axis = 0; axis < COMPONENTS; axis++)
            shifts[k * COMPONENTS + axis] = parts[axis];
    }
    return (any[0] | any[1] | any[2]) != 0;
}

template <class Real>
void writeReals(const ImageTable table, const Lattice& lattice, bool isShifted, int origin, const int* labels,
                int length, const HostEntries entries, int64_t entry) {
    const Vec3 own = table.positions[origin];
    if (isShifted)
        for (int k = 0; k < length; k++)
            entries.writeReals<Real>(entry + k, table.getVector(lattice, origin, labels[k]));
    else
        for (int k = 0; k < length; k++)
            entries.writeReals<Real>(entry + k, table.positions[labels[k]] - own);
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

void ImageTable::prefetch(int size, const HostEntries& entries) const {
    if (images != nullptr)
        prefetchBytes(images, size * int64_t{sizeof(Image)});
    if (entries.distances != nullptr || entries.vectors != nullptr)
        prefetchBytes(positions, size * int64_t{sizeof(Vec3)});
}

void ImageTable::writeRow(const Lattice& lattice, int origin, const int* labels, int length, const HostEntries& entries,
                          int64_t entry) const {
    const int components = entries.shifts == nullptr ? 0 : entries.dimensions;
    const auto write = components == 3 ? writeIntegers<3> : components == 2 ? writeIntegers<2> : writeIntegers<0>;
    const bool isShifted =
        write(images, origin, labels, length, entries.indices + entry, entries.shifts + entry * components);
    if (entries.distances != nullptr || entries.vectors != nullptr)
        (entries.type == DataType::Float32 ? writeReals<float> : writeReals<double>)(*this, lattice, isShifted, origin,
                                                                                     labels, length, entries, entry);
}

} // namespace DensityPlugin
