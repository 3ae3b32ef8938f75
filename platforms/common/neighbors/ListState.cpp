#include "ListState.h"
#include "host/HostResults.h"
#include <algorithm>
#include <utility>

namespace DensityPlugin {

static_assert(MOST_IMAGES == Limits::images);

void ListState::configure(std::shared_ptr<const NeighborSettings> newSettings) {
    settings = std::move(newSettings);
    points.setPoints(settings->points);
    inBothSets.assign(settings->inBothSets);
    types.assign(settings->types);
    thresholds.assign(settings->hasTypes() ? settings->thresholds : std::vector<double>{settings->threshold});
}

int ListState::begin(const Input& input) {
    Gather::requireBatch(input, input.getNumSystems());
    points.followSystems(settings->points, input);
    const auto numSystems = static_cast<int>(input.getNumSystems());
    numRows = mostSources = 0;
    numPairs = 0;
    for (int system = 0; system < numSystems; system++) {
        const int rows = points.countRows(system);
        const int sources = points.countSources(system);
        numRows += rows;
        numPairs += static_cast<double>(rows) * sources;
        mostSources = std::max(mostSources, sources);
    }
    return numSystems;
}

std::string ListState::getRuleDefines() const {
    return defineIf(points.hasGroups(), "HAS_GROUPS") + defineIf(settings->half, "HALF_LIST");
}

Arguments ListState::describeRules() {
    return Arguments(points.groups, inBothSets, types, settings->numTypes, thresholds, settings->cutoff);
}

Arguments ListState::describeResultRows() {
    return Arguments(points.getSystems() && !points.getSystems()->rows.empty(), points.resultRows);
}

void ListState::clearReport() {
    const ListReport clear{};
    if (!std::exchange(isReportClear, false))
        device.upload(report.get(), 0, &clear, sizeof(clear));
}

ListReport ListState::readReport() {
    const ListReport r = *report.read<ListReport>();
    isReportClear = r.gaveUp == 0 && r.hasManyImages == 0 && r.crowdedSystem == 0 && r.overflowedAtom == 0;
    return r;
}

ListOutput::ListOutput(ListState& state, const Input& input, const NeighborFields& fields, Results& results)
    : state(state), input(input), fields(fields), results(results), isStack(!input.stackShape({}).empty()),
      offsets(state.device, getScratch("offsets"), results,
              {"offsets", DataType::Int64, input.stackShape({state.points.getNumParticles() + 1})}, Remedy::frames) {
    if (isStack)
        state.batchOffsets.fit<int64_t>(state.getNumRows() + 1);
}

void ListOutput::requireRoom(double numEntries, bool isEstimate, const char* remedy) {
    const double bytes = countEntryBytes(numEntries, fields, input.getDimensions());
    if (bytes <= ALWAYS_AVAILABLE)
        return;
    const double margin = isEstimate ? ESTIMATE_MARGIN : 1;
    const std::string what = describeList(numEntries, isEstimate);
    if (!results.wantsDeviceArrays() && bytes > margin * getAvailableHostMemory())
        requireHostMemory(bytes, what, remedy);
    if (isEstimate ? bytes > margin * state.device.getFreeMemory()
                   : numEntries * sizeof(int) > static_cast<double>(getScratch("indices").getBytes()))
        requireDeviceMemory(state.device, bytes, what, remedy);
}

void ListOutput::allocate(int64_t capacity) {
    arrays.clear();
    for (const ArraySpec& spec : describeEntryArrays(capacity, fields, input.getDimensions()))
        arrays.try_emplace(spec.name, state.device, getScratch(spec.name), results, spec, Remedy::neighbors);
}

Arguments ListOutput::describeEntries() {
    const auto find = [&](const char* name) -> Memory& {
        return arrays.at(arrays.count(name) > 0 ? name : "indices").get();
    };
    const EntryFormat format = {fields.distances ? 1 : 0, fields.vectors ? 1 : 0, fields.shifts ? 1 : 0,
                                fields.type == DataType::Float32 ? 1 : 0, input.getDimensions()};
    return Arguments(find("indices"), find("distances"), find("vectors"), find("shifts"), format, state.report);
}

void ListOutput::deliverEmpty() {
    const int64_t zero = 0;
    state.device.upload(getOffsets(), 0, &zero, sizeof(zero));
    state.clearReport();
    allocate(0);
    state.device.finish();
    deliver(0);
}

void ListOutput::deliver(int64_t numEntries) {
    Device& device = state.device;
    if (isStack) {
        const auto numFrames = static_cast<int>(input.getNumFrames());
        const int rowsPerFrame = state.points.getNumParticles();
        device.launch({"listForms.cc", "splitOffsets", ""}, int64_t{numFrames} * (rowsPerFrame + 1) + 1, BLOCK,
                      state.batchOffsets, numFrames, rowsPerFrame, offsets.get(),
                      state.frameOffsets.fit<int64_t>(numFrames + 1));
        const ArraySpec spec = {"frameOffsets", DataType::Int64, {numFrames + 1}};
        device.download(state.frameOffsets.get(), 0, results.allocate(spec), static_cast<size_t>(spec.getBytes()));
    }
    if (const int atom = state.readReport().overflowedAtom; atom != 0)
        failShiftOverflow(atom - 1);
    offsets.deliverFinished();
    for (auto& [name, array] : arrays) {
        array.shorten(numEntries);
        array.deliverFinished();
    }
}

} // namespace DensityPlugin
