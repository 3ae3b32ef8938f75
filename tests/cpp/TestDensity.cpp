// Values of every measure, from the Analyzer.

#include "support/Checks.h"
#include <cmath>

namespace DensityPlugin::Testing {

namespace {

constexpr double INF = std::numeric_limits<double>::infinity();

/** Sizes whose squares lie on either side of 2^24, from which short-ranged measures use the cell list. */
constexpr int BELOW_CELL_LIST = 4000, ABOVE_CELL_LIST = 4200;

std::vector<double> computeAt(Analyzer& analyzer, const Scene& scene, const Measure& measure,
                              const std::vector<Vec3>& points) {
    std::vector<double> values;
    analyzer.densityAt(scene.getFrames(), measure, scene.selection, points, VectorResults().bind("values", values));
    return values;
}

std::vector<Vec3> makePoints(int count, double low, double high) {
    Random random(count);
    std::vector<Vec3> points(count);
    for (Vec3& point : points)
        point = random.vector(low, high);
    return points;
}

/** Random points that keep a bond's length from every atom, as the bounds in float ask. */
std::vector<Vec3> makeProbes(const Scene& scene, int count, double low, double high) {
    std::vector<Vec3> points;
    for (const Vec3& point : makePoints(count, low, high)) {
        const std::vector<double> distances = bruteDistances(scene, point, scene.getSources());
        if (std::all_of(distances.begin(), distances.end(), [](double r) { return r > 0.08; }))
            points.push_back(point);
    }
    return points;
}

std::vector<Vec3> listPoints(const Grid& grid) {
    std::vector<Vec3> points;
    for (int i = 0; i < grid.shape[0]; i++)
        for (int j = 0; j < grid.shape[1]; j++)
            for (int k = 0; k < grid.shape[2]; k++)
                points.push_back(grid.origin + Vec3(i * grid.spacing[0], j * grid.spacing[1], k * grid.spacing[2]));
    return points;
}

template <class Number>
std::vector<double> computeGrid(Analyzer& analyzer, const Frames& frames, const Scene& scene, const Measure& measure,
                                const Grid& grid) {
    std::vector<Number> values;
    analyzer.densityOnGrid(frames, measure, scene.selection, grid, VectorResults().bind("values", values));
    return {values.begin(), values.end()};
}

/** Frames in one array, each with its own box. */
template <class Number>
struct Stack {
    explicit Stack(std::vector<Scene>& scenes) {
        for (Scene& scene : scenes) {
            for (Vec3& x : scene.positions) {
                for (int k = 0; k < 3; k++) {
                    numbers.push_back(static_cast<Number>(x[k]));
                    x[k] = numbers.back();
                }
            }
            if (scene.box)
                frames.boxes.push_back(*scene.box);
        }
        frames.data = numbers.data();
        frames.type = sizeof(Number) == 4 ? DataType::Float32 : DataType::Float64;
        frames.numFrames = static_cast<int64_t>(scenes.size());
        frames.numAtoms = scenes[0].size();
    }

