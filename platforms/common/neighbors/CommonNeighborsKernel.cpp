#include "neighbors/NeighborPairs.h"
#include "neighbors/NeighborsKernel.h"
#include "openmmdensity/Interrupt.h"
#include "pairs/PairSearch.h"
#include "runtime/DeviceKernel.h"
#include "runtime/Scan.h"
#include "support/Memory.h"
#include <numeric>

namespace DensityPlugin {

namespace {
/** A list is expected to differ in length from the one before by less than one part in this. */
constexpr int64_t WAVERING = 32;
/** For a list longer than this, waiting for its count costs nothing by comparison. */
constexpr int64_t LONGEST_GUESS = int64_t{1} << 27;
} // namespace

class CommonNeighborsKernel : public DeviceKernel<CalcNeighborsKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void configure(std::shared_ptr<const NeighborSettings> newSettings) override;
    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    /** Launches a kernel of neighbors.cc, with a subwarp for each of `numRows`. */
    void launch(const char* function, int64_t numRows, int subwarpBits, const Arguments& rest);
    /** Expects about `numEntries`, and writes nothing if there are more than `capacity`. */
    void fill(int64_t numEntries, int64_t capacity, Memory& offsets, Memory& indices);
    void describeEntries(Memory& offsets, std::map<std::string, ResultArray>& arrays, int dimensions);
    void countAndScan(bool isGuarded, Memory& offsets);
    int64_t countLargeList(Memory& offsets, const NeighborFields& fields, int dimensions, bool onDevice);
    void requireRoom(double numEntries, bool isEstimate, const NeighborFields& fields, int dimensions, bool onDevice);

    std::shared_ptr<const NeighborSettings> settings;
    PairSearch points{*device, false};
    std::vector<Vec3> images;
    /** Of the settings' last list. */
    int64_t lastLength = 0;
    Buffer inBothSets{*device}, imageOffsets{*device}, counts{*device}, overflow{*device};
    Scan scan{*device};
    /** Scratch for each array of the result, by name. */
    std::map<std::string, Buffer> scratch;
};

const KernelRegistration<CommonNeighborsKernel> registration;

void CommonNeighborsKernel::configure(std::shared_ptr<const NeighborSettings> newSettings) {
    const DeviceScope scope(*device);
    settings = std::move(newSettings);
    lastLength = 0;
    points.setPoints(settings->points);
    inBothSets.assign(settings->inBothSets);
}

void CommonNeighborsKernel::launch(const char* function, int64_t numRows, int subwarpBits, const Arguments& rest) {
    points.launchSubwarps(
        {"neighbors.cc", function, points.getDefines() + defineIf(settings->half, "HALF_LIST")}, numRows, subwarpBits,
        Arguments(inBothSets, imageOffsets, static_cast<int>(images.size()), settings->threshold, rest));
}

void CommonNeighborsKernel::fill(int64_t numEntries, int64_t capacity, Memory& offsets, Memory& indices) {
    // Subwarps are made so large that a warp's rows will usually fit its row buffer.
    const int64_t mean = numEntries / std::max(points.getNumParticles(), 1);
    const int64_t room = mean + mean / 5 + device->getLanes() / 2;
    int bits = points.chooseSubwarpBits(points.getNumParticles());
    while (bits < device->getLaneBits() && room * (device->getLanes() >> bits) > ROW_BUFFER_SIZE)
        bits++;
    launch("fillRows", points.getNumParticles(), bits, Arguments(offsets, indices, capacity));
}

void CommonNeighborsKernel::countAndScan(bool isGuarded, Memory& offsets) {
    const int numRows = points.getNumParticles();
    launch("countRows", numRows, points.chooseSubwarpBits(numRows),
           Arguments(isGuarded, 0, counts.fit<int64_t>(numRows)));
    scan.run(counts.get(), numRows, offsets);
}

void CommonNeighborsKernel::requireRoom(double numEntries, bool isEstimate, const NeighborFields& fields,
                                        int dimensions, bool onDevice) {
    const double bytes = countEntryBytes(numEntries, fields, dimensions);
    if (bytes <= ALWAYS_AVAILABLE)
        return;
    const double margin = isEstimate ? ESTIMATE_MARGIN : 1;
    const std::string what = describeList(numEntries, isEstimate);
    if (!onDevice && bytes > margin * getAvailableHostMemory())
        requireHostMemory(bytes, what, Remedy::neighbors);
    if (isEstimate ? bytes > margin * device->getFreeMemory()
                   : bytes > static_cast<double>(scratch.at("indices").getBytes()))
        requireDeviceMemory(*device, bytes, what, Remedy::neighbors);
}

