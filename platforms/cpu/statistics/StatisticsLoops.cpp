#include "StatisticsLoops.h"
#include "simd/ColumnLoops.h"

namespace DensityPlugin {
namespace {

inline void findCandidates(const Columns& allColumns, const CandidateRow& anyRow, float limit, Candidates& result) {
    const Columns columns = allColumns;
    const CandidateRow row = anyRow;
    const Candidates found = result;
    const Vectors position = broadcast(row.x);
    int64_t count = 0;
    selectLanes(
        0, columns.count,
        [&](int64_t first) {
            const Vectors delta = loadColumns(columns, first) - position;
            const Floats square = delta.dot(delta);
            store(columns.squares + first, square);
            return (square < limit) & (load<Ints>(columns.keys + first) != row.key) &
                   (load<Ints>(columns.ranks + first) >= row.lowestRank);
        },
        [&](int64_t first, const Packer& packer) {
            packer.write(found.atoms + count, load<Ints>(columns.labels + first));
            packer.write(found.squares + count, load<Ints>(columns.squares + first));
            count += packer.size();
        });
    result.count = static_cast<int>(count);
}

// The first loop overwrites each square with its bin, so that the second has nothing to do but count.
inline void binCandidates(Candidates& result, const FloatBins& anyBins, int64_t* histogram) {
    const Candidates candidates = result;
    const FloatBins bins = anyBins;
    int numDoubtful = 0;
    for (int first = 0; first < candidates.count; first += LANES) {
        const Ints isReal = countFrom(first) < candidates.count;
        const Floats square = choose(isReal, load<Floats>(candidates.squares + first), 0);
        const Floats place = min(sqrt(square) * bins.perLength, bins.count);
        const Ints bin = __builtin_convertvector(place.lanes, Ints);
        const Floats fromMiddle = abs(place - __builtin_convertvector(bin, RawFloats) - 0.5);
        const Ints isSure = fromMiddle < 0.5F - bins.tolerance;
        store(candidates.squares + first, isSure ? bin : Ints{} + bins.count);
        if (const unsigned doubtful = toLaneSet(isReal & ~isSure); doubtful != 0)
            for (int lane = 0; lane < LANES; lane++)
                if ((doubtful >> lane & 1) != 0)
                    candidates.atoms[numDoubtful++] = candidates.atoms[first + lane];
    }
    for (int k = 0; k < candidates.count; k++)
        histogram[load<int>(candidates.squares + k)]++;
    result.count = numDoubtful;
}

} // namespace

DENSITY_DEFINE_LOOPS(StatisticsLoops, getLoops<Loops, InstructionSet::DENSITY_INSTRUCTION_SET>(), findCandidates,
                     binCandidates)

} // namespace DensityPlugin
