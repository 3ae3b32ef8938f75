// The pairs of entries within each row of a list, and their angles.
//
// Between unit vectors u and v the angle is pi/2 - asin(u.v), or twice the asin of half their chord. The first serves
// from 60 to 120 degrees. Elsewhere the chord to v or to -v does, which stays accurate near 0 and pi. Either way the
// sine is at most 1/2, and one polynomial gives several angles at a time.

#include "openmmdensity/Interrupt.h"
#include "openmmdensity/NeighborList.h"
#include "openmmdensity/PackedIndex.h"
#include "support/FrameThreads.h"
#include "support/Memory.h"
#include "support/WideLoops.h"
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace DensityPlugin {

namespace {

constexpr int64_t TRIPLETS_PER_TASK = 1 << 16;
/** Angles are found so many at a time. Their loops run in whole steps, which is quicker for short ones. */
constexpr int BLOCK = 512, STEP = 4;
using Doubles = double __attribute__((vector_size(STEP * sizeof(double))));

/** (asin(s) / s - 1) / s^2 in powers of s^2, for |s| <= 1/2: its Taylor series, economised to within 3e-16. */
constexpr std::array<double, 12> ARCSINE = {0.16666666666666646,  0.07500000000021978,   0.04464285710146497,
                                            0.030381947490254527, 0.022372043664706378,  0.017355334434132383,
                                            0.013928781847841392, 0.011882032645784926,  0.007771439764541451,
                                            0.01612976440915681,  -0.010908304349000376, 0.028285381520428254};

/** One thread's angles, a row at a time. */
class RowAngles {
public:
    void compute(const double* vectors, int dimensions, int64_t length, double* angles) {
        normalize(vectors, dimensions, length);
        next = angles;
        for (int64_t a = 0; a + 1 < length; a++)
            for (int64_t first = a + 1; first < length; first += BLOCK)
                addPairs(a, first, static_cast<int>(std::min<int64_t>(BLOCK, length - first)));
        flush();
        for (const int64_t a : zeros)
            for (int64_t b = 0; b < length; b++)
                if (b != a)
                    angles[pairToIndex(std::min(a, b), std::max(a, b), length)] = 0;
    }

private:
    void normalize(const double* vectors, int dimensions, int64_t length) {
        zeros.clear();
        for (std::vector<double>& components : units)
            components.resize(std::max<size_t>(components.size(), length + STEP));
        for (int64_t entry = 0; entry < length; entry++, vectors += dimensions) {
            const std::array<double, 3> v = {vectors[0], vectors[1], dimensions == 3 ? vectors[2] : 0};
            const double square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
            const double norm = std::isnormal(square) ? std::sqrt(square) : std::hypot(v[0], v[1], v[2]);
            if (norm == 0)
                zeros.push_back(entry);
            for (int k = 0; k < 3; k++)
                units[k][entry] = norm == 0 ? 0 : v[k] / norm;
        }
    }

    void addPairs(int64_t a, int64_t first, int count) {
        const double ux = units[0][a], uy = units[1][a], uz = units[2][a];
        const double *x = &units[0][first], *y = &units[1][first], *z = &units[2][first];
        for (int k = 0; k < count; k += STEP) {
            Doubles vx, vy, vz;
            std::memcpy(&vx, x + k, sizeof(vx));
            std::memcpy(&vy, y + k, sizeof(vy));
            std::memcpy(&vz, z + k, sizeof(vz));
            const Doubles cosine = ux * vx + uy * vy + uz * vz;
            const Doubles sign = cosine < 0 ? Doubles{} - 1 : Doubles{} + 1;
            const Doubles dx = ux - sign * vx, dy = uy - sign * vy, dz = uz - sign * vz;
            const Doubles square = (dx * dx + dy * dy + dz * dz) / 4;
            std::memcpy(&cosines[size + k], &cosine, sizeof(cosine));
            std::memcpy(&halfChords[size + k], &square, sizeof(square));
        }
        size += count;
        if (size >= BLOCK)
            flush();
    }

    void flush() {
        for (int k = 0; k < size; k++)
            halfChords[k] = std::sqrt(halfChords[k]);
        for (int k = 0; k < size; k += STEP) {
            Doubles cosine, halfChord;
            std::memcpy(&cosine, &cosines[k], sizeof(cosine));
            std::memcpy(&halfChord, &halfChords[k], sizeof(halfChord));
            const auto isWide = cosine * cosine < 0.25;
            const Doubles sine = isWide ? cosine : halfChord;
            const Doubles z = sine * sine, z2 = z * z, z4 = z2 * z2;
            Doubles series{};
            for (int n = ARCSINE.size() - 4; n >= 0; n -= 4)
                series = series * z4 + ((ARCSINE[n] + ARCSINE[n + 1] * z) + (ARCSINE[n + 2] + ARCSINE[n + 3] * z) * z2);
            const Doubles arc = sine + sine * z * series;
            const Doubles angle = isWide ? M_PI / 2 - arc : cosine < 0 ? M_PI - 2 * arc : 2 * arc;
            std::memcpy(&cosines[k], &angle, sizeof(angle));
        }
        std::copy_n(cosines.begin(), size, next);
        next += size;
        size = 0;
    }

    std::array<std::vector<double>, 3> units;
    /** The entries whose vectors are zero. */
    std::vector<int64_t> zeros;
    /** Of the pairs that wait for flush(), which writes their angles to `next`. Until then the chords are squared. */
    std::array<double, 2 * BLOCK + STEP> cosines{}, halfChords{};
    int size = 0;
    double* next = nullptr;
};

void writeAtoms(int32_t centre, const int32_t* indices, int64_t length, int32_t* __restrict atoms) {
    for (int64_t a = 0; a + 1 < length; a++) {
        const std::array<int32_t, 2> start = {indices[a], centre};
        for (int64_t b = a + 1; b < length; b++, atoms += 3) {
            std::memcpy(atoms, &start, sizeof(start));
            atoms[2] = indices[b];
        }
    }
}

} // namespace

void findTriplets(int64_t numRows, const int32_t* particles, const int64_t* offsets, const int32_t* indices,
                  const double* vectors, int dimensions, Results& results) {
    struct Start {
        int64_t row;
        double triplet;
    };
    std::vector<Start> starts = {{0, 0}};
    double total = 0;
    for (int64_t row = 0; row < numRows; row++) {
        total += static_cast<double>(countPairs(offsets[row + 1] - offsets[row]));
        if (total - starts.back().triplet >= TRIPLETS_PER_TASK || row + 1 == numRows)
            starts.push_back({row + 1, total});
    }
    const char* remedy = Remedy::neighbors;
    requireHostMemory(total * (3 * sizeof(int32_t) + sizeof(double)), "the list of triplets", remedy);
    const auto count = static_cast<int64_t>(total);
    auto* atoms = static_cast<int32_t*>(allocateArray(results, {"atoms", DataType::Int32, {count, 3}}, remedy));
    auto* angles = vectors == nullptr
                       ? nullptr
                       : static_cast<double*>(allocateArray(results, {"angles", DataType::Float64, {count}}, remedy));

    const auto numTasks = static_cast<int64_t>(starts.size()) - 1;
    forEachFrame(numTasks, TRIPLETS_PER_TASK, [&](int64_t task) {
        InterruptScope::check();
        RowAngles rowAngles;
        auto triplet = static_cast<int64_t>(starts[task].triplet);
        for (int64_t row = starts[task].row; row < starts[task + 1].row; row++) {
            const int64_t first = offsets[row];
            const int64_t length = offsets[row + 1] - first;
            writeAtoms(particles[row], indices + first, length, atoms + 3 * triplet);
            if (angles != nullptr)
                runWide([&] { rowAngles.compute(vectors + first * dimensions, dimensions, length, angles + triplet); });
            triplet += countPairs(length);
        }
        return true;
    });
}

} // namespace DensityPlugin
