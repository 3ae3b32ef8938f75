// Packed distances and triplet sums. A task owns a range of the result, and finds its place from the first index.

#include "host/HostPackedKernel.h"
#include "pairs/Tiling.h"
#include "runtime/CpuResources.h"
#include "support/KernelRegistry.h"
#include <type_traits>

namespace DensityPlugin {

namespace {

constexpr int64_t ENTRIES_PER_TASK = 1 << 16;
/** The distances that are computed at a time. */
constexpr int BLOCK = 512;

/** The coordinates of some atoms, padded. */
using Coordinates = std::array<std::vector<double>, 3>;

Coordinates listCoordinates(const std::vector<Vec3>& positions, const std::vector<int>& atoms) {
    Coordinates x;
    for (int k = 0; k < 3; k++) {
        x[k].resize(atoms.size() + PADDING);
        std::transform(atoms.begin(), atoms.end(), x[k].begin(), [&](int atom) { return positions[atom][k]; });
    }
    return x;
}

template <class Number>
void writeDistances(const Loops& loops, const Coordinates& rows, const Coordinates& columns,
                    const PlainLattice& lattice, DistanceCursor at, int64_t count, Number* distances) {
    alignas(64) double squares[BLOCK];
    while (count > 0) {
        const auto size = static_cast<int>(std::min<int64_t>({BLOCK, at.numColumns - at.j, count}));
        const double origin[3] = {rows[0][at.i], rows[1][at.i], rows[2][at.i]};
        const double* const others[3] = {&columns[0][at.j], &columns[1][at.j], &columns[2][at.j]};
        loops.findNearestImages(lattice, origin, others, size, nullptr, squares);
        if constexpr (std::is_same_v<Number, double>) {
            loops.takeRoots(squares, size, distances);
        } else {
            loops.takeRoots(squares, size, squares);
            std::copy_n(squares, size, distances);
        }
        distances += size;
        count -= size;
        at.advance(size);
    }
}

template <class Number>
void writeTripletSums(const Number* values, int n, int64_t start, int64_t count, Number* sums) {
    auto [z, y, x] = indexToTriplet(start, n);
    while (count > 0) {
        const int64_t size = std::min(n - x, count);
        const Number pair = values[z] + values[y];
        sums = std::transform(values + x, values + x + size, sums, [pair](Number value) { return pair + value; });
        count -= size;
        if (++y == n)
            y = ++z;
        x = y;
    }
}

/** Calls write(start, count, destination) for the pieces of a range, with a pointer of the range's type. */
template <class Write>
void writeRange(const Workers& workers, const PackedRange& range, void* result, Write&& write) {
    const auto writePiece = [&](int64_t begin, int64_t end, int) {
        if (range.type == DataType::Float32)
            write(range.start + begin, end - begin, static_cast<float*>(result) + begin);
        else
            write(range.start + begin, end - begin, static_cast<double*>(result) + begin);
    };
    workers.forEachRange(*range.count, ENTRIES_PER_TASK, static_cast<double>(*range.count), writePiece);
}

} // namespace

class CpuPackedKernel : public HostPackedKernel, CpuResources<Loops> {
public:
    CpuPackedKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostPackedKernel(platform, context), CpuResources(context) {}

    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;

private:
    void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, bool isRectangle,
                       const PackedRange& range, void* distances) override;
    void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) override;
};

const KernelRegistration<CpuPackedKernel> registration;

void CpuPackedKernel::fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, bool isRectangle,
                                    const PackedRange& range, void* distances) {
    const Coordinates rows = listCoordinates(positions, points->particles);
    const Coordinates columns = listCoordinates(positions, points->sources);
    const PlainLattice plain = makePlain(lattice);
    writeRange(workers, range, distances, [&](int64_t start, int64_t count, auto* destination) {
        writeDistances(loops, rows, columns, plain, {*points, isRectangle, start}, count, destination);
    });
}

void CpuPackedKernel::quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs,
                                        double resolution, uint16_t* steps) {
    std::vector<Own<std::vector<Vec3>>> scratches(workers.size());
    const double perFrame = 4 * static_cast<double>(pairs.size() + points->particles.size());
    workers.forEach(input.getNumFrames(), perFrame * input.getNumFrames(), [&](int64_t frame, int worker) {
        std::vector<Vec3>& positions = scratches[worker];
        gatherer.gather(input, frame, positions);
        uint16_t* step = steps + frame * pairs.size();
        for (const auto& [i, j] : pairs)
            *step++ = quantizeDistance(positions[j] - positions[i], resolution);
    });
}

void CpuPackedKernel::fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) {
    writeRange(workers, range, sums, [&](int64_t start, int64_t count, auto* destination) {
        using Number = std::remove_pointer_t<decltype(destination)>;
        writeTripletSums(static_cast<const Number*>(values), numValues, start, count, destination);
    });
}

} // namespace DensityPlugin
