#include "Gather.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

constexpr int64_t ELEMENTS_PER_BATCH = 1 << 18;
constexpr int MOST_FRAMES_PER_BATCH = 4096;
/** The blocks that share the gathering of a batch. */
constexpr int MOST_PARTS = 384;

Geometry describe(const Lattice& lattice) {
    Geometry geometry{};
    const Box& axes = lattice.getAxes();
    for (int k = 0; k < 3; k++) {
        const Vec3& vector = lattice.getBasis()[k];
        geometry.box[k] = toPosition(lattice.getBox()[k]);
        geometry.reciprocal[k] = toPosition(lattice.getReciprocal()[k]);
        geometry.basisShifts[k] = toPosition(lattice.getBasisShifts()[k]);
        geometry.axes[k] = toPosition(axes[k]);
        geometry.basis[k] = {vector.dot(axes[0]), k > 0 ? vector.dot(axes[1]) : 0, k > 1 ? vector.dot(axes[2]) : 0};
        if (k >= lattice.getNumPeriodic())
            geometry.basis[k] = {k == 0 ? 1.0 : 0.0, k == 1 ? 1.0 : 0.0, k == 2 ? 1.0 : 0.0};
        geometry.widths[k] = lattice.getWidth(k);
    }
    geometry.numPeriodic = lattice.getNumPeriodic();
    for (const Vec3& image : lattice.getCloserImages())
        geometry.closerImages[geometry.numCloserImages++] = toPosition(image);
    return geometry;
}

} // namespace

void Gather::setPoints(const PointSet& points) {
    std::vector<char> flags(points.numAtoms);
    for (const int atom : points.listUsedAtoms())
        flags[atom] = 1;
    isUsed.assign(flags);
    cellOffsets.setAtoms(std::move(flags));
}

int Gather::getBatchSize(const Input& input, int64_t work) {
    const int64_t perFrame =
        std::max<int64_t>({1, work, input.getNumAtoms() + static_cast<int64_t>(input.getProbes().size())});
    return static_cast<int>(std::clamp<int64_t>(ELEMENTS_PER_BATCH / perFrame, 1, MOST_FRAMES_PER_BATCH));
}

void Gather::withOffsets(const Input& source, bool needsOffsets, bool willWait, const std::function<void()>& enqueue) {
    usesOffsets = needsOffsets && source.isLive();
    const bool checksFirst = usesOffsets && (!willWait || cellOffsets.areLikelyStale());
    if (checksFirst)
        cellOffsets.refresh();
    device.queueTogether(enqueue);
    if (usesOffsets && !checksFirst && cellOffsets.refresh())
        device.queueTogether(enqueue);
}

void Gather::uploadGeometries(const Input& source, int64_t firstFrame) {
    bool isShared = true;
    for (int frame = 1; frame < numFrames && isShared; frame++)
        isShared = source.getLattice(firstFrame + frame) == source.getLattice(firstFrame);
    geometryStride = isShared ? 0 : 1;
    if (isShared && uploadedLattice == source.getLattice(firstFrame))
        return;
    std::vector<Geometry> list;
    skewed = false;
    for (int frame = 0; frame < (isShared ? 1 : numFrames); frame++) {
        const Geometry& g = list.emplace_back(describe(source.getLattice(firstFrame + frame)));
        skewed = skewed || g.basis[1].x != 0 || g.basis[2].x != 0 || g.basis[2].y != 0;
    }
    uploadedLattice.reset();
    geometries.assign(list);
    if (isShared)
        uploadedLattice = source.getLattice(firstFrame);
}

Arguments Gather::describeContext() {
    OpenMM::ComputeContext& context = device.getContext();
    Box box;
    context.getPeriodicBoxVectors(box[0], box[1], box[2]);
    return Arguments(context.getPosq(),
                     context.getUseMixedPrecision() ? context.getPosqCorrection() : context.getPosq(),
                     context.getAtomIndexArray(), cellOffsets.buffer, usesOffsets ? cellOffsets.getNumberSize() : 0,
                     toPosition(box[0]), toPosition(box[1]), toPosition(box[2]));
}

void Gather::run(const Input& source, int64_t firstFrame, int count, Cleared first, Cleared second) {
    const auto numProbes = static_cast<int>(source.getProbes().size());
    numFrames = count;
    numPositions = source.getNumAtoms() + numProbes;
    numParts =
        static_cast<int>(std::max<int64_t>(1, std::min(divideUp(numPositions, BLOCK), divideUp(MOST_PARTS, count))));
    uploadGeometries(source, firstFrame);
    if (numProbes > 0)
        probes.assign(source.getProbes());
    positions.fit<Position>(static_cast<int64_t>(numFrames) * numPositions);
    partBounds.fit<double>(static_cast<int64_t>(numFrames) * numParts * NUM_BOUNDS);

    std::string defines = defineIf(source.isLive(), "LIVE");
    if (!source.isLive()) {
        const Frames& frames = source.getFrames();
        const int64_t frameBytes = frames.numAtoms * frames.dimensions * sizeOf(frames.type);
        device.upload(input.fit<char>(frameBytes * count).get(), 0,
                      static_cast<const char*>(frames.data) + firstFrame * frameBytes, frameBytes * count);
        defines = defineIf(true, "INPUT_TYPE", frames.type == DataType::Float32 ? "float" : "double");
    }
    device.launch({"gather.cc", "gather", defines}, static_cast<int64_t>(numFrames) * numParts * BLOCK, BLOCK,
                  source.isLive() ? describeContext() : Arguments(input, source.getDimensions()), isUsed, probes,
                  geometries, geometryStride, source.getNumAtoms(), numProbes, numFrames, numParts, positions,
                  partBounds, first.buffer != nullptr ? *first.buffer : nothing, static_cast<int>(first.bytes / 4),
                  second.buffer != nullptr ? *second.buffer : nothing, second.bytes / 4);
}

} // namespace DensityPlugin
