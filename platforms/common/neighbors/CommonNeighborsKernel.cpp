// Lists within a cutoff. rowTiles.cc tells how the kernels make them.

#include "ListState.h"
#include "neighbors/NeighborsKernel.h"
#include "openmmdensity/Interrupt.h"
#include "runtime/DeviceKernel.h"
#include "support/Memory.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {
/** Up to this many pairs, or this many sources for a row, testing them all is quicker than building cells. */
constexpr double MOST_LIST_PAIRS_WITHOUT_CELLS = 1 << 24;
constexpr double MOST_SOURCES_WITHOUT_CELLS = 640;
/** Tiles are cut into slices until there are this many blocks. */
constexpr int64_t ENOUGH_BLOCKS = 512;
constexpr int MOST_SLICE_BITS = 4;
/** Large blocks sort the candidates if more than one in this many tiles of the last list was too large for small ones.
 */
constexpr int RARE_TILES = 64;
/** A list is expected to differ in length from the one before by less than one part in this. */
constexpr int64_t WAVERING = 32;
/** For a list longer than this, waiting for its count costs nothing by comparison. */
constexpr int64_t LONGEST_GUESS = int64_t{1} << 27;
/** A row with more candidates, or images of them, makes the list's length be estimated before it is counted. */
constexpr int MOST_GUARDED_WORK = 16384;
/** An estimate from fewer entries than this is not trusted. */
constexpr uint64_t FEWEST_SAMPLED_ENTRIES = 100;
} // namespace

class CommonNeighborsKernel : public DeviceKernel<CalcNeighborsKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void configure(std::shared_ptr<const NeighborSettings> settings) override;
    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    /** ROW_TILE_PARAMETERS. */
    Arguments describeTiles();
    int getFirstRowPlace() const { return points.hasOneSet() ? 0 : points.spans.back().firstSource; }
    void fitWords(int64_t numWords);
    void cutTilesOnHost();
    void collectCandidates(bool isGuarded);
    /** Queues everything up to the offsets. */
    void count(const Input& input, bool isGuarded, Memory& offsets);
    void write(const NeighborFields& fields, int dimensions, ListOutput& output, int64_t capacity);
    /** Returns whether the count that was waited for is complete. If not, it prepares the next attempt or fails. */
    bool acceptCount(const Input& input, ListOutput& output, bool& isGuarded);
    void refuseIfHopeless(ListOutput& output);
    void requireRowLengths();
    [[noreturn]] void failCrowdedSystem(const Input& input, int system);

    ListState state{*device};
    PairSearch& points = state.points;
    bool usesCells = false;
    /** Whether the last list needed imageRows.cc. */
    bool takesManyImages = false;
    int64_t numBlocks = 0;
    int sliceBits = 0;
    bool hasSmallTiles = true;
    /** The room in `candidates` and `masks`, and the length of the last list. */
    int64_t wordCapacity = 0, lastLength = 0;
    Table<RowTile> hostTiles{*device};
    int numHostTiles = 0;
    Buffer cellTiles{*device}, candidates{*device}, masks{*device}, shortfalls{*device}, sampled{*device};
};

const KernelRegistration<CommonNeighborsKernel> neighborsRegistration;

void CommonNeighborsKernel::configure(std::shared_ptr<const NeighborSettings> settings) {
    const DeviceScope scope(*device);
    wordCapacity = lastLength = 0;
    takesManyImages = false;
    std::vector<float> parts;
    for (const double threshold : settings->thresholds)
        parts.push_back(static_cast<float>(1 - threshold / settings->threshold));
    shortfalls.assign(parts);
    state.configure(std::move(settings));
}

Arguments CommonNeighborsKernel::describeTiles() {
    Gather& gather = points.gather;
    return Arguments(usesCells ? cellTiles : static_cast<Buffer&>(hostTiles), usesCells ? -1 : numHostTiles, sliceBits,
                     candidates, points.points, points.getFirstSourcePoint(), points.order, getFirstRowPlace(),
                     points.spans, points.getNumSystems(), points.systemOfPoint, points.metrics, gather.positions,
                     gather.geometries, gather.getGeometryStride(), state.describeResultRows(), state.getNumRows(),
                     state.counts);
}

void CommonNeighborsKernel::fitWords(int64_t numWords) {
    const double bytes = static_cast<double>(numWords) * WORD_BITS * sizeof(int);
    const char* what = "the search for a neighbor list";
    if (bytes > static_cast<double>(masks.getBytes())) {
        requireDeviceMemory(*device, usesCells ? 2 * bytes : bytes, what, Remedy::neighbors);
        requireMemory(bytes, double{WORD_BITS} * sizeof(int) * NO_ATOM, "device", what, Remedy::neighbors);
    }
    masks.fit<int>(numWords * WORD_BITS);
    candidates.fit<int>(usesCells ? numWords * WORD_BITS : 0);
}