    std::vector<Number> numbers;
    Frames frames;
};

std::vector<double> getFrame(const std::vector<double>& values, size_t frame, size_t numFrames) {
    const size_t length = values.size() / numFrames;
    return {values.data() + frame * length, values.data() + (frame + 1) * length};
}

} // namespace

TEST_P(OnPlatform, DensityOfTenThousandAtomsOnALineHasClosedForm) {
    constexpr int N = 10'000;
    std::vector<Vec3> positions;
    std::vector<double> expected;
    for (int i = 0; i < N; i++) {
        positions.emplace_back(0.1 * i, 0.1 * i, 0.1 * i);
        expected.push_back((N - 1) * std::log(0.1 * std::sqrt(3.0)) + std::lgamma(i + 1) + std::lgamma(N - i));
    }
    EXPECT_TRUE(areClose(analyzer().density(Frames(positions)), expected, target().getProductBound() * N));
}

TEST_P(OnPlatform, DensityOfTwoAtomsHasClosedForm) {
    const Scene scene = makeScene({Vec3(0, 0, 0), Vec3(0, 0.25, 0)});
    const auto expect = [&](const Measure& measure, double first, double second) {
        EXPECT_TRUE(areClose(analyzer().density(scene.getFrames(), measure, scene.selection), {first, second},
                             target().getRelativeBound() * std::abs(first)))
            << measure.getName();
    };
    expect(Measure::distanceProduct(0.5), -std::log(2.0), -std::log(2.0));
    expect(Measure::distanceSum(), 0.25, 0.25);
    expect(Measure::inverseSquare(), 16, 16);
    expect(Measure::coordination(0.25, 6, 12, 0, 0.5), 63.0 / 128, 63.0 / 128);
    expect(Measure::coordination(0.1, 6, 12, 0.3), 1, 1);
    expect(Measure::gaussian(2), std::exp(-std::pow(0.125 / 0.165, 2)), std::exp(-std::pow(0.125 / 0.18, 2)));
    expect(Measure::custom("r^3"), 1.0 / 64, 1.0 / 64);
}

TEST_P(OnPlatform, DensityAtSmallAwkwardSizes) {
    for (const Definition& definition : sample(Define::all()))
        for (const int size : listAwkwardSizes(128))
            EXPECT_DENSITY(makeLiquid(size, size).withoutBox(), definition);
    for (const Definition& definition : sample(Define::all()))
        for (const int size : listAwkwardSizes(64))
            EXPECT_DENSITY(makeLiquid(size, size), definition);
}

TEST_P(OnPlatform, DensityAtLargeAwkwardSizes) {
    for (const int size : listAwkwardSizes(target().isReference() ? 512 : 4096)) {
        if (size < 255)
            continue;
        const Scene scene = makeLiquid(size, size);
        EXPECT_DENSITY(scene.withoutBox(), Define::distanceProduct());
        EXPECT_DENSITY(scene.withoutBox(), Define::distanceSum());
        EXPECT_DENSITY(scene, Define::shortRanged()[0]);
    }
}

TEST_P(OnPlatform, DensityWithUnequalSets) {
    Scene scene = makeLiquid(4200, 1).withoutBox();
    Random random(1);
    for (const Definition& definition : {Define::distanceProduct(), Define::inverseSquare()}) {
        for (const int size : listAwkwardSizes(4096)) {
            scene.selection.particles = random.choose(size, scene.size());
            scene.selection.sources = random.choose(37, scene.size());
            EXPECT_DENSITY(scene, definition);
            std::swap(scene.selection.particles, scene.selection.sources);
            EXPECT_DENSITY(scene, definition);
        }
    }
}

TEST_P(OnPlatform, DensityWithOtherParameters) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    const Scene scene = makeLiquid(150, 2, Shape::triclinic());
    for (const Definition& definition :
         {Define::distanceProduct(0.1), Define::coordination(0.3), Define::coordination(0.2, 8, 14, 0.1),
          Define::coordination(0.2, 1, 2, 0.05, 0.5), Define::coordination(0.3, 5, 64), Define::gaussian(0.7, 2),
          Define::gaussian(1.2, 1.5), Define::gaussian(0.5, 0.6), Define::gaussian(1.1, 12)})
        EXPECT_DENSITY(scene, definition);
}

TEST_P(OnPlatform, DensityCoordinationIsSmoothThroughItsMidpoint) {
    for (const double offset : {0.0, 1e-15, 1e-12, 1e-9, 1e-7, 1e-5, 1e-3}) {
        const Scene scene = makeScene({Vec3(), Vec3(0.25 + offset, 0, 0), Vec3(0, 0.25 - offset, 0)});
        EXPECT_DENSITY(scene, Define::coordination(0.25));
        EXPECT_DENSITY(scene, Define::coordination(0.125, 7, 10, 0.125));
    }
}

TEST_P(OnPlatform, DensityGaussianLosesLittleByTruncation) {
    const Scene scene = makeLiquid(250, 3).withoutBox();
    Definition whole = Define::gaussian();
    whole.term = [](double r, double radius) { return radius == 0 ? 0 : std::exp(-std::pow(r / (0.93 * radius), 2)); };
    EXPECT_TRUE(areClose(analyzer().density(scene.getFrames(), whole.measure, scene.selection),
                         bruteDensity(scene, whole, scene.getParticles()), 1e-7 + target().getRelativeBound()));
}

TEST_P(OnPlatform, DensityTakesTheTrueNearestImage) {
    Random random(4);
    for (const Definition& definition : Define::all())
        for (const Box& shape : Shape::all())
            EXPECT_DENSITY(makeLiquid(60, 4, shape).scattered(2, random), definition);
}

TEST_P(OnPlatform, DensityInASlabIgnoresTheOtherAxis) {
    for (const Definition& definition : sample(Define::all())) {
        for (int open = 0; open < 3; open++) {
            Scene scene = makeLiquid(60, 5, Shape::triclinic());
            scene.periodic[open] = false;
            (*scene.box)[open] = Vec3();
            EXPECT_DENSITY(scene, definition);
        }
    }
}

