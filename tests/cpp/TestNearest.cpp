// The k nearest, and the C++ forms of batches and stacks. The Python tests try their hard inputs against brute force.

#include "support/Checks.h"
#include <numeric>

namespace DensityPlugin::Testing {

namespace {

/** Every field, and no cutoff. */
NeighborOptions withAllFields() {
    NeighborOptions options;
    options.fields = {true, true, true};
    return options;
}

/** The first k of each row of a list within a cutoff, by distance and otherwise in its order. */
NeighborList keepNearest(const NeighborList& all, int k) {
    NeighborList nearest = {{0}, {}, {}, {}, {}};
    for (size_t row = 0; row + 1 < all.offsets.size(); row++) {
        std::vector<int64_t> entries(all.offsets[row + 1] - all.offsets[row]);
        std::iota(entries.begin(), entries.end(), all.offsets[row]);
        std::stable_sort(entries.begin(), entries.end(),
                         [&](int64_t a, int64_t b) { return all.distances[a] < all.distances[b]; });
        entries.resize(std::min<size_t>(entries.size(), k));
        for (const int64_t entry : entries) {
            nearest.indices.push_back(all.indices[entry]);
            nearest.distances.push_back(all.distances[entry]);
            for (int axis = 0; axis < 3; axis++) {
                nearest.vectors.push_back(all.vectors[3 * entry + axis]);
                nearest.shifts.push_back(all.shifts[3 * entry + axis]);
            }
        }
        nearest.offsets.push_back(static_cast<int64_t>(nearest.indices.size()));
    }
    return nearest;
}

bool isSameList(const NeighborList& a, const NeighborList& b) {
    return std::tie(a.offsets, a.indices, a.distances, a.vectors, a.shifts) ==
           std::tie(b.offsets, b.indices, b.distances, b.vectors, b.shifts);
}

} // namespace

TEST_P(OnPlatform, NearestAreTheFirstOfAListByDistance) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "the Python tests compile these kernels";
    for (const Scene& scene : {makeLiquid(300, 1, Shape::skewed()), makeLiquid(3, 2), makeLattice(6, 0.25)}) {
        const double ample = scene.size() < 10 ? 1.5 : 0.9;
        const NeighborList all = analyzer().neighbors(scene.getFrames(), ample, {}, false, withAllFields().fields);
        for (const int k : {1, 7, 16, 33, 130}) {
            const NeighborList found = analyzer().nearest(scene.getFrames(), k, withAllFields());
            EXPECT_EQ(found.indices.size(), scene.positions.size() * k);
            EXPECT_TRUE(isSameList(found, keepNearest(all, k))) << k << " of " << scene.size();
        }
    }
}

TEST_P(OnPlatform, ListsOfABatchCountThroughItAndThoseOfAStackStartAgain) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "the Python tests compile these kernels";
    const std::vector<Vec3> line = {{0, 0, 0}, {0.1, 0, 0}, {0.2, 0, 0}, {0, 0, 0}, {1, 0, 0}, {1.1, 0, 0}};
    NeighborOptions options;
    options.cutoff = 0.15;
    Frames batch(line);
    batch.systems = {0, 3, 6};
    EXPECT_EQ(analyzer().neighbors(batch, options).indices, std::vector<int32_t>({1, 0, 2, 1, 5, 4}));
    EXPECT_EQ(analyzer().nearest(batch, 1).indices, std::vector<int32_t>({1, 0, 1, 4, 5, 4}));

    Frames stack(line);
    stack.numFrames = 2;
    stack.numAtoms = 3;
    NeighborList lists;
    std::vector<int64_t> frameOffsets;
    VectorResults results = lists.asResults();
    analyzer().neighbors(stack, options, results.bind("frameOffsets", frameOffsets));
    EXPECT_EQ(lists.offsets, std::vector<int64_t>({0, 1, 3, 4, 0, 0, 1, 2}));
    EXPECT_EQ(lists.indices, std::vector<int32_t>({1, 0, 2, 1, 2, 1}));
    EXPECT_EQ(frameOffsets, std::vector<int64_t>({0, 4, 6}));
}

TEST_P(OnPlatform, ListOptionsThatCannotBeMetAreRefused) {
    const Scene scene = makeLiquid(3, 1);
    NeighborOptions options;
    EXPECT_ERROR(analyzer().neighbors(scene.getFrames(), options), "needs a cutoff");
    options.cutoffs = {{0.3, 0.2}, {0.2}};
    options.types = {0, 1, 0};
    EXPECT_ERROR(analyzer().neighbors(scene.getFrames(), options), "cutoffs must be square");
    options.cutoff = 0.3;
    EXPECT_ERROR(analyzer().neighbors(scene.getFrames(), options), "either cutoff or cutoffs");
    options.fields.type = DataType::Float32;
    EXPECT_ERROR(analyzer().nearest(scene.getFrames(), 2, options), "pass Results to get float32");
}

TEST_P(OnPlatform, InterruptStopsListsOfATiltedSlabAndTheNearest) {
    if (target().isGpu())
        GTEST_SKIP() << "a GPU is done with these before it looks for an interrupt";
    Scene slab = makeScene({{0, 0, 0}, {0.1, 0, 0}, {2e4, 2e4, 2e4}}, Box{Vec3(1, -1, 0), Vec3(1, 1, -2), Vec3()});
    slab.periodic = {true, true, false};
    {
        const InterruptScope scope([] { throw std::range_error("interrupted"); });
        EXPECT_THROW(analyzer().neighbors(slab.getFrames(), 0.3), std::range_error);
        EXPECT_THROW(analyzer().nearest(slab.getFrames(), 5), std::range_error);
    }
    EXPECT_NEIGHBORS(slab, 0.3);
}

} // namespace DensityPlugin::Testing