void CommonNeighborsKernel::cutTilesOnHost() {
    std::vector<RowTile> tiles;
    tiles.reserve(state.getNumRows() / TILE_ROWS + points.getNumSystems());
    int64_t numWords = 0;
    for (int system = 0; system < points.getNumSystems(); system++) {
        const SystemSpan& span = points.spans[system];
        for (int row = 0; row < span.numRows; row += TILE_ROWS) {
            tiles.push_back({span.firstRow + row, std::min(TILE_ROWS, span.numRows - row), span.numSources,
                             static_cast<int>(numWords)});
            numWords += divideUp(span.numSources, WORD_BITS);
        }
    }
    numHostTiles = static_cast<int>(tiles.size());
    const int64_t numChunks = divideUp(state.getMostSources(), BLOCK);
    for (sliceBits = 0; sliceBits < MOST_SLICE_BITS && int64_t{numHostTiles} << sliceBits < ENOUGH_BLOCKS; sliceBits++)
        if (1 << sliceBits >= numChunks && !takesManyImages)
            break;
    numBlocks = int64_t{numHostTiles} << sliceBits;
    fitWords(numWords);
    hostTiles.update(std::move(tiles));
}

void CommonNeighborsKernel::collectCandidates(bool isGuarded) {
    const int numRows = state.getNumRows();
    // Lines of cells end in short tiles. In a liquid, a tile has about half a word of candidates for each row.
    const int64_t likelyTiles = std::min<int64_t>(numRows, numRows / TILE_ROWS * 5 / 4 + ENOUGH_BLOCKS);
    sliceBits = 0;
    numBlocks = likelyTiles;
    wordCapacity = wordCapacity > 0 ? wordCapacity : numRows / 2 + ENOUGH_BLOCKS;
    fitWords(wordCapacity);
    const Arguments cells(points.spans, points.getNumSystems(), points.systemOfPoint, points.metrics, points.cellStarts,
                          numRows, state.counts, cellTiles.fit<RowTile>(numRows));
    const bool isSmall = hasSmallTiles && device->getLanes() > 1;
    const int blockSize = isSmall ? SMALL_SORT_BLOCK : BLOCK;
    const std::string defines = defineIf(points.gather.isSkewed(), "SKEWED") + defineIf(isSmall, "SMALL_TILES");
    device->launch({"candidates.cc", "cutTiles", defines}, numRows, BLOCK, points.sorted, getFirstRowPlace(),
                   points.hasOneSet(), cells);
    device->launch({"candidates.cc", "collectCandidates", defines}, likelyTiles * blockSize, blockSize, points.sorted,
                   points.order, getFirstRowPlace(), cells, isGuarded ? MOST_GUARDED_WORK : NO_ATOM, wordCapacity,
                   candidates, state.report);
}

void CommonNeighborsKernel::count(const Input& input, bool isGuarded, Memory& offsets) {
    const NeighborSettings& settings = state.getSettings();
    const auto numSystems = static_cast<int>(input.getNumSystems());
    const int64_t bytes = state.getNumRows() * int64_t{sizeof(int64_t)} + int64_t{sizeof(TileCounters)};
    const Cleared cleared = {&state.counts.fit<char>(bytes), bytes};
    if (usesCells) {
        points.placeInCells(input, 0, numSystems, settings.cutoff, CellOrder::WithRows, 0, cleared);
        // The device can start on those kernels while the host prepares the others.
        device->flush();
        collectCandidates(isGuarded);
    } else {
        points.placeForTiles(input, 0, numSystems, settings.cutoff, 0, cleared);
        device->flush();
        cutTilesOnHost();
    }
    const Arguments tiles(describeTiles(), state.describeRules());
    device->launch({"markPairs.cc", "markPairs",
                    state.getRuleDefines() + defineIf(points.gather.isSkewed(), "SKEWED") +
                        defineIf(settings.hasTypes(), "HAS_TYPES")},
                   numBlocks * MARK_BLOCK, MARK_BLOCK, tiles, shortfalls, points.layouts, takesManyImages, masks,
                   state.report);
    if (takesManyImages)
        device->launch({"imageRows.cc", "countImages", state.getRuleDefines()}, numBlocks * IMAGE_BLOCK, IMAGE_BLOCK,
                       tiles, isGuarded ? double{MOST_GUARDED_WORK} : HUGE_VAL, state.report);
    state.scan.run(state.counts.get(), state.getNumRows(), offsets);
}

void CommonNeighborsKernel::write(const NeighborFields& fields, int dimensions, ListOutput& output, int64_t capacity) {
    const std::string defines = defineIf(fields.shifts, "HAS_SHIFTS") +
                                defineIf(fields.distances || fields.vectors, "HAS_LENGTHS") +
                                defineIf(true, "DIMENSIONS", dimensions == 2 && fields.any() ? "2" : "3");
    const Arguments tiles = describeTiles();
    const Arguments list(output.getOffsets(), capacity, output.describeEntries());
    device->launch({"writeEntries.cc", "writeEntries", defines}, numBlocks * BLOCK, BLOCK, tiles, masks, list);
    if (takesManyImages)
        device->launch({"imageRows.cc", "writeImages", state.getRuleDefines()}, numBlocks * IMAGE_BLOCK, IMAGE_BLOCK,
                       tiles, state.describeRules(), list);
}