TEST_P(OnPlatform, DensityFarFromTheOrigin) {
    Random random(6);
    Scene scene = makeLiquid(100, 6, Shape::triclinic());
    scene.positions[0][0] = -1e-9;
    for (const Definition& definition : sample(Define::all())) {
        EXPECT_DENSITY(scene.withoutBox().translated(Vec3(1000, -1000, 1000)), definition);
        EXPECT_DENSITY(scene.translated(Vec3(1000, -1000, 1000)), definition);
        EXPECT_DENSITY(scene.scattered(100, random), definition);
    }
}

TEST_P(OnPlatform, DensityOfAScaledStructure) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    const Scene scene = makeLiquid(100, 7, Shape::triclinic());
    for (const double scale : {1e-6, 1e6}) {
        for (const Definition& definition : Define::all(scale)) {
            EXPECT_DENSITY(scene.scaled(scale), definition);
            EXPECT_DENSITY(scene.scaled(scale).withoutBox(), definition);
        }
    }
}

TEST_P(OnPlatform, DensityOfDegenerateShapes) {
    Scene plane = makeLiquid(70, 8, Shape::cube(), 2).withoutBox();
    plane.dimensions = 3;
    Scene line = plane;
    for (int atom = 0; atom < line.size(); atom++)
        line.positions[atom] = Vec3(0, 0.15 * atom, 0);
    for (const Definition& definition : sample(Define::all()))
        for (const Scene& scene : {plane, line, makeScene(std::vector<Vec3>(40, Vec3(1, 2, 3)))})
            EXPECT_DENSITY(scene, definition);
}

TEST_P(OnPlatform, DensityOfCoincidentAtomsAffectsThemAlone) {
    Scene scene = makeLiquid(100, 9);
    scene.positions[70] = scene.positions[3];
    scene.positions[41] = scene.positions[40];
    for (const Definition& definition : sample(Define::all())) {
        EXPECT_DENSITY(scene, definition);
        EXPECT_DENSITY(scene.withoutBox(), definition);
        EXPECT_DENSITY(scene.withoutBox().grouped(2), definition);
    }
    const std::vector<double> values = analyzer().density(scene.getFrames());
    EXPECT_EQ(std::count(values.begin(), values.end(), -INF), 4);
}

TEST_P(OnPlatform, DensityWithoutSourcesIsZero) {
    Scene scene = makeLiquid(40, 10);
    for (const Definition& definition : sample(Define::all())) {
        scene.selection.sources.emplace();
        EXPECT_EQ(analyzer().density(scene.getFrames(), definition.measure, scene.selection), std::vector<double>(40));
        scene.selection.sources.reset();
        Scene oneGroup = scene.grouped(40);
        EXPECT_ERROR(analyzer().density(scene.getFrames(), definition.measure, oneGroup.selection),
                     "exclude every pair");
        oneGroup.selection.groups->back()++;
        oneGroup.selection.sources = countUp(0, 39);
        EXPECT_DENSITY(oneGroup, definition);
    }
}

TEST_P(OnPlatform, DensityProductOfThousands) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    const Definition product = Define::distanceProduct();
    const Scene open = makeLiquid(4500, 11).withoutBox();
    EXPECT_DENSITY(open.grouped(3), product);
    EXPECT_DENSITY(open.grouped(700), Define::distanceProduct(0.1));
    EXPECT_DENSITY(open.scaled(1e-6), product);
    EXPECT_DENSITY(open.scaled(1e6), product);
    EXPECT_DENSITY(open.translated(Vec3(1000, 0, -1000)), product);
    Random random(11);
    for (const Box& shape : {Shape::cube(), Shape::rhombicDodecahedron(), Shape::skewed()})
        EXPECT_DENSITY(makeLiquid(4130, 11, shape).scattered(1, random), product);
    EXPECT_DENSITY(makeLiquid(4130, 11, Shape::triclinic()).grouped(3), product);

    Scene subset = open;
    subset.selection.particles = random.choose(4200, open.size());
    EXPECT_DENSITY(subset, product);
    subset.selection.sources = random.choose(4200, open.size());
    EXPECT_DENSITY(subset, product);

    Scene coincident = open;
    coincident.positions[4499] = open.positions[0];
    coincident.positions[64] = open.positions[63];
    coincident.positions[3000] = open.positions[1024];
    const std::vector<double> values = analyzer().density(coincident.getFrames());
    EXPECT_TRUE(isDensity(values, target(), coincident, product));
    EXPECT_EQ(std::count(values.begin(), values.end(), -INF), 6);
}

