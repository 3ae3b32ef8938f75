#include "DeviceSteps.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** Beyond these a kernel's sums no longer fit any registers, and compiling it takes many minutes. */
constexpr int MOST_SUMS = 256;
constexpr size_t MOST_LINES = 50'000;
/** From this many lines on, a pair's terms take longer than listing the pair. */
constexpr size_t FEWEST_COSTLY_LINES = 48;
/** A costly step's lanes are busy only if a subwarp has several pairs for each, so it makes do with fewer threads. */
constexpr int COSTLY_ROW_FACTOR = 8;

size_t countOperations(const Routine& routine) {
    return std::count_if(routine.code.begin(), routine.code.end(),
                         [](const Node& node) { return node.op != Op::Constant && node.op != Op::Negate; });
}

void reserve(Device& device, Buffer& buffer, int64_t bytes) {
    if (static_cast<size_t>(bytes) > buffer.getBytes())
        requireDeviceMemory(device, static_cast<double>(bytes), "what the formula keeps for each atom",
                            "use fewer sums or fewer points");
    buffer.fit<char>(bytes);
}

std::string defineSides(const Step& step) {
    return defineIf(step.columns && step.rows == Side::Sources, "ROWS_ARE_SOURCES") +
           defineIf(step.columns == Side::Particles, "COLUMNS_ARE_PARTICLES");
}

} // namespace

DeviceSteps::Kernel DeviceSteps::write(const Step& step, Doubts doubts) {
    const size_t numLines = countOperations(step.routine);
    if (step.countOutputs() > MOST_SUMS || numLines > MOST_LINES)
        fail("the formula is too large for a GPU: the pass that has ", step.place, " makes ", step.countOutputs(),
             " numbers for each atom in ", numLines, " operations, and the limits are ", MOST_SUMS, " and ", MOST_LINES,
             "; merge sums that are only added, or use the CPU platform");
    const bool isCostly = step.columns && numLines >= FEWEST_COSTLY_LINES;
    // The blocks that a processor should hold, which sets the registers of a thread.
    const int numResident = isCostly ? 4 : step.countOutputs() > 1 ? 6 : 8;
    return {defineRoutine(step.routine, step.columns ? doubts : Doubts::None) +
                defineIf(step.yield == Step::Yield::Values, "YIELDS_VALUES") +
                defineIf(step.yield == Step::Yield::Gradient, "YIELDS_GRADIENT") + defineSides(step) +
                defineIf(isCostly, "USES_LISTS") + defineIf(true, "RESIDENT_BLOCKS", std::to_string(numResident)),
            isCostly};
}

void DeviceSteps::configure(std::shared_ptr<const Program> newProgram, double newRange) {
    std::vector<Kernel> newForward, newBackward;
    for (const Step& step : newProgram->forward)
        newForward.push_back(write(step, Doubts::OfValues));
    for (const Step& step : newProgram->backward)
        newBackward.push_back(write(step, Doubts::OfSlopes));
    forward = std::move(newForward);
    backward = std::move(newBackward);
    program = std::move(newProgram);
    range = program->hasPairs() ? newRange : std::numeric_limits<double>::infinity();
    tileStates.clear();
    operands.configure(program->operands);
}

int DeviceSteps::chooseSubwarpBits(int64_t numRows, bool isCostly) const {
    return points.chooseSubwarpBits(numRows * (isCostly ? COSTLY_ROW_FACTOR : 1));
}

int DeviceSteps::describePlan(int64_t system) const {
    int plan = 0;
    for (const bool isCostly : {false, true})
        for (const int numRows : {points.countRows(system), points.countSources(system)})
            plan = 8 * plan + chooseSubwarpBits(numRows, isCostly);
    return plan;
}

void DeviceSteps::goForward(const Input& input, int64_t firstSystem, int numSystems, int slot, bool mayWait,
                            bool isForForces, RowSums& rowSums) {
    followGlobals(input);
    if (std::isfinite(range))
        points.placeInCells(input, firstSystem, numSystems, range,
                            isForForces ? CellOrder::FixedWithRows : CellOrder::Fixed, slot);
    else
        points.placeForTiles(input, firstSystem, numSystems, range, slot);
    reserve(device, records, points.gather.countBatchPositions() * program->numSlots * (points.isWide() ? 8 : 4));
    rowSums.reserve(points, [](int) { return 1; });
    std::set<Sides> written;
    writeLists(program->forward, forward, written);
    if (isForForces)
        writeLists(program->backward, backward, written);
    for (size_t k = 0; k < forward.size(); k++)
        launch(program->forward[k], forward[k], {rowSums.sums, unused, unused, unused}, mayWait);
}

