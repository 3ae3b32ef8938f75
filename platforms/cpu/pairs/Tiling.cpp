#include "Tiling.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>

namespace DensityPlugin {

namespace {

constexpr double INFINITE = std::numeric_limits<double>::infinity();
/** The population of cells that hold only columns. */
constexpr int CELL_SIZE = 32;
constexpr int64_t ATOMS_PER_TASK = 2048, PREFETCHED_ATOMS = 16;
/** The images that are tried between two looks for an interrupt. */
constexpr int64_t IMAGES_PER_CHECK = 4096;
/** Sums of three shifts up to this size fit 32 bits. */
constexpr double LARGEST_SHIFT = 1 << 29;

/** std::rint, without the call that it takes on the baseline of x86. From 2^52 on a double has no fraction. */
double roundToWhole(double x) {
    const double large = std::copysign(0x1p52, x);
    return std::abs(x) < 0x1p52 ? (x + large) - large : x;
}

double sumMagnitudes(const Vec3& v) {
    return std::abs(v[0]) + std::abs(v[1]) + std::abs(v[2]);
}

Vec3 combine(const Box& vectors, const Vec3& counts) {
    return vectors[0] * counts[0] + vectors[1] * counts[1] + vectors[2] * counts[2];
}

void copyVector(const Vec3& v, double* destination) {
    for (int k = 0; k < 3; k++)
        destination[k] = v[k];
}

} // namespace

PlainLattice makePlain(const Lattice& lattice) {
    PlainLattice plain{};
    plain.numPeriodic = lattice.getNumPeriodic();
    for (int k = 0; k < 3; k++) {
        copyVector(lattice.getBox()[k], plain.box[k]);
        copyVector(lattice.getBasis()[k], plain.basis[k]);
        copyVector(lattice.getReciprocal()[k], plain.reciprocal[k]);
        copyVector(lattice.getBasisShifts()[k], plain.basisShifts[k]);
        plain.lengths[k] = std::sqrt(lattice.getBasis()[k].dot(lattice.getBasis()[k]));
    }
    for (const Vec3& v : lattice.getCloserImages())
        copyVector(v, plain.closerImages[plain.numCloserImages++]);
    return plain;
}

Columns ColumnStore::reset(int64_t capacity) {
    constexpr size_t LINE = 64 / sizeof(float);
    const size_t stride = (capacity / LINE + 1) * LINE + PADDING;
    if (ints.size() < 3 * stride + LINE) {
        floats.resize(6 * stride + LINE);
        ints.resize(3 * stride + LINE);
    }
    const auto align = [](auto* array) { return array + (-reinterpret_cast<uintptr_t>(array) / sizeof(float)) % LINE; };
    float* f = align(floats.data());
    int* i = align(ints.data());
    return {{f, f + stride, f + 2 * stride},
            i,
            i + stride,
            i + 2 * stride,
            f + 3 * stride,
            f + 4 * stride,
            f + 5 * stride,
            0,
            0,
            INT32_MAX};
}

PointArrays Tiling::Side::getArrays() const {
    return {{cells.x[0].data(), cells.x[1].data(), cells.x[2].data()}, keys.data(), nullptr, nullptr};
}

void Tiling::build(const Workers& workers, const std::vector<Vec3>& newPositions, const Lattice& newLattice,
                   const PointSet& newPoints, const std::vector<int>& rowAtoms, const std::vector<int>& columnAtoms,
                   double range, int tileSize) {
    positions = &newPositions;
    lattice = &newLattice;
    points = &newPoints;
    plain = makePlain(newLattice);
    countedImages.emplace(newLattice, range);

    // A basis vector is a sum of the caller's vectors, which may be far longer and cancel.
    noisePerLength = 0;
    double narrowest = INFINITE;
    for (int k = 0; k < plain.numPeriodic; k++) {
        double length = 0;
        for (int m = 0; m < 3; m++)
            length += std::abs(plain.basisShifts[k][m]) * sumMagnitudes(lattice->getBox()[m]);
        noisePerLength =
            std::max(noisePerLength, 16 * std::numeric_limits<double>::epsilon() * length / plain.lengths[k]);
        narrowest = std::min(narrowest, lattice->getWidth(k));
    }
    strayNoise =
        plain.numPeriodic == 0 ? INFINITE : std::max(std::min(range, narrowest) / 32, 64 * noisePerLength * narrowest);
    anchor = Vec3();
    if (!columnAtoms.empty() && estimateNoise(newPositions[columnAtoms[0]], Vec3()) < strayNoise)
        anchor = wrap(newPositions[columnAtoms[0]]);

    noise = 0;
    findOwnRange = nullptr;
    isShared = &rowAtoms == &columnAtoms;
    isAnyStray = false;
    // A tile of rows that are spread thinly among the columns would reach far more of them than each row does.
    fill(workers, rows, rowAtoms, tileSize, columnAtoms.size() > 4 * rowAtoms.size() ? 2 * range : INFINITE);
    if (!isShared)
        fill(workers, columns, columnAtoms, range < INFINITE ? CELL_SIZE : INT32_MAX, INFINITE);
    reach = widen(range);
    hasSingleImage = lattice->hasSingleImage(reach);
}

void Tiling::setOwnRanges(std::function<double(int atom)> findRange) {
    findOwnRange = std::move(findRange);
    shortestRange = INFINITE;
    const auto setReaches = [this](Side& side) {
        side.cells.setReaches([&](int slot) {
            const double range = findOwnRange(side.atoms[slot]);
            shortestRange = std::min(shortestRange, range);
            return widen(range);
        });
    };
    setReaches(rows);
    if (!isShared)
        setReaches(columns);
}

void Tiling::wrapAtoms(const Workers& workers, const std::vector<int>& atoms, Side& side) {
    const auto count = static_cast<int64_t>(atoms.size());
    side.cells.points.resize(count);
    strayColumns.clear();
    std::mutex lock;
    workers.forEachRange(count, ATOMS_PER_TASK, 4.0 * count, [&](int64_t begin, int64_t end, int) {
        double largestNoise = 0;
        std::vector<int> strays;
        for (auto member = static_cast<int>(begin); member < end; member++) {
            const Vec3& x = (*positions)[atoms[member]];
            Vec3 wrapped = x;
            if (plain.numPeriodic > 0) {
                wrapped = wrap(x);
                if (const double own = estimateNoise(x, wrapped); own < strayNoise) {
                    largestNoise = std::max(largestNoise, own);
                } else {
                    wrapped = anchor;
                    strays.push_back(atoms[member]);
                }
            }
            side.cells.points[member] = {wrapped, member};
        }
        const std::lock_guard<std::mutex> guard(lock);
        noise = std::max(noise, largestNoise);
        strayColumns.insert(strayColumns.end(), strays.begin(), strays.end());
    });
    isAnyStray = isAnyStray || !strayColumns.empty();
}

void Tiling::fill(const Workers& workers, Side& side, const std::vector<int>& atoms, int population, double widest) {
    wrapAtoms(workers, atoms, side);
    side.cells.build(workers, population, widest);
    const auto count = static_cast<int64_t>(atoms.size());
    side.atoms.resize(count);
    side.keys.resize(count + PADDING);
    workers.forEachRange(count, ATOMS_PER_TASK, 2.0 * count, [&](int64_t begin, int64_t end, int) {
        for (int64_t slot = begin; slot < end; slot++) {
            side.atoms[slot] = atoms[side.cells.members[slot]];
            // A probe's key of -1 becomes the largest, which no atom has.
            side.keys[slot] = points->getKey(side.atoms[slot]) & INT32_MAX;
        }
    });
}

bool Tiling::listImages(const Workers& workers, double range) {
    double longestStep = 0;
    for (int k = 0; k < plain.numPeriodic; k++)
        longestStep += sumMagnitudes(lattice->getBasisShifts()[k]) * (widen(range) / lattice->getWidth(k) + MOST_BOXES);
    return longestStep < LARGEST_SHIFT && listImages(workers, rows) && (isShared || listImages(workers, columns));
}

bool Tiling::listImages(const Workers& workers, Side& side) const {
    const int count = side.cells.size();
    side.images.resize(count);
    std::atomic<bool> allFit = true;
    workers.forEachRange(count, ATOMS_PER_TASK, 4.0 * count, [&](int64_t begin, int64_t end, int) {
        for (int64_t slot = begin; slot < end; slot++) {
            __builtin_prefetch(&(*positions)[side.atoms[std::min(slot + PREFETCHED_ATOMS, end - 1)]]);
            const int atom = side.atoms[slot];
            const Vec3 shift = -combine(lattice->getBasisShifts(), countCells((*positions)[atom]));
            if (sumMagnitudes(shift) < LARGEST_SHIFT)
                side.images[slot] = {
                    {static_cast<int>(shift[0]), static_cast<int>(shift[1]), static_cast<int>(shift[2])}, atom};
            else
                allFit = false;
        }
    });
    return allFit;
}

double Tiling::estimateNoise(const Vec3& x, const Vec3& wrapped) const {
    return noisePerLength * (sumMagnitudes(x) + sumMagnitudes(wrapped));
}

Vec3 Tiling::countCells(const Vec3& x) const {
    const Vec3 fromAnchor = x - anchor;
    const auto count = [&](int k) {
        return k < plain.numPeriodic ? roundToWhole(fromAnchor.dot(lattice->getReciprocal()[k])) : 0;
    };
    return {count(0), count(1), count(2)};
}

Vec3 Tiling::wrap(const Vec3& x) const {
    return x - combine(lattice->getBasis(), countCells(x));
}

Window Tiling::makeWindow(const Bounds& tile, double scale, double ownReach) const {
    Window window{{}, scale, {}, Images::Given, &plain};
    copyVector(tile.getCentre(), window.centre);
    const Vec3 halfWidths = tile.getHalfWidths();
    for (int k = 0; k < 3; k++)
        window.reach.halfWidths[k] = static_cast<float>(halfWidths[k] * scale);
    if (ownReach < INFINITE)
        window.reach.distance = static_cast<float>((ownReach + 1e-6 * (ownReach + sumMagnitudes(halfWidths))) * scale);
    return window;
}

double Tiling::getFloatSize(const Bounds& tile) const {
    const Vec3 halfWidths = tile.getHalfWidths();
    return std::max({halfWidths[0], halfWidths[1], halfWidths[2]}) + noise / std::numeric_limits<float>::epsilon();
}

void Tiling::findImages(const Bounds& bounds, Search& search) const {
    findImagesWithin({INFINITE, INFINITE, INFINITE}, bounds, reach, search);
}

void Tiling::findImagesOfTile(const Bounds& tile, double ownReach, Search& search) const {
    const double longest = std::max(ownReach, getColumns().cells.getLongestReach());
    Vec3 mostBoxes;
    for (int k = 0; k < plain.numPeriodic; k++)
        mostBoxes[k] = 1 + 1e-9 + (longest + 2 * noise) / lattice->getWidth(k);
    findImagesWithin(mostBoxes, tile, ownReach, search);
}

void Tiling::findImagesWithin(const Vec3& mostBoxes, const Bounds& bounds, double ownReach, Search& search) const {
    const CellList& cells = getColumns().cells;
    const Vec3 centre = bounds.getCentre() - anchor;
    const Vec3 halfWidths = bounds.getHalfWidths();
    const double longest = std::max(ownReach, cells.getLongestReach());
    std::array<int, 3> first{}, last{};
    for (int k = 0; k < plain.numPeriodic; k++) {
        const Vec3& reciprocal = lattice->getReciprocal()[k];
        double spread = 0.5 + 1e-9 + (longest + noise) * std::sqrt(reciprocal.dot(reciprocal));
        for (int m = 0; m < 3; m++)
            spread += halfWidths[m] * std::abs(reciprocal[m]);
        first[k] = static_cast<int>(std::ceil(std::max(centre.dot(reciprocal) - spread, -mostBoxes[k])));
        last[k] = static_cast<int>(std::floor(std::min(centre.dot(reciprocal) + spread, mostBoxes[k])));
    }

    search.runs.clear();
    int64_t numTried = 0;
    for (int a = first[0]; a <= last[0]; a++)
        for (int b = first[1]; b <= last[1]; b++)
            for (int c = first[2]; c <= last[2]; c++) {
                const Vec3 offset = combine(lattice->getBasis(), Vec3(a, b, c));
                search.leaves.clear();
                cells.findLeaves({bounds.low - offset, bounds.high - offset}, ownReach, search.leaves);
                if (++numTried % IMAGES_PER_CHECK == 0)
                    InterruptScope::check();
                Run run{-1, -1, {}, {}};
                copyVector(offset, run.offset);
                copyVector(combine(lattice->getBasisShifts(), Vec3(a, b, c)), run.shift);
                for (const CellList::Cell* leaf : search.leaves) {
                    if (leaf->begin != run.end) {
                        run.begin = leaf->begin;
                        search.runs.push_back(run);
                    }
                    Run& grown = search.runs.back();
                    grown.end = run.end = leaf->end;
                    grown.excess = std::max(grown.excess, leaf->reach - ownReach);
                }
            }
}

void Tiling::findCells(const Bounds& bounds, double ownReach, Search& search) const {
    std::vector<Run>& runs = search.runs;
    if (reach == INFINITE) {
        runs.assign(1, {0, getColumns().cells.size(), {}, {}});
        return;
    }
    findImagesWithin(Vec3(1, 1, 1) * MOST_BOXES, bounds, ownReach, search);
    std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.begin < b.begin; });
    size_t count = 0;
    for (const Run& run : runs) {
        if (count > 0 && run.begin <= runs[count - 1].end)
            runs[count - 1].end = std::max(runs[count - 1].end, run.end);
        else
            runs[count++] = {run.begin, run.end, {}, {}};
    }
    runs.resize(count);
}

