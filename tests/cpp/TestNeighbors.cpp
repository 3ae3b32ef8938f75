// Neighbor lists, from the Analyzer.

#include "support/Checks.h"
#include <cmath>

namespace DensityPlugin::Testing {

TEST_P(OnPlatform, NeighborsAtAwkwardSizes) {
    for (const int size : listAwkwardSizes(target().isReference() ? 512 : 4096)) {
        EXPECT_NEIGHBORS(makeLiquid(size, size), 0.4);
        EXPECT_NEIGHBORS(makeLiquid(size, size).withoutBox(), 0.4, true, {});
    }
}

TEST_P(OnPlatform, NeighborsInRowsOfAwkwardLengths) {
    Scene scene = makeLiquid(4200, 1).withoutBox();
    Random random(1);
    for (const int length : listAwkwardSizes(4096)) {
        scene.selection.particles = {4199, 4197, 4198};
        scene.selection.sources = random.choose(length, 4197);
        const NeighborList list = analyzer().neighbors(scene.getFrames(), 10, scene.selection);
        EXPECT_EQ(list.indices.size(), 3U * length);
        EXPECT_TRUE(isNeighborList(list, target(), scene, 10, false, {}));
        EXPECT_NEIGHBORS(scene, 10);
    }
}

TEST_P(OnPlatform, NeighborsCarryTheFieldsAskedFor) {
    const Scene scene = makeLiquid(200, 2, Shape::triclinic());
    for (int bits = 0; bits < 8; bits++)
        EXPECT_NEIGHBORS(scene, 0.45, false, {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0});
}

TEST_P(OnPlatform, NeighborsExactlyAtTheCutoffAreLeftOut) {
    const Scene lattice = makeLattice(6, 0.25);
    const auto count = [&](double cutoff) { return analyzer().neighbors(lattice.getFrames(), cutoff).indices.size(); };
    EXPECT_EQ(count(0.25), 0U);
    EXPECT_EQ(count(std::nextafter(0.25, 1)), 216U * 6);
    EXPECT_EQ(count(0.5), 216U * 26);
    EXPECT_EQ(count(std::nextafter(0.5, 1)), 216U * 32);
    for (const double cutoff : {0.25, 0.5, 0.75, 1.5}) {
        EXPECT_NEIGHBORS(lattice, cutoff);
        EXPECT_NEIGHBORS(lattice.withoutBox(), cutoff, true);
    }
}

// Here rounding puts some pairs just inside the cutoff and others just outside, by far less than float resolves.
TEST_P(OnPlatform, NeighborsWithinRoundingOfTheCutoffAreDecidedInDouble) {
    Random random(3);
    Scene shaken = makeLattice(6, 0.3);
    for (Vec3& x : shaken.positions)
        x += random.vector(-1e-10, 1e-10);
    for (const Scene& scene : {makeLattice(6, 0.1), makeLattice(6, 0.3).translated(Vec3(1000, 0.7, -33)), shaken,
                               shaken.scattered(50, random)}) {
        for (const double cutoff : {0.3, 0.3 * std::sqrt(2.0)}) {
            EXPECT_NEIGHBORS(scene, cutoff);
            EXPECT_NEIGHBORS(scene, cutoff, true, {});
            EXPECT_NEIGHBORS(scene.withoutBox(), cutoff, false, {});
        }
    }
}

TEST_P(OnPlatform, NeighborsOnFacesAndFarOutsideTheBox) {
    std::vector<Vec3> positions;
    for (const double x : {0.0, -1e-9, -1e-17, 1.0, 2.0 - 1e-9, 2.0, -2.0})
        for (const double y : {0.0, -1e-9, 0.5, 2.0})
            positions.insert(positions.end(), {Vec3(x, y, 0.1), Vec3(0.2, x, y), Vec3(y, 1.9, x)});
    EXPECT_NEIGHBORS(makeScene(positions, scaleBox(Shape::cube(), 2)), 0.5);
    Random random(4);
    const Scene liquid = makeLiquid(250, 4, Shape::triclinic());
    EXPECT_NEIGHBORS(liquid.scattered(100'000, random), 0.4);
    EXPECT_NEIGHBORS(liquid.translated(Vec3(1000, -1000, 1000)), 0.4);
    EXPECT_NEIGHBORS(liquid.translated(Vec3(1000, -1000, 1000)).withoutBox(), 0.4);
}

TEST_P(OnPlatform, NeighborsInEveryShapeOfBoxAtEveryCutoff) {
    Random random(5);
    for (const Box& shape : Shape::all()) {
        const Scene scene = makeLiquid(100, 5, shape).scattered(1, random);
        for (const double cutoff : {0.2, 0.36, 0.5, 0.56, 0.8, 1.3}) {
            EXPECT_NEIGHBORS(scene, cutoff);
            EXPECT_NEIGHBORS(scene, cutoff, true, {});
        }
    }
}

// Crowded cells are made narrower than the cutoff, from 2.5 cutoffs on an axis.
TEST_P(OnPlatform, NeighborsInCrowdedCells) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has no cells";
    for (const Box& shape : Shape::all()) {
        const Scene scene = makeLiquid(4000, 6, shape).scaled(0.5);
        for (const double cutoff : {0.4, 0.47, 0.55, 0.67}) {
            EXPECT_NEIGHBORS(scene, cutoff, false, {});
            EXPECT_NEIGHBORS(scene.withoutBox(), cutoff, false, {});
        }
    }
}

TEST_P(OnPlatform, NeighborsInTinyCrystalCells) {
    const double a = 0.543;
    const Scene silicon =
        makeScene({Vec3(), Vec3(a, a, a) / 4}, scaleBox({Vec3(0, 1, 1), Vec3(1, 0, 1), Vec3(1, 1, 0)}, a / 2));
    EXPECT_EQ(analyzer().neighbors(silicon.getFrames(), 0.25).indices, std::vector<int32_t>({1, 1, 1, 1, 0, 0, 0, 0}));
    EXPECT_EQ(analyzer().neighbors(silicon.getFrames(), 0.4).indices.size(), 2U * (4 + 12));
    for (const Scene& scene : {silicon, makeScene({Vec3(0.1, 0.2, 0.3)}, scaleBox(Shape::skewed(), 0.3))}) {
        for (const double cutoff : {0.4, 1.1, 3.0}) {
            EXPECT_NEIGHBORS(scene, cutoff);
            EXPECT_NEIGHBORS(scene, cutoff, true);
        }
    }
    EXPECT_NEIGHBORS(silicon.grouped(1), 1.1);
}

TEST_P(OnPlatform, NeighborsInSlabsWiresAndPlanes) {
    for (int bits = 0; bits < 8; bits++) {
        Scene scene = makeLiquid(120, 6, Shape::triclinic());
        for (int k = 0; k < 3; k++) {
            scene.periodic[k] = (bits >> k & 1) != 0;
            if (!scene.periodic[k])
                (*scene.box)[k] = Vec3();
        }
        EXPECT_NEIGHBORS(scene, 0.35);
        EXPECT_NEIGHBORS(scene, 1.2, true);
    }
    const Scene plane = makeLiquid(target().isReference() ? 500 : 20'000, 6, Shape::triclinic(), 2);
    EXPECT_NEIGHBORS(plane, 0.7);
    EXPECT_NEIGHBORS(plane.withoutBox(), 0.7);
}

TEST_P(OnPlatform, NeighborsOfDegenerateShapes) {
    for (int flatAxes = 1; flatAxes <= 3; flatAxes++) {
        Scene scene = makeLiquid(150, 7);
        for (Vec3& x : scene.positions)
            for (int k = 0; k < flatAxes; k++)
                x[k] = 0.75;
        EXPECT_NEIGHBORS(scene, 0.3);
        EXPECT_NEIGHBORS(scene.withoutBox(), 0.3);
    }
}

TEST_P(OnPlatform, NeighborsInADenseClump) {
    Scene scene = makeLiquid(3000, 8);
    Random random(8);
    for (int atom = 0; atom < scene.size(); atom++)
        if (atom % 6 != 0)
            scene.positions[atom] = random.vector(-0.05, 0.05);
    if (target().isReference()) {
        scene.selection.particles = countUp(0, 100);
        scene.selection.sources = countUp(0, scene.size());
    }
    EXPECT_NEIGHBORS(scene, 0.3, false, {});
    scene.selection.particles = countUp(0, 100);
    scene.selection.sources = countUp(0, scene.size());
    EXPECT_NEIGHBORS(scene, 0.3);
}

TEST_P(OnPlatform, NeighborsInAHugeEmptyBoxAndAfterABlowUp) {
    Scene scene = makeLiquid(200, 9);
    scene.box = scaleBox(Shape::triclinic(), 1e6);
    EXPECT_NEIGHBORS(scene, 0.4);
    Random random(9);
    for (const double reach : {1e4, 1e9, 1e30, 1e60}) {
        Scene exploded = scene.withoutBox();
        for (int atom = 0; atom < scene.size(); atom += 3)
            exploded.positions[atom] = random.vector(-reach, reach);
        exploded.positions[1] = exploded.positions[0] + Vec3(0.1, 0, 0);
        EXPECT_NEIGHBORS(exploded, 0.4) << "reach " << reach;
    }
}

TEST_P(OnPlatform, NeighborsOfAScaledStructure) {
    const Scene scene = makeLiquid(200, 10, Shape::truncatedOctahedron());
    for (const double scale : {1e-6, 1e6}) {
        EXPECT_NEIGHBORS(scene.scaled(scale), 0.4 * scale);
        EXPECT_NEIGHBORS(scene.scaled(scale).withoutBox(), 0.4 * scale);
    }
}

TEST_P(OnPlatform, NeighborsBetweenTwoSetsWithGroups) {
    Random random(11);
    Scene scene = makeLiquid(250, 11, Shape::triclinic());
    scene.positions[8] = scene.positions[7];
    for (const bool half : {false, true}) {
        scene.selection.particles = random.choose(150, 250);
        scene.selection.sources = random.choose(170, 250);
        EXPECT_NEIGHBORS(scene, 0.45, half);
        EXPECT_NEIGHBORS(scene.grouped(25), 0.45, half);
        scene.selection.particles = countUp(125, 250);
        scene.selection.sources = countUp(0, 125);
        EXPECT_NEIGHBORS(scene, 0.45, half);
        scene.selection.particles.emplace();
        EXPECT_NEIGHBORS(scene, 0.45, half);
    }
}

TEST_P(OnPlatform, NeighborsOfALargeLiquidAreSymmetricAndRepeatable) {
    const Scene scene = makeLiquid(target().isReference() ? 700 : 70'000, 12, Shape::rhombicDodecahedron());
    const NeighborList list = analyzer().neighbors(scene.getFrames(), 0.4, {}, false, {true, false, false});
    ASSERT_TRUE(isNeighborList(list, target(), scene, 0.4, false, {true, false, false}));
    // Going through the rows in order must meet each row's own entries in order.
    std::vector<int64_t> next = list.offsets;
    for (int i = 0; i < scene.size(); i++)
        for (int64_t entry = list.offsets[i]; entry < list.offsets[i + 1]; entry++)
            ASSERT_EQ(list.indices.at(next.at(list.indices[entry])++), i);
    EXPECT_EQ(2 * analyzer().neighbors(scene.getFrames(), 0.4, {}, true).indices.size(), list.indices.size());
    const NeighborList again = analyzer().neighbors(scene.getFrames(), 0.4, {}, false, {true, false, false});
    EXPECT_TRUE(again.indices == list.indices);
    EXPECT_TRUE(haveSameBits(again.distances, list.distances));
}

// The more rows there are, the fewer of a GPU's lanes share each. Rows of very unequal length test their common room.
TEST_P(OnPlatform, NeighborsDoNotDependOnTheNumberOfRows) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    constexpr int FEW_ROWS = 7001;
    for (const int size : {20'001, 40'003, 66'005}) {
        Scene scene = makeLiquid(size, 13, Shape::triclinic());
        Random random(13);
        for (int atom = 0; atom < 1500; atom++)
            scene.positions[atom] = random.vector(-0.4, 0.4);
        const NeighborList whole = analyzer().neighbors(scene.getFrames(), 0.4);
        scene.selection.sources = countUp(0, size);
        std::vector<int> pieces;
        for (int first = 0; first < size; first += FEW_ROWS) {
            scene.selection.particles = countUp(first, std::min(first + FEW_ROWS, size));
            const NeighborList piece = analyzer().neighbors(scene.getFrames(), 0.4, scene.selection);
            if (first == 0) {
                ASSERT_TRUE(isNeighborList(piece, target(), scene, 0.4, false, {}));
            }
            pieces.insert(pieces.end(), piece.indices.begin(), piece.indices.end());
        }
        EXPECT_TRUE(whole.indices == pieces) << size << " atoms";
    }
}

TEST_P(OnPlatform, NeighborsGrowAndShrinkBetweenQueries) {
    const Scene scene = makeLiquid(250, 13).withoutBox();
    for (const double scale : {4.0, 1.0, 0.999, 1.05, 1.0, 0.1, 0.1, 4.0, 0.5, 100.0, 1.0})
        EXPECT_NEIGHBORS(scene.scaled(scale), 0.4);
}

TEST(Host, TripletsOfAListHaveTheirAngles) {
    const std::vector<int32_t> particles = {7, 8, 9}, indices = {1, 2, 3, 4};
    const std::vector<int64_t> offsets = {0, 3, 3, 4};
    const std::vector<double> vectors = {1, 0, 0, 0, 2, 0, -3, 0, 0, 1, 1, 1};
    std::vector<int32_t> atoms;
    std::vector<double> angles;
    findTriplets(3, particles.data(), offsets.data(), indices.data(), vectors.data(), 3,
                 VectorResults().bind("atoms", atoms).bind("angles", angles));
    EXPECT_EQ(atoms, std::vector<int32_t>({1, 7, 2, 1, 7, 3, 2, 7, 3}));
    EXPECT_TRUE(areClose(angles, {M_PI / 2, M_PI, M_PI / 2}, 1e-15));
}

} // namespace DensityPlugin::Testing
