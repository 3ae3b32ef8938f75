// The loops of a TileScan. Those in float keep the order of the columns.

#include "ScanLoops.h"
#include "simd/ColumnLoops.h"

namespace DensityPlugin {
namespace {

/** The vectors of columns that a row tests in one step. */
constexpr int64_t LIST_UNROLL = 2;

template <bool HAS_EXTRAS>
void copyNearColumns(const Columns& all, const Reach& reach, const float* extras, Columns& result) {
    const Columns from = all;
    const Columns to = result;
    const ReachTest test(reach);
    const Vectors centre = broadcast(reach.centre);
    int64_t count = 0;
    selectLanes(
        0, from.count,
        [&](int64_t first) {
            const Vectors x = centre - loadColumns(from, first);
            return HAS_EXTRAS ? test.holds(x, load<Floats>(extras + first)) : test.holds(x);
        },
        [&](int64_t first, const Packer& packer) {
            for (int k = 0; k < 3; k++)
                packer.write(to.x[k] + count, load<Ints>(from.x[k] + first));
            packer.write(to.keys + count, load<Ints>(from.keys + first));
            packer.write(to.labels + count, load<Ints>(from.labels + first));
            if (from.ranks != nullptr)
                packer.write(to.ranks + count, load<Ints>(from.ranks + first));
            if constexpr (HAS_EXTRAS)
                packer.write(to.squares + count, load<Ints>(extras + first));
            count += packer.size();
        });
    result.count = static_cast<int>(count);
    if (from.ranks == nullptr)
        result.ranks = nullptr;

    for (int64_t first = 0; first < count + LIST_UNROLL * LANES; first += LANES) {
        const Ints isReal = countFrom(static_cast<int>(first)) < result.count;
        const Vectors x = loadColumns(to, first) - centre;
        store(to.x[0] + first, choose(isReal, x.x, 0));
        store(to.x[1] + first, choose(isReal, x.y, 0));
        store(to.x[2] + first, choose(isReal, x.z, 0));
        const Floats square = HAS_EXTRAS ? x.dot(x) - load<Floats>(to.squares + first) : x.dot(x);
        store(to.squares + first, choose(isReal, square, __builtin_inf()));
    }
}

inline void narrowColumns(const Columns& all, const Reach& reach, const float* extras, Columns& result) {
    (extras != nullptr ? copyNearColumns<true> : copyNearColumns<false>)(all, reach, extras, result);
}

/** The squared distance less the limit is c.c - 2 c.r + (r.r - limit), so a column is in the row if that is negative.
 */
template <bool HAS_RANKS>
ListedRow scanRow(const Columns columns, const ListRow row, float limit, int* found) {
    constexpr int64_t BLOCK = 64;
    const Vectors position = broadcast(row.x);
    const Vectors factors = {position.x * -2, position.y * -2, position.z * -2};
    const Floats constant = position.dot(position) - limit;
    // As integers, negative floats are the smaller the nearer they are to zero.
    Ints leastBits = toBits(-limit);
    const auto test = [&](int64_t first) {
        Floats excess = load<Floats>(columns.squares + first) + constant;
        excess = multiplyAdd(load<Floats>(columns.x[0] + first), factors.x, excess);
        excess = multiplyAdd(load<Floats>(columns.x[1] + first), factors.y, excess);
        excess = multiplyAdd(load<Floats>(columns.x[2] + first), factors.z, excess);
        Ints bits = toBits(excess) & (load<Ints>(columns.keys + first) != row.key);
        if constexpr (HAS_RANKS)
            bits &= load<Ints>(columns.ranks + first) >= row.lowestRank;
        leastBits = bits < leastBits ? bits : leastBits;
        return toLaneSet(bits);
    };

    int* next = found;
    unsigned sets[BLOCK];
    for (int64_t begin = 0; begin < columns.count; begin += BLOCK * LANES) {
        const int64_t left = (columns.count - begin + LANES - 1) / LANES;
        const int64_t numVectors = left < BLOCK ? left : BLOCK;
        for (int64_t step = 0; step < numVectors; step += LIST_UNROLL)
            for (int k = 0; k < LIST_UNROLL; k++)
                sets[step + k] = test(begin + (step + k) * LANES);
        for (int64_t step = 0; step < numVectors; step += LIST_UNROLL)
            for (int k = 0; k < LIST_UNROLL; k++) {
                const Packer packer(sets[step + k]);
                packer.write(next, load<Ints>(columns.labels + begin + (step + k) * LANES));
                next += packer.size();
            }
    }
    return {static_cast<int>(next - found), leastLane(-fromBits(leastBits))};
}

inline ListedRow listNeighbors(const Columns& columns, const ListRow& row, float limit, int* found) {
    return columns.ranks != nullptr ? scanRow<true>(columns, row, limit, found)
                                    : scanRow<false>(columns, row, limit, found);
}

/** A number's rank is how many others precede it. Lanes count that for several numbers at once. */
inline void orderNumbers(const double* numbers, int count, int* order) {
    constexpr int WIDTH = LANES / 2;
    using Longs = decltype(Doubles{} < Doubles{});
    Longs lanes{};
    for (int lane = 0; lane < WIDTH; lane++)
        lanes[lane] = lane;
    for (int first = 0; first < count; first += WIDTH) {
        const auto own = load<Doubles>(numbers + first);
        const int end = first + WIDTH < count ? first + WIDTH : count;
        Longs ranks{};
        for (int other = 0; other < first; other++)
            ranks -= numbers[other] <= own;
        for (int other = first; other < end; other++)
            ranks -= (numbers[other] < own) | ((numbers[other] == own) & (lanes > other - first));
        for (int other = end; other < count; other++)
            ranks -= numbers[other] < own;
        for (int place = first; place < end; place++)
            order[ranks[place - first]] = place;
    }
}

} // namespace

DENSITY_DEFINE_LOOPS(ScanLoops, getLoops<Loops, InstructionSet::DENSITY_INSTRUCTION_SET>(), narrowColumns,
                     listNeighbors, orderNumbers)

} // namespace DensityPlugin
