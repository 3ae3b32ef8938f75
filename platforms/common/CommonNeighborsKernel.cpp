#include "CommonKernels.h"
#include "openmmdensity/Interrupt.h"
#include "openmmdensity/internal/NeighborPairs.h"
#include "openmmdensity/internal/Validation.h"
#include <numeric>

namespace DensityPlugin {

void CommonNeighborsKernel::setJob(std::shared_ptr<const NeighborJob> newJob) {
    const DeviceScope scope(*device);
    job = std::move(newJob);
    points.setPoints(job->points);
    inBothSets.assign(job->inBothSets);
}

void CommonNeighborsKernel::launch(const char* function, int64_t numRows, const Arguments& rest) {
    device->launch({"neighbors.cc", function, points.getDefines() + defineIf(job->half, "HALF_LIST")},
                   numRows * device->getLanes(), BLOCK, points.getCellArguments(), inBothSets, imageOffsets,
                   static_cast<int>(images.size()), job->threshold, rest);
}

void CommonNeighborsKernel::countAndScan(bool isGuarded, Memory& offsets) {
    const int numRows = points.getNumParticles();
    launch("countRows", numRows, Arguments(isGuarded, 0, counts.fit<int64_t>(numRows)));
    scan(*device, "", counts, Arguments(numRows), numRows, segmentSums, offsets, total);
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
        launch("countRows", NUM_SAMPLED_ROWS, Arguments(false, NUM_SAMPLED_ROWS, counts));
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
            fail("particle ", job->points.particles[row], " has ", lengths[row], " neighbors, and the limit is ",
                 Limits::rowLength, "; ", Remedy::neighbors);
    return *total.read<int64_t>();
}

void CommonNeighborsKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    const DeviceScope scope(*device);
    const int numRows = points.getNumParticles();
    const int dimensions = input.getDimensions();
    const bool onDevice = results.wantsDeviceArrays();
    if (auto current = input.getLattice(0).listImageOffsets(job->cutoff); current != images) {
        imageOffsets.assign(current);
        images = std::move(current);
    }
    for (const char* name : {"offsets", "indices", "distances", "vectors", "shifts"})
        scratch.try_emplace(name, *device);

    ResultArray offsets(*device, scratch.at("offsets"), results, {"offsets", DataType::Int64, {numRows + 1}},
                        Remedy::neighbors);
    points.gather.withOffsets(input, true, true, [&] {
        points.placeInCells(input, 0, job->cutoff, false, 0);
        countAndScan(true, offsets.get());
    });
    device->finish();
    points.requireFinite(input, 0, 1, 0);
    int64_t numEntries = *total.read<int64_t>();
    if (numEntries >= UNCOUNTED_ROW)
        numEntries = countLargeList(offsets.get(), fields, dimensions, onDevice);
    requireRoom(static_cast<double>(numEntries), false, fields, dimensions, onDevice);
    InterruptScope::check();

    std::map<std::string, ResultArray> arrays;
    for (const ArraySpec& spec : describeEntryArrays(numEntries, fields, dimensions))
        arrays.try_emplace(spec.name, *device, scratch.at(spec.name), results, spec, Remedy::neighbors);
    Memory& indices = arrays.at("indices").get();
    launch("fillRows", numRows, Arguments(offsets.get(), indices));
    device->launch({"sortRows.cc", "sortRows", ""}, int64_t{numRows} * device->getLanes(), TILE_BLOCK, offsets.get(),
                   numRows, indices);
    if (fields.any()) {
        const auto field = [&](const char* name) {
            const bool isWanted = arrays.count(name) > 0;
            return Arguments(isWanted, isWanted ? arrays.at(name).get() : indices);
        };
        int overflowingAtom = NO_ATOM;
        device->upload(overflow.get(), 0, &overflowingAtom, sizeof(int));
        launch("describeEntries", numRows,
               Arguments(offsets.get(), indices, dimensions, field("distances"), field("vectors"), field("shifts"),
                         overflow));
        if (fields.shifts)
            device->download(overflow.get(), 0, &overflowingAtom, sizeof(int));
        if (overflowingAtom != NO_ATOM)
            failShiftOverflow(overflowingAtom);
    }
    offsets.deliver();
    for (auto& entry : arrays)
        entry.second.deliver();
}

} // namespace DensityPlugin