void CommonNeighborsKernel::refuseIfHopeless(ListOutput& output) {
    std::vector<uint64_t> totals(2);
    sampled.assign(totals);
    device->launch({"imageRows.cc", "sampleRows", state.getRuleDefines()}, int64_t{NUM_SAMPLED_ROWS} * BLOCK, BLOCK,
                   describeTiles(), state.describeRules(), NUM_SAMPLED_ROWS, double{MOST_GUARDED_WORK}, sampled);
    device->download(sampled.get(), 0, totals.data(), totals.size() * sizeof(uint64_t));
    if (totals[0] >= FEWEST_SAMPLED_ENTRIES)
        output.requireRoom(static_cast<double>(totals[1]) / NUM_SAMPLED_ROWS * state.getNumRows(), true,
                           Remedy::neighbors);
}

void CommonNeighborsKernel::requireRowLengths() {
    std::vector<int64_t> lengths(state.getNumRows());
    device->download(state.counts.get(), 0, lengths.data(), lengths.size() * sizeof(int64_t));
    const std::vector<int>& particles = state.getSettings().points.particles;
    for (size_t row = 0; row < lengths.size(); row++)
        if (lengths[row] > Limits::rowLength)
            fail("particle ", particles[row % particles.size()], " has ", lengths[row], " neighbors, and the limit is ",
                 Limits::rowLength, "; ", Remedy::neighbors);
}

void CommonNeighborsKernel::failCrowdedSystem(const Input& input, int system) {
    const Lattice lattice = points.gather.boxes.fetchLattice(input, system);
    const std::string place = input.describeFrame(system);
    try {
        lattice.listImageOffsets(state.getSettings().cutoff);
    } catch (const OpenMM::OpenMMException& error) {
        fail(place.empty() ? "" : place.substr(1) + ", ", error.what());
    }
    fail("the cutoff reaches too many periodic images", place);
}

bool CommonNeighborsKernel::acceptCount(const Input& input, ListOutput& output, bool& isGuarded) {
    points.requireFinite(input, 0, points.getNumSystems(), 0);
    const ListReport report = state.readReport();
    if (report.crowdedSystem != 0)
        failCrowdedSystem(input, report.crowdedSystem - 1);
    if (report.gaveUp != 0) {
        refuseIfHopeless(output);
        isGuarded = false;
    }
    takesManyImages = takesManyImages || report.hasManyImages != 0;
    const TileCounters& counted = report.counters;
    hasSmallTiles = counted.numLargeTiles <= counted.numTiles / RARE_TILES;
    const bool hadRoom = !usesCells || counted.numWords <= wordCapacity;
    if (usesCells && (!hadRoom || (report.gaveUp == 0 && counted.numWords < wordCapacity / 2)))
        wordCapacity = counted.numWords + counted.numWords / WAVERING + 1;
    return hadRoom && report.gaveUp == 0 && report.hasManyImages == 0;
}

// The entries are written without waiting for their count, into room for a little more than last time. Only if that
// guess was poor are they written again.
void CommonNeighborsKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    const DeviceScope scope(*device);
    const int numSystems = state.begin(input);
    ListOutput output(state, input, fields, results);
    if (numSystems == 0)
        return output.deliverEmpty();
    usesCells =
        state.getNumPairs() > std::max(MOST_LIST_PAIRS_WITHOUT_CELLS, MOST_SOURCES_WITHOUT_CELLS * state.getNumRows());
    if (!input.hasManyLattices() && !input.getLattice(0).hasSingleImage(state.getSettings().cutoff))
        takesManyImages = true;
    const int64_t guess = lastLength <= LONGEST_GUESS ? lastLength + lastLength / WAVERING : 0;

    bool isGuarded = true;
    do {
        InterruptScope::check();
        state.clearReport();
        points.gather.queue(input, Use::Unwrapped, [&] {
            count(input, isGuarded, output.getOffsets());
            if (guess > 0) {
                output.allocate(guess);
                write(fields, input.getDimensions(), output, guess);
            }
        });
        device->finish();
    } while (!acceptCount(input, output, isGuarded));

    const int64_t numEntries = state.scan.getTotal();
    if (numEntries > guess || 2 * numEntries <= guess) {
        output.release();
        output.requireRoom(static_cast<double>(numEntries), false, Remedy::neighbors);
        if (numEntries > Limits::rowLength)
            requireRowLengths();
        InterruptScope::check();
        output.allocate(numEntries);
        state.clearReport();
        write(fields, input.getDimensions(), output, numEntries);
        device->finish();
    }
    lastLength = numEntries;
    output.deliver(numEntries);
}

} // namespace DensityPlugin