// Sampled rows could miss one wrong tile. On a periodic lattice every row has the same value, so all can be checked.
TEST_P(OnPlatform, DensityIsUniformOnALargeLattice) {
    const Scene scene = makeLattice(target().isReference() ? 8 : 17, 0.25);
    for (const Definition& definition : sample(Define::all())) {
        const std::vector<double> expected(scene.size(), bruteDensity(scene, definition, {0})[0]);
        if (!definition.isGaussian()) {
            EXPECT_TRUE(areClose(analyzer().density(scene.getFrames(), definition.measure), expected,
                                 getTolerance(target(), scene, definition, expected)))
                << definition.measure.getName();
        }
    }
}

TEST_P(OnPlatform, DensityOnBothSidesOfTheCellList) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    Random random(12);
    for (const Definition& definition : Define::shortRanged()) {
        for (const int size : {BELOW_CELL_LIST, ABOVE_CELL_LIST}) {
            const Scene scene = makeLiquid(size, 12, Shape::skewed());
            EXPECT_DENSITY(scene.withoutBox(), definition);
            EXPECT_DENSITY(scene.scattered(3, random).grouped(3), definition);
            const std::vector<Vec3> points = makePoints(size, -1, 4);
            EXPECT_TRUE(isDensityAt(computeAt(analyzer(), scene, definition.measure, points), target(), scene,
                                    definition, points));
        }
    }
}

// The more rows there are, the fewer of a GPU's lanes share each.
TEST_P(OnPlatform, DensityOfLargeLiquids) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    for (const int size : {20'001, 40'003, 66'005})
        EXPECT_DENSITY(makeLiquid(size, 14), Define::shortRanged()[0]);
}

TEST_P(OnPlatform, DensityThroughTheCellListOnHardInputs) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    const Definition coordination = Define::shortRanged()[0];
    const Scene scene = makeLiquid(5000, 13, Shape::triclinic());
    Random random(13);
    Scene changed = scene;
    changed.selection.particles = random.choose(4000, scene.size());
    changed.selection.sources = random.choose(4500, scene.size());
    EXPECT_DENSITY(changed, coordination);
    changed.periodic = {true, false, true};
    EXPECT_DENSITY(changed, coordination);
    changed = scene.withoutBox();
    changed.positions[32] = changed.positions[0];
    EXPECT_DENSITY(changed.translated(Vec3(1000, 1000, 1000)), coordination);
    changed.box = scaleBox(Shape::cube(), 1e4);
    EXPECT_DENSITY(changed, Define::count(0.5));
    for (const double scale : {1e-6, 1e6})
        EXPECT_DENSITY(scene.scaled(scale), Define::all(scale)[3]);
    EXPECT_DENSITY(makeLiquid(ABOVE_CELL_LIST, 13), Define::coordination(0.4));
    EXPECT_DENSITY(makeLiquid(ABOVE_CELL_LIST, 13, Shape::cube(), 2), coordination);
}

TEST_P(OnPlatform, DensityOfThousandsInAThinBox) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    const Scene sheet = makeLiquid(2500, 3, {Vec3(2.7, 0, 0), Vec3(0.4, 2.7, 0), Vec3(0.02, -0.03, 0.14)});
    Scene wire = makeLiquid(2500, 4, {Vec3(0.11, 0, 0), Vec3(0, 0.2, 0), Vec3(0, 0, 45)}).grouped(3);
    wire.periodic[2] = false;
    for (const Definition& definition : sample({Define::coordination(0.25, 6, 12, 0, 0.6), Define::gaussian()})) {
        EXPECT_DENSITY(sheet, definition);
        EXPECT_DENSITY(wire, definition);
    }
}

TEST_P(OnPlatform, DensityCountsNeighborsExactly) {
    for (const int side : {6, target().isReference() ? 7 : 17}) {
        const Scene exact = makeLattice(side, 0.25);
        EXPECT_EQ(analyzer().density(exact.getFrames(), Measure::custom("1", 0.5)),
                  std::vector<double>(exact.size(), 26));
        EXPECT_EQ(analyzer().density(exact.getFrames(), Measure::custom("1", std::nextafter(0.5, 1))),
                  std::vector<double>(exact.size(), 32));
        EXPECT_DENSITY(makeLattice(side, 0.1).withoutBox(), Define::count(0.2));
        EXPECT_DENSITY(makeLiquid(exact.size(), 14, Shape::triclinic()), Define::count(0.5));
    }
}

