#include "Gather.h"
#include "support/Errors.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

constexpr int64_t ELEMENTS_PER_BATCH = 1 << 18;
constexpr int MOST_FRAMES_PER_BATCH = 4096;
/** The blocks that share the gathering of a batch, besides one for each system. */
constexpr int MOST_PARTS = 384;
constexpr int64_t BYTES_PER_CLEARER = 32;
/** Kernels count a batch's particles and sources together in an int. */
constexpr int64_t MOST_POSITIONS = 1 << 29;
/** Uploading a part of each frame takes as long as this many times its size, and this many bytes, in one piece. */
constexpr int64_t PARTIAL_UPLOAD_FACTOR = 3, PARTIAL_UPLOAD_BYTES = 128 << 10;

} // namespace

void Gather::setPoints(const PointSet& points) {
    std::vector<char> flags(points.numAtoms);
    const std::vector<int> atoms = points.listUsedAtoms();
    for (const int atom : atoms)
        flags[atom] = 1;
    runNumber++;
    firstUsed = atoms.empty() ? 0 : atoms.front();
    endUsed = atoms.empty() ? 0 : atoms.back() + 1;
    isUsed.assign(flags);
    cellOffsets.setAtoms(std::move(flags));
}

int Gather::getBatchSize(const Input& input, int64_t work) {
    const int64_t perFrame =
        std::max<int64_t>({1, work, input.getNumAtoms() + static_cast<int64_t>(input.getProbes().size())});
    return static_cast<int>(std::clamp<int64_t>(ELEMENTS_PER_BATCH / perFrame, 1, MOST_FRAMES_PER_BATCH));
}

int Gather::countBatch(const Input& input, int64_t firstSystem) {
    const int64_t remaining = input.getNumSystems() - firstSystem;
    if (!input.isRagged())
        return static_cast<int>(std::min<int64_t>(getBatchSize(input, 0), remaining));
    const auto starts = input.getFrames().systems.begin() + firstSystem;
    const auto ends = starts + 1;
    const int64_t most = std::min(remaining, ELEMENTS_PER_BATCH);
    return std::max(1, static_cast<int>(std::upper_bound(ends, ends + most, *starts + ELEMENTS_PER_BATCH) - ends));
}

void Gather::requireBatch(const Input& input, int64_t numSystems) {
    const int64_t perFrame = input.getNumAtoms() + static_cast<int64_t>(input.getProbes().size());
    const int64_t total = std::max(numSystems, input.isRagged() ? 0 : numSystems * perFrame);
    if (total > MOST_POSITIONS)
        fail("the frames have ", total, " particles together, and the limit for one call is ", MOST_POSITIONS);
}

void Gather::queue(const Input& source, Use use, const std::function<void()>& enqueue) {
    usesOffsets = source.isLive() && !(use == Use::AnyImage && source.isPeriodic(0));
    if (usesOffsets)
        cellOffsets.refresh();
    device.queueTogether(enqueue);
}

int64_t Gather::cutIntoParts(const Input& source, int64_t firstSystem) {
    const int64_t* starts = source.isRagged() ? &source.getFrames().systems[firstSystem] : nullptr;
    const int64_t total = starts != nullptr ? starts[numSystems] - starts[0] : int64_t{numSystems} * numPositions;
    // A system gets parts in proportion to its size.
    const auto perPart = static_cast<int>(std::max<int64_t>(BLOCK, divideUp(total, MOST_PARTS)));
    const int numProbes = numPositions - source.getNumAtoms();
    std::vector<AtomSpan> list(numSystems + 1);
    for (int k = 0; k < numSystems; k++) {
        AtomSpan& span = list[k];
        span.firstAtom = starts != nullptr ? static_cast<int>(starts[k]) : 0;
        span.numAtoms = starts != nullptr ? static_cast<int>(starts[k + 1] - starts[k]) : source.getNumAtoms();
        span.firstPosition = starts != nullptr ? static_cast<int>(-starts[0]) : k * numPositions;
        list[k + 1].firstPart = span.firstPart + 1 + std::max(0, span.numAtoms + numProbes - 1) / perPart;
    }
    spans.update(std::move(list));
    return total;
}

LiveRun Gather::describeLiveRun(const Input& source) const {
    LiveRun run = {runNumber, {}, source.isPeriodic(0), usesOffsets ? cellOffsets.getNumberSize() : 0};
    device.getContext().getPeriodicBoxVectors(run.box[0], run.box[1], run.box[2]);
    return run;
}