void DeviceSteps::goBack(Buffer& weights, Buffer& forceSums, Buffer& slopes) {
    for (size_t k = 0; k < backward.size(); k++)
        launch(program->backward[k], backward[k], {unused, weights, forceSums, slopes}, false);
}

int DeviceSteps::countRows(const Step& step) const {
    return step.rows == Side::Sources ? points.getNumPoints() - points.getFirstSourcePoint() : points.getNumRows();
}

void DeviceSteps::writeLists(const std::vector<Step>& steps, const std::vector<Kernel>& kernels,
                             std::set<Sides>& written) {
    for (size_t k = 0; k < steps.size() && std::isfinite(range); k++) {
        const Step& step = steps[k];
        if (!kernels[k].isCostly || !written.emplace(step.rows, *step.columns).second)
            continue;
        const int numRows = countRows(step);
        Buffer& list = lists.try_emplace({step.rows, *step.columns}, device).first->second;
        reserve(device, list, int64_t{numRows} * SHORT_LIST_SIZE * int64_t{sizeof(int)});
        points.launchSubwarps({"shortLists.cc", "writeShortLists", points.getDefines() + defineSides(step)}, numRows,
                              chooseSubwarpBits(numRows, true), Arguments(numRows, list));
    }
}

void DeviceSteps::launch(const Step& step, const Kernel& kernel, const Arrays& arrays, bool mayWait) {
    constexpr int QUAD = Program::SLOT_ALIGNMENT;
    Gather& gather = points.gather;
    const bool rowsAreSources = step.rows == Side::Sources;
    const int firstPoint = rowsAreSources ? points.getFirstSourcePoint() : 0;
    const int numRows = countRows(step);
    const Arguments rows(points.points, firstPoint, numRows, points.systemOfPoint, points.spans,
                         points.getNumSystems());
    const Arguments places(gather.positions, gather.geometries, gather.getGeometryStride());
    const Arguments slots(records, records, program->numSlots / QUAD, step.firstSlot / QUAD, arrays.values);
    if (!step.columns)
        return device.launch({"atomStep.cc", "runOnAtoms", defineIf(points.isWide(), "WIDE") + kernel.defines}, numRows,
                             TILE_BLOCK, rows, places, operands.getArguments(), slots, arrays.weights, arrays.forceSums,
                             arrays.slopes);

    const std::string defines = points.getDefines() + kernel.defines;
    const Arguments terms(operands.getArguments(), operands.getScalars(points.isWide()), range,
                          squaredThreshold(range));
    if (std::isfinite(range)) {
        const SystemSpan& first = points.spans[0];
        const int bits = chooseSubwarpBits(rowsAreSources ? first.numSources : first.numRows, kernel.isCostly);
        return points.launchSubwarps(
            {"cellStep.cc", "sumOverCells", defines}, numRows, bits,
            Arguments(numRows, kernel.isCostly ? lists.at({step.rows, *step.columns}) : unused, terms, slots));
    }

    TileState& state =
        tileStates.try_emplace(&step, TileState{Tiles(device, points), Table<SumSpan>(device)}).first->second;
    Tiles& tiles = state.tiles;
    tiles.cut(1, 1 + static_cast<int64_t>(step.routine.code.size() / FEWEST_COSTLY_LINES), rowsAreSources,
              step.columns == Side::Particles);
    std::vector<SumSpan> spans(points.getNumSystems());
    int64_t total = 0;
    for (int system = 0; system < points.getNumSystems(); system++) {
        spans[system] = {total, tiles.getNumChunks(system), SUMS_OF_PAIRS};
        total += int64_t{spans[system].numChunks} * step.countOutputs() * tiles.spans[system].numRows;
    }
    state.sumSpans.update(std::move(spans));
    // It only grows, since the steps that were queued before this one use it too.
    partialSums.fit<char>(std::max<int64_t>(total * int64_t{sizeof(double)}, partialSums.getBytes()));
    const Arguments sums(slots, state.sumSpans, partialSums);
    tiles.launch({"tileStep.cc", "sumOverTiles", defines}, mayWait, Arguments(points.spans, places, terms, sums));
    device.launch({"tileStep.cc", "addChunks", defines}, numRows, TILE_BLOCK, rows, tiles.spans, sums);
}

} // namespace DensityPlugin