TEST_P(OnPlatform, DensityCountsEveryImageWithinItsCutoff) {
    // The numbers of points of a cubic lattice within 2, 3 and 10 steps, less the centre and those on the sphere.
    for (const int side : {1, 2, 3})
        for (const auto& [steps, count] : {std::pair(2, 26), {3, 92}, {10, 4138}})
            EXPECT_EQ(analyzer().density(makeLattice(side, 0.25).getFrames(), Measure::custom("1", 0.25 * steps)),
                      std::vector<double>(size_t{1} * side * side * side, count));

    const Grid grid = {Vec3(-0.21, 0.13, -0.4), Vec3(0.07, 0.05, 0.06), {3, 2, 19}};
    Random random(1);
    for (const Definition& definition :
         sample({Define::coordination(0.25, 6, 12, 0, {}), Define::gaussian(), Define::bump(1.1)}))
        for (const int size : {1, 2, 33}) {
            const Scene cell = makeLiquid(size, 3, Shape::skewed()).scattered(2, random);
            Scene slab = cell, few = cell;
            slab.periodic[1] = false;
            few.selection.particles = countUp(0, size, 2);
            few.selection.sources = countUp(size / 2, size);
            for (const Scene& scene : {cell, slab, few, cell.grouped(1)}) {
                EXPECT_DENSITY(scene, definition);
                EXPECT_TRUE(
                    isDensityAt(computeGrid<double>(analyzer(), scene.getFrames(), scene, definition.measure, grid),
                                target(), scene, definition, listPoints(grid)));
            }
        }
    const Scene liquid = makeLiquid(1000, 4);
    EXPECT_ERROR(analyzer().density(liquid.getFrames(), Measure::coordination(0.3, 6, 8)), "every periodic image",
                 "shorter cutoff");
}

TEST_P(OnPlatform, DensityRepeatsBitForBit) {
    const Scene scene = makeLiquid(target().isReference() ? 200 : ABOVE_CELL_LIST, 15).withoutBox();
    for (const Definition& definition : {Define::distanceProduct(), Define::inverseSquare(), Define::gaussian()}) {
        const std::vector<double> first = analyzer().density(scene.getFrames(), definition.measure, scene.selection);
        EXPECT_DENSITY(makeLiquid(50, 15).withoutBox(), definition);
        EXPECT_TRUE(haveSameBits(analyzer().density(scene.getFrames(), definition.measure, scene.selection), first));
        if (target().platform != "CPU")
            continue;
        for (const char* threads : {"1", "3"}) {
            Analyzer other("CPU", {{"Threads", threads}});
            EXPECT_TRUE(haveSameBits(other.density(scene.getFrames(), definition.measure, scene.selection), first));
        }
    }
}

TEST_P(OnPlatform, DensityOfAStackWithABoxForEachFrame) {
    constexpr int NUM_FRAMES = 700, SIZE = 1001;
    Random random(16);
    const std::vector<int> particles = random.choose(33, SIZE), sources = random.choose(70, SIZE);
    std::vector<Scene> scenes;
    for (int frame = 0; frame < NUM_FRAMES; frame++) {
        scenes.push_back(makeLiquid(SIZE, frame, Shape::all()[frame % 5]).scaled(random.uniform(0.9, 1.1)));
        scenes.back().selection = scenes[0].selection;
        scenes.back().selection.particles = particles;
        scenes.back().selection.sources = sources;
    }
    const auto check = [&](const Frames& frames, const Definition& definition) {
        const std::vector<double> values = analyzer().density(frames, definition.measure, scenes[0].selection);
        for (int frame = 0; frame < NUM_FRAMES; frame++)
            ASSERT_TRUE(isDensity(getFrame(values, frame, NUM_FRAMES), target(), scenes[frame], definition))
                << "frame " << frame;
    };
    check(Stack<double>(scenes).frames, Define::distanceProduct());
    check(Stack<float>(scenes).frames, Define::shortRanged()[0]);
    for (int frame = 0; frame < NUM_FRAMES; frame++)
        scenes[frame] = scenes[frame].withoutBox().translated(Vec3(frame, 0, 0));
    check(Stack<float>(scenes).frames, Define::distanceProduct());
}