Arguments Gather::describeFrames(const Input& source, int64_t firstSystem) {
    const Frames& frames = source.getFrames();
    const bool isRagged = !frames.systems.empty();
    if (const std::optional<DeviceTensor>& tensor = frames.devicePositions) {
        borrowed = device.borrow(*tensor);
        const int64_t frameStride = isRagged ? 0 : tensor->strides[0];
        return Arguments(*borrowed, firstSystem * frameStride, frameStride, tensor->strides[1], tensor->strides[2],
                         frames.dimensions);
    }
    const auto findStart = [&](int64_t system) {
        return (isRagged ? frames.systems[system] : system * frames.numAtoms) * frames.dimensions;
    };
    const int64_t first = findStart(firstSystem);
    const int64_t bytes = (findStart(firstSystem + numSystems) - first) * sizeOf(frames.type);
    const char* data = static_cast<const char*>(frames.data) + first * sizeOf(frames.type);
    const int64_t atomBytes = int64_t{frames.dimensions} * sizeOf(frames.type);
    const int64_t usedBytes = (endUsed - firstUsed) * atomBytes;
    const int64_t frameBytes = frames.numAtoms * atomBytes;
    // A solute is often a small stretch of each frame, and then only that is sent.
    const bool isPartial = !isRagged && frameBytes > PARTIAL_UPLOAD_FACTOR * usedBytes + PARTIAL_UPLOAD_BYTES;
    const bool isWhole = numSystems == source.getNumSystems();
    const auto describe = [&](Memory& memory) {
        return Arguments(memory, isRagged ? -first : 0, isRagged ? 0 : findStart(1), int64_t{frames.dimensions},
                         int64_t{1}, frames.dimensions);
    };
    if (Memory* staged = isWhole && !isPartial ? device.stage(data, bytes) : nullptr)
        return describe(*staged);
    Buffer& buffer = isWhole || isPartial ? input : batches.at(turn ^= 1);
    Memory& memory = buffer.fit<char>(bytes).get();
    if (isPartial)
        for (int64_t offset = firstUsed * atomBytes; offset < bytes; offset += frameBytes)
            device.upload(memory, offset, data + offset, usedBytes);
    else if (isWhole)
        device.upload(memory, 0, data, bytes);
    else
        device.uploadAhead(memory, data, bytes);
    return describe(memory);
}

Arguments Gather::describeCleared(Cleared first, Cleared second) {
    return Arguments(first.buffer != nullptr ? *first.buffer : nothing, first.bytes / 4,
                     second.buffer != nullptr ? *second.buffer : nothing, second.bytes / 4);
}

void Gather::clear(Cleared first, Cleared second) {
    device.launch({"clear.cc", "clearArrays", ""}, divideUp(std::max(first.bytes, second.bytes), BYTES_PER_CLEARER),
                  BLOCK, describeCleared(first, second));
}

void Gather::withOneRun(const Input& source, int64_t system, const std::function<void()>& enqueue) {
    run(source, system, 1);
    isHeld = true;
    const std::shared_ptr<void> release(nullptr, [this](void*) { isHeld = false; });
    enqueue();
}

void Gather::run(const Input& source, int64_t firstSystem, int count, Cleared first, Cleared second) {
    if (isHeld)
        return clear(first, second);
    const auto numProbes = static_cast<int>(source.getProbes().size());
    runNumber++;
    numSystems = count;
    numPositions = source.getNumAtoms() + numProbes;
    numBatchPositions = cutIntoParts(source, firstSystem);
    positions.fit<Position>(numBatchPositions);
    partBounds.fit<double>(int64_t{getNumParts()} * NUM_BOUNDS);
    if (numProbes > 0)
        probes.assign(source.getProbes());
    std::string defines = defineIf(true, "LIVE");
    if (!source.isLive()) {
        const Frames& frames = source.getFrames();
        defines = defineInputType(frames.devicePositions ? frames.devicePositions->type : frames.type);
    }
    const Arguments origin =
        source.isLive() ? cellOffsets.describeContext(usesOffsets) : describeFrames(source, firstSystem);
    boxes.update(source, firstSystem, count);
    device.launch({"gather.cc", "gather", defines}, int64_t{getNumParts()} * BLOCK, BLOCK, origin, isUsed, probes,
                  numProbes, geometries, getGeometryStride(), spans, numSystems, getNumParts(), positions, partBounds,
                  describeCleared(first, second));
}

} // namespace DensityPlugin