const std::vector<int>& Tiling::findAtoms(int atom, Search& search) const {
    const Side& side = getColumns();
    const Vec3& x = (*positions)[atom];
    const Vec3 wrapped = wrap(x);
    if (reach == INFINITE || !(estimateNoise(x, wrapped) < strayNoise))
        return side.atoms;
    const double ownReach = findOwnRange ? widen(findOwnRange(atom)) : reach;
    if (hasSingleImage)
        findImagesWithin({INFINITE, INFINITE, INFINITE}, {wrapped, wrapped}, ownReach, search);
    else
        findCells({wrapped, wrapped}, ownReach, search);

    std::vector<int>& atoms = search.atoms;
    atoms = strayColumns;
    for (const Run& run : search.runs) {
        const double limit = hasSingleImage ? (ownReach + run.excess) * (ownReach + run.excess) : INFINITE;
        const Vec3 origin = wrapped - Vec3(run.offset[0], run.offset[1], run.offset[2]);
        size_t count = atoms.size();
        atoms.resize(count + run.end - run.begin);
        for (int slot = run.begin; slot < run.end; slot++) {
            const Vec3 delta = side.cells.getPosition(slot) - origin;
            atoms[count] = side.atoms[slot];
            count += delta.dot(delta) <= limit ? 1 : 0;
        }
        atoms.resize(count);
    }
    if (!strayColumns.empty()) {
        std::sort(atoms.begin(), atoms.end());
        atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
    }
    return atoms;
}

} // namespace DensityPlugin
