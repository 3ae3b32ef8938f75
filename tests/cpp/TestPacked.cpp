// Packed indices, distances and triplet sums, and fingerprints.

#include "support/Checks.h"
#include <cmath>

namespace DensityPlugin::Testing {

namespace {

__extension__ using Wide = __int128;

/** The number of pairs i < j < n before row i. */
int64_t countPairsBefore(Wide i, Wide n) {
    return static_cast<int64_t>(i * (n - 1) - i * (i - 1) / 2);
}

Wide tetrahedral(Wide n) {
    return n * (n + 1) * (n + 2) / 6;
}

template <class Number>
PackedRange makeRange(int64_t start, std::optional<int64_t> count) {
    return {start, count, sizeof(Number) == 4 ? DataType::Float32 : DataType::Float64};
}

template <class Number>
AssertionResult computesDistances(Analyzer& analyzer, const Target& target, const Scene& scene, int64_t start = 0,
                                  std::optional<int64_t> count = {}) {
    std::vector<Number> actual;
    analyzer.distances(scene.getFrames(), makeRange<Number>(start, count), VectorResults().bind("distances", actual));
    const int n = scene.size();
    const int64_t end = count ? start + *count : countPairsBefore(n, n);
    std::vector<double> expected;
    for (int i = 0; i < n; i++) {
        const int64_t first = countPairsBefore(i, n);
        const int64_t low = std::max(start, first), high = std::min(end, countPairsBefore(i + 1, n));
        if (low >= high)
            continue;
        const auto columns = countUp(int(i + 1 + low - first), int(i + 1 + high - first));
        for (const double r : bruteDistances(scene, scene.positions[i], columns))
            expected.push_back(r);
    }
    const double bound = target.isDouble() && sizeof(Number) == 8 ? 1e-12 : 1e-6;
    return areClose({actual.begin(), actual.end()}, expected, bound * findLargest(expected))
           << " for " << n << " atoms from " << start;
}

template <class Number>
AssertionResult computesTripletSums(Analyzer& analyzer, int n, int64_t start = 0, std::optional<int64_t> count = {}) {
    Random random(n);
    std::vector<Number> values(n), actual;
    for (Number& value : values)
        value = static_cast<Number>(random.uniform(-1, 1));
    analyzer.tripletSums(values.data(), n, makeRange<Number>(start, count), VectorResults().bind("sums", actual));
    const auto size = static_cast<size_t>(count.value_or(static_cast<int64_t>(tetrahedral(n)) - start));
    std::vector<double> expected;
    int64_t toSkip = start;
    for (int z = 0; z < n && expected.size() < size; z++) {
        if (const int64_t inPlane = int64_t{n - z} * (n - z + 1) / 2; toSkip >= inPlane) {
            toSkip -= inPlane;
            continue;
        }
        for (int y = z; y < n && expected.size() < size; y++) {
            const int64_t skipped = std::min<int64_t>(toSkip, n - y);
            toSkip -= skipped;
            for (int64_t x = y + skipped; x < n && expected.size() < size; x++)
                expected.push_back((values[z] + values[y]) + values[x]);
        }
    }
    return areClose({actual.begin(), actual.end()}, expected, 0) << " for " << n << " values from " << start;
}

} // namespace

TEST(Host, PackedIndicesFollowTheNestedLoops) {
    for (int64_t n = 0; n < 20; n++) {
        int64_t pair = 0, triplet = 0;
        for (int64_t a = 0; a < n; a++) {
            for (int64_t b = a + 1; b < n; b++, pair++) {
                ASSERT_EQ(pairToIndex(a, b, n), pair);
                ASSERT_EQ(indexToPair(pair, n), (std::array{a, b}));
            }
            for (int64_t b = a; b < n; b++) {
                for (int64_t c = b; c < n; c++, triplet++) {
                    ASSERT_EQ(tripletToIndex(a, b, c, n), triplet);
                    ASSERT_EQ(indexToTriplet(triplet, n), (std::array{a, b, c}));
                }
            }
        }
        EXPECT_EQ(countPairs(n), pair);
        EXPECT_EQ(countTriplets(n), triplet);
    }
}

// A square or cube root in double goes wrong first at the ends of rows, so those are what is tried.
TEST(Host, PackedIndicesAreExactUpToTheLimit) {
    std::mt19937_64 random(1);
    const auto pick = [&](int64_t low, int64_t high) {
        const auto span = static_cast<uint64_t>(high - low + 1);
        const auto step = static_cast<int64_t>((random() % span) >> (random() % 3 == 0 ? 0 : random() % 33));
        return random() % 2 == 0 ? low + step : high - step;
    };
    for (int trial = 0; trial < 100'000; trial++) {
        int64_t n = pick(2, int64_t{1} << 32);
        const int64_t i = pick(0, n - 2), j = pick(i + 1, n - 1);
        const int64_t pair = countPairsBefore(i, n) + (j - i - 1);
        ASSERT_EQ(pairToIndex(i, j, n), pair);
        ASSERT_EQ(indexToPair(pair, n), (std::array{i, j}));

        n = pick(1, 3'810'777);
        const int64_t z = pick(0, n - 1), y = pick(z, n - 1), x = pick(y, n - 1);
        const auto triplet =
            static_cast<int64_t>(tetrahedral(n) - tetrahedral(n - z) + countPairsBefore(y - z, n - z + 1) + (x - y));
        ASSERT_EQ(tripletToIndex(z, y, x, n), triplet);
        ASSERT_EQ(indexToTriplet(triplet, n), (std::array{z, y, x}));
    }
    EXPECT_ERROR(countPairs((int64_t{1} << 32) + 1), "4294967297");
    EXPECT_ERROR(countTriplets(3'810'779), "3810779");
    EXPECT_ERROR(indexToPair(45, 10), "45", "out of range");
    EXPECT_ERROR(indexToTriplet(-1, 10), "-1", "out of range");
    EXPECT_ERROR(pairToIndex(3, 3, 10), "i < j");
    EXPECT_ERROR(tripletToIndex(3, 2, 4, 10), "z <= y");
}

TEST_P(OnPlatform, PackedDistancesInFull) {
    for (const int size : listAwkwardSizes(256)) {
        EXPECT_TRUE(computesDistances<double>(analyzer(), target(), makeLiquid(size, size).withoutBox()));
        EXPECT_TRUE(computesDistances<float>(analyzer(), target(), makeLiquid(size, size).withoutBox()));
    }
    Random random(1);
    for (const Box& shape : Shape::all()) {
        const Scene scene = makeLiquid(90, 1, shape);
        EXPECT_TRUE(computesDistances<double>(analyzer(), target(), scene.scattered(5, random)));
        EXPECT_TRUE(computesDistances<float>(analyzer(), target(), scene.scattered(5, random)));
        EXPECT_TRUE(computesDistances<float>(analyzer(), target(), scene.withoutBox().translated({1000, 0, 0})));
    }
    EXPECT_TRUE(computesDistances<double>(analyzer(), target(), makeLiquid(90, 1, Shape::skewed(), 2)));
}

TEST_P(OnPlatform, PackedDistancesInRanges) {
    const Scene scene = makeLiquid(100'000, 2).withoutBox();
    const int64_t total = countPairsBefore(100'000, 100'000);
    for (const int64_t start : {int64_t{0}, int64_t{99'997}, (int64_t{1} << 31) - 3, (int64_t{1} << 32) - 70'001}) {
        EXPECT_TRUE(computesDistances<float>(analyzer(), target(), scene, start, 150'001));
        EXPECT_TRUE(computesDistances<double>(analyzer(), target(), scene, start + 1, 7));
    }
    for (const int64_t rest : {0, 1, 2, 3, 5, 100'003})
        EXPECT_TRUE(computesDistances<float>(analyzer(), target(), scene, total - rest));
    EXPECT_TRUE(computesDistances<double>(analyzer(), target(), scene, 12'345, 0));
    EXPECT_TRUE(computesDistances<double>(analyzer(), target(), scene, total - 5'000'001));
}

TEST_P(OnPlatform, PackedTripletSums) {
    for (const int n : listAwkwardSizes(128)) {
        EXPECT_TRUE(computesTripletSums<double>(analyzer(), n));
        EXPECT_TRUE(computesTripletSums<float>(analyzer(), n));
    }
    for (const int n : {5000, 3'000'000}) {
        const auto total = static_cast<int64_t>(tetrahedral(n));
        for (const int64_t start : {int64_t{1}, (int64_t{1} << 32) - 1001, total / 2 + 1, total - 50'003})
            EXPECT_TRUE(computesTripletSums<float>(analyzer(), n, start, 50'003));
        EXPECT_TRUE(computesTripletSums<double>(analyzer(), n, total - 777));
        EXPECT_TRUE(computesTripletSums<double>(analyzer(), n, total));
    }
}

// Saved fingerprints can only be compared with new ones while this choice stays as it is.
TEST(Host, FingerprintPairsNeverChange) {
    using Pairs = std::vector<std::array<int, 2>>;
    EXPECT_EQ(chooseFingerprintPairs(100, 4), (Pairs{{10, 48}, {15, 93}, {47, 76}, {65, 93}}));
    EXPECT_EQ(chooseFingerprintPairs(3, 5), (Pairs{{0, 1}, {0, 1}, {0, 2}, {0, 2}, {1, 2}}));
    uint64_t digest = 0;
    for (const auto& [i, j] : chooseFingerprintPairs(200'000, 1024))
        digest = (digest * 1'000'003 + i) * 1'000'003 + j;
    EXPECT_EQ(digest, 803837617031657533U);
}

TEST_P(OnPlatform, FingerprintsAreRoundedDistances) {
    constexpr int NUM_FRAMES = 400, SIZE = 500;
    std::vector<Vec3> positions;
    for (int frame = 0; frame < NUM_FRAMES; frame++)
        for (const Vec3& x : makeLiquid(SIZE, frame).positions)
            positions.push_back(x + Vec3(10.0 * frame, 0, 0));
    Frames frames(positions, {scaleBox(Shape::cube(), 0.5)});
    frames.numFrames = NUM_FRAMES;
    frames.numAtoms = SIZE;
    Selection selection;
    for (const auto& [numParticles, length] : {std::pair(2, 1), std::pair(5, 33), std::pair(300, 1024)}) {
        selection.particles = Random(3).choose(numParticles, SIZE);
        std::vector<uint8_t> actual;
        analyzer().fingerprints(frames, selection, {length, 0.02}, VectorResults().bind("fingerprints", actual));
        const auto pairs = chooseFingerprintPairs(numParticles, length);
        std::vector<double> expected;
        for (size_t first = 0; first < positions.size(); first += SIZE) {
            for (const auto& [i, j] : pairs) {
                const Vec3 r =
                    positions[first + (*selection.particles)[j]] - positions[first + (*selection.particles)[i]];
                expected.push_back(std::floor(std::sqrt(r.dot(r)) / 0.02 + 0.5));
            }
        }
        EXPECT_TRUE(areClose({actual.begin(), actual.end()}, expected, 0));
    }
}

TEST_P(OnPlatform, FingerprintsRefuseADistanceThatDoesNotFit) {
    std::vector<uint8_t> bytes;
    const auto measure = [&](double distance) {
        const std::vector<Vec3> positions = {Vec3(), Vec3(distance, 0, 0)};
        analyzer().fingerprints(Frames(positions), {}, {1, 0.25}, VectorResults().bind("fingerprints", bytes));
    };
    for (const double distance : {64.0, 16384.0, 1e30})
        EXPECT_ERROR(measure(distance), "255", "resolution");
    measure(63.75);
    EXPECT_EQ(bytes, std::vector<uint8_t>{255});
}

} // namespace DensityPlugin::Testing