int64_t CommonNeighborsKernel::countLargeList(Memory& offsets, const NeighborFields& fields, int dimensions,
                                              bool onDevice) {
    const int numRows = points.getNumParticles();
    std::vector<int64_t> lengths(NUM_SAMPLED_ROWS);
    if (numRows > NUM_SAMPLED_ROWS) {
        launch("countRows", NUM_SAMPLED_ROWS, device->getLaneBits(), Arguments(false, NUM_SAMPLED_ROWS, counts));
        device->download(counts.get(), 0, lengths.data(), lengths.size() * sizeof(int64_t));
        const double mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / NUM_SAMPLED_ROWS;
        requireRoom(mean * numRows, true, fields, dimensions, onDevice);
    }
    InterruptScope::check();
    countAndScan(false, offsets);
    lengths.resize(numRows);
    device->download(counts.get(), 0, lengths.data(), lengths.size() * sizeof(int64_t));
    for (int row = 0; row < numRows; row++)
        if (lengths[row] > Limits::rowLength)
            fail("particle ", settings->points.particles[row], " has ", lengths[row], " neighbors, and the limit is ",
                 Limits::rowLength, "; ", Remedy::neighbors);
    return scan.getTotal();
}

void CommonNeighborsKernel::describeEntries(Memory& offsets, std::map<std::string, ResultArray>& arrays,
                                            int dimensions) {
    Memory& indices = arrays.at("indices").get();
    const auto field = [&](const char* name) {
        const bool isWanted = arrays.count(name) > 0;
        return Arguments(isWanted, isWanted ? arrays.at(name).get() : indices);
    };
    int overflowingAtom = NO_ATOM;
    device->upload(overflow.get(), 0, &overflowingAtom, sizeof(int));
    launch("describeEntries", points.getNumParticles(), device->getLaneBits(),
           Arguments(offsets, indices, dimensions, field("distances"), field("vectors"), field("shifts"), overflow));
    if (arrays.count("shifts") > 0)
        device->download(overflow.get(), 0, &overflowingAtom, sizeof(int));
    if (overflowingAtom != NO_ATOM)
        failShiftOverflow(overflowingAtom);
}

// The rows are filled without waiting for their count, into room for a little more than last time. Only if that guess
// was poor are they filled again.
void CommonNeighborsKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    if (input.isRagged() || !input.stackShape({}).empty() || settings->hasTypes() || fields.type != DataType::Float64)
        fail("GPU platforms do not yet list batches or stacks, by types or in float32");
    const DeviceScope scope(*device);
    const int numRows = points.getNumParticles();
    const int dimensions = input.getDimensions();
    const bool onDevice = results.wantsDeviceArrays();
    if (auto current = input.getLattice(0).listImageOffsets(settings->cutoff); current != images) {
        imageOffsets.assign(current);
        images = std::move(current);
    }
    for (const char* name : {"offsets", "indices", "distances", "vectors", "shifts"})
        scratch.try_emplace(name, *device);

    ResultArray offsets(*device, scratch.at("offsets"), results, {"offsets", DataType::Int64, {numRows + 1}},
                        Remedy::neighbors);
    std::map<std::string, ResultArray> arrays;
    const auto addArray = [&](const ArraySpec& spec) -> ResultArray& {
        return arrays.try_emplace(spec.name, *device, scratch.at(spec.name), results, spec, Remedy::neighbors)
            .first->second;
    };
    const int64_t guess = lastLength <= LONGEST_GUESS ? lastLength + lastLength / WAVERING : 0;
    points.gather.withOffsets(input, true, true, [&] {
        points.placeInCells(input, 0, 1, settings->cutoff, CellOrder::Any, 0);
        countAndScan(true, offsets.get());
        if (guess > 0)
            fill(lastLength, guess, offsets.get(), addArray({"indices", DataType::Int32, {guess}}).get());
    });
    device->finish();
    points.requireFinite(input, 0, 1, 0);
    int64_t numEntries = scan.getTotal();
    const bool isFilled = numEntries <= guess && 2 * numEntries > guess;
    if (!isFilled)
        arrays.clear();
    if (numEntries >= UNCOUNTED_ROW)
        numEntries = countLargeList(offsets.get(), fields, dimensions, onDevice);
    requireRoom(static_cast<double>(numEntries), false, fields, dimensions, onDevice);
    InterruptScope::check();

    for (const ArraySpec& spec : describeEntryArrays(numEntries, fields, dimensions))
        addArray(spec);
    arrays.at("indices").shorten(numEntries);
    if (!isFilled)
        fill(numEntries, numEntries, offsets.get(), arrays.at("indices").get());
    lastLength = numEntries;
    if (fields.any())
        describeEntries(offsets.get(), arrays, dimensions);
    offsets.deliver();
    for (auto& entry : arrays)
        entry.second.deliver();
}

} // namespace DensityPlugin