TEST_P(OnPlatform, DensityOfStacksOfTinyAndLargeFrames) {
    const int large = target().isReference() ? 300 : ABOVE_CELL_LIST;
    for (const auto& [numFrames, size] : {std::pair(70'000, 2), std::pair(3, large)}) {
        std::vector<Scene> scenes;
        scenes.reserve(numFrames);
        for (int frame = 0; frame < numFrames; frame++)
            scenes.push_back(makeLiquid(size, frame % 101));
        Stack<double> stack(scenes);
        stack.frames.boxes.resize(1);
        for (const Definition& definition : {Define::distanceProduct(), Define::gaussian()}) {
            const auto values = analyzer().density(stack.frames, definition.measure, scenes[0].selection);
            for (int frame = numFrames - 1; frame >= 0; frame -= 1 + numFrames / 500)
                ASSERT_TRUE(isDensity(getFrame(values, frame, numFrames), target(), scenes[frame], definition))
                    << "frame " << frame;
        }
        stack.frames.numFrames = 0;
        EXPECT_TRUE(analyzer().density(stack.frames).empty());
    }
}

TEST_P(OnPlatform, DensityAtPoints) {
    Scene scene = makeLiquid(120, 17, Shape::skewed()).grouped(3);
    scene.selection.sources = countUp(1, 120, 2);
    for (const Definition& definition : sample(Define::all())) {
        for (const Scene& variant : {scene, scene.withoutBox()}) {
            for (const int count : {0, 1, 300}) {
                const std::vector<Vec3> points = makeProbes(variant, count, -1, 2);
                EXPECT_TRUE(isDensityAt(computeAt(analyzer(), variant, definition.measure, points), target(), variant,
                                        definition, points));
            }
        }
    }
    EXPECT_EQ(computeAt(analyzer(), scene, Measure::distanceProduct(), {scene.positions[1]})[0], -INF);
    EXPECT_EQ(computeAt(analyzer(), scene, Measure::gaussian(), {scene.positions[1]})[0], 1);
}

TEST_P(OnPlatform, DensityOnGridsOfOddShapes) {
    const Scene scene = makeLiquid(40, 18, Shape::triclinic());
    const std::vector<std::array<int64_t, 3>> shapes = {{1, 1, 1},  {0, 3, 3},  {7, 9, 17},
                                                        {33, 1, 2}, {2, 35, 1}, {1, 3, 67}};
    for (const Definition& definition : {Define::gaussian(), Define::gaussian(1.1, 2), Define::shortRanged()[0],
                                         Define::bump(0.5), Define::distanceSum()}) {
        for (const Scene& variant : {scene.withoutBox(), scene, makeLiquid(200, 18)}) {
            for (const auto& shape : shapes) {
                const Grid grid = {Vec3(-0.21, 0.13, -0.4), Vec3(0.07, 0.05, 0.06), shape};
                const auto values =
                    computeGrid<double>(analyzer(), variant.getFrames(), variant, definition.measure, grid);
                EXPECT_TRUE(isDensityAt(values, target(), variant, definition, listPoints(grid)))
                    << "shape " << shape[0] << " " << shape[1] << " " << shape[2];
            }
        }
    }
}

TEST_P(OnPlatform, DensityOnAGridAsDielectricMapsOfAStack) {
    std::vector<Scene> scenes;
    for (const int seed : {19, 20})
        scenes.push_back(makeLiquid(target().isReference() ? 30 : 1500, seed).withoutBox().translated({500, 0, 0}));
    const Stack<double> stack(scenes);
    const Grid grid = {Vec3(499.5, -0.5, -0.5), Vec3(0.05, 0.05, 0.05), {71, 65, 67}, DataType::Float32, -76, 80};
    const std::vector<Vec3> points = listPoints(grid);
    const auto maps = computeGrid<float>(analyzer(), stack.frames, scenes[0], Measure::gaussian(), grid);
    ASSERT_EQ(maps.size(), 2 * points.size());
    for (size_t frame = 0; frame < 2; frame++) {
        std::vector<double> actual, expected;
        for (size_t k = frame; k < points.size(); k += 997) {
            actual.push_back(maps[frame * points.size() + k]);
            expected.push_back(80 - 76 * bruteDensityAt(scenes[frame], Define::gaussian(), {points[k]})[0]);
        }
        EXPECT_TRUE(areClose(actual, expected, 76 * target().getRelativeBound() + 80 * 0x1p-23));
    }
}

} // namespace DensityPlugin::Testing
