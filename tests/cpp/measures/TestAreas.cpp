// Measure::surfaceArea. Every platform must count the same points as a plain loop over them.

#include "../support/Simulation.h"
#include <cmath>

namespace DensityPlugin::Testing {

namespace {

/** The area of one atom, from the distances of its points to every image of every source. */
double bruteArea(const Scene& scene, int atom, double probe, int numPoints) {
    const std::vector<double>& radii = *scene.selection.radii;
    const double radius = radii[atom] + probe;
    const auto neighbors = bruteNeighbors(scene, atom, radius + probe + findLargest(radii), false);
    int numExposed = 0;
    for (int k = 0; k < numPoints; k++) {
        const double height = -1 + (k + 0.5) * 2 / numPoints, angle = k * M_PI * (3 - std::sqrt(5.0));
        const double ring = std::sqrt(1 - height * height);
        const Vec3 point = Vec3(std::cos(angle) * ring, height, std::sin(angle) * ring) * radius;
        numExposed += std::none_of(neighbors.begin(), neighbors.end(), [&](const Neighbor& neighbor) {
            const Vec3 gap = point - neighbor.vector;
            return std::sqrt(gap.dot(gap)) < radii[neighbor.index] + probe;
        });
    }
    return 4 * M_PI * radius * radius * numExposed / numPoints;
}

/** Checks up to 40 of the rows, and that some of them are exposed. */
void expectAreas(const std::vector<double>& values, const Scene& scene, double probe, int numPoints) {
    const std::vector<int> particles = scene.getParticles();
    ASSERT_EQ(values.size(), particles.size());
    std::vector<double> actual, expected;
    for (size_t row = 0; row < particles.size(); row += particles.size() / 40 + 1) {
        actual.push_back(values[row]);
        expected.push_back(bruteArea(scene, particles[row], probe, numPoints));
    }
    EXPECT_TRUE(particles.empty() || findLargest(expected) > 0);
    EXPECT_TRUE(areClose(actual, expected, 1e-14 * findLargest(expected)))
        << scene.size() << " atoms, " << numPoints << " points";
}

void expectAreas(Analyzer& analyzer, const Scene& scene, double probe = 0.14, int numPoints = 960) {
    expectAreas(analyzer.density(scene.getFrames(), Measure::surfaceArea(probe, numPoints), scene.selection), scene,
                probe, numPoints);
}

/** A liquid that is thin enough to have a surface everywhere. */
Scene makeFoam(int size, uint64_t seed, const Box& shape = Shape::cube()) {
    const Scene liquid = makeLiquid(size, seed, shape);
    Scene foam = liquid.scaled(2);
    foam.selection.radii = liquid.selection.radii;
    return foam;
}

} // namespace

TEST_P(OnPlatform, AreasOfTwoSpheresApproachTheClosedForm) {
    Scene scene = makeScene({{0, 0, 0}, {0.1, 0.2, 0.2}});
    scene.selection.radii = {{0.1, 0.2}};
    const auto exposed = [](double own, double other) {
        return 2 * M_PI * own * (own + (0.09 + own * own - other * other) / 0.6);
    };
    const auto areas = analyzer().density(scene.getFrames(), Measure::surfaceArea(0.14, 50'000), scene.selection);
    EXPECT_TRUE(areClose(areas, {exposed(0.24, 0.34), exposed(0.34, 0.24)}, 3e-4));
}

TEST_P(OnPlatform, AreasInEveryKindOfBox) {
    expectAreas(analyzer(), makeLiquid(300, 1).withoutBox());
    Random random(1);
    for (const Box& shape : Shape::all()) {
        const Scene scene = makeFoam(150, 2, shape);
        expectAreas(analyzer(), scene.scattered(1000, random));
        Scene slab = scene;
        slab.periodic = {true, false, true};
        expectAreas(analyzer(), slab, 0.1, 100);
        // An atom of so small a crystal meets many images, its own among them.
        expectAreas(analyzer(), makeFoam(2, 3, shape), 0.1);
    }
    Scene wire = makeScene({{0, 0, 0}}, scaleBox(Shape::cube(), 0.1));
    wire.periodic = {true, false, false};
    expectAreas(analyzer(), wire);
}

TEST_P(OnPlatform, AreasOfSelectionsAndOfAnyNumberOfPoints) {
    Random random(2);
    Scene scene = makeFoam(130, 4);
    for (const int numPoints : {1, 2, 31, 32, 33, 127, 128, 129, 1025})
        expectAreas(analyzer(), scene, 0.05, numPoints);
    scene = scene.grouped(3);
    for (const int size : {0, 1, 33, 100}) {
        scene.selection.particles = random.choose(size, 130);
        scene.selection.sources = random.choose(100 - size, 130);
        expectAreas(analyzer(), scene);
    }
}

TEST_P(OnPlatform, AreasOfClumpsOutliersAndAtAnyScale) {
    const Scene liquid = makeLiquid(700, 5).withoutBox();
    Scene clump = liquid.scaled(0.2);
    clump.selection.radii = liquid.selection.radii;
    clump.selection.sources = countUp(0, 700);
    clump.selection.particles = countUp(0, 700, 9);
    clump.positions[0] = Vec3(-0.1, 0, 0);
    expectAreas(analyzer(), clump, 0.14, 200);

    Scene scene = makeFoam(60, 6).withoutBox();
    for (const double scale : {1e-60, 1e-6, 1e6, 1e60})
        expectAreas(analyzer(), scene.scaled(scale), 0.14 * scale, 100);
    expectAreas(analyzer(), scene.translated({1000, -1000, 1000}));
    scene.positions[7] = Vec3(3e7, 1e5, -2e6);
    expectAreas(analyzer(), scene, 0.14, 100);
    scene = makeFoam(60, 7);
    (*scene.selection.radii)[0] = 0;
    (*scene.selection.radii)[2] = 1e-5;
    (*scene.selection.radii)[4] = 0.6;
    expectAreas(analyzer(), scene, 0, 100);
}

TEST_P(OnPlatform, CoincidentSpheresHaveTheAreaOfTheLargest) {
    Scene scene = makeScene({{1, 1, 1}, {1, 1, 1}, {1, 1, 1}});
    scene.selection.radii = {{0.1, 0.2, 0.2}};
    const auto areas = analyzer().density(scene.getFrames(), Measure::surfaceArea(0.1), scene.selection);
    EXPECT_TRUE(areClose(areas, {0, 4 * M_PI * 0.09, 0}, 1e-14));
}

TEST_P(OnPlatform, FullAreasOfALargeSystemEqualReferences) {
    const Scene scene = makeFoam(6000, 8, Shape::rhombicDodecahedron());
    const auto compute = [&](Analyzer& on) {
        return on.density(scene.getFrames(), Measure::surfaceArea(), scene.selection);
    };
    Analyzer reference("Reference");
    EXPECT_TRUE(haveSameBits(compute(analyzer()), compute(reference)));
}

TEST_P(OnPlatform, AreasInARunningSimulation) {
    const Scene scene = makeFoam(80, 9);
    Simulation simulation(scene);
    simulation.addLennardJones();
    DensityForce& force = simulation.addDensity(scene, Measure::surfaceArea(0.14, 200));
    force.setAveragingInterval(1);
    OpenMM::Context& context = simulation.start(target());
    std::vector<double> mean(scene.size());
    for (int step = 0; step < 2; step++) {
        simulation.step(1);
        const std::vector<double> areas = force.getValues(context);
        expectAreas(areas, simulation.update(scene), 0.14, 200);
        for (int atom = 0; atom < scene.size(); atom++)
            mean[atom] += areas[atom] / 2;
    }
    EXPECT_TRUE(areClose(force.getAverages(context).mean, mean, 1e-14));
    EXPECT_ERROR(force.getValuesAt(context, {Vec3()}), "surfaceArea", "belongs to atoms");
}

TEST_P(OnPlatform, BadAreasAreRefused) {
    Scene scene = makeLiquid(4, 1);
    const auto compute = [&] { analyzer().density(scene.getFrames(), Measure::surfaceArea(), scene.selection); };
    Simulation simulation(scene);
    simulation.addDensity(scene, Measure::surfaceArea()).setEnergyFunction("rho");
    EXPECT_ERROR(simulation.start(target()), "surfaceArea", "no forces", "cannot be biased");
    EXPECT_ERROR(Measure::surfaceArea(-1), "probe", "-1");
    EXPECT_ERROR(Measure::surfaceArea(0.14, 0), "points", "got 0");

    scene.positions[2][1] = NAN;
    EXPECT_ERROR(compute(), "particle 2");
    scene.positions[2][1] = 0;
    scene.box = scaleBox(Shape::cube(), 0.001);
    EXPECT_ERROR(compute(), "periodic images", "limit", "nm");
    scene.selection.weights = {{1, 1, 1, 1}};
    EXPECT_ERROR(compute(), "weights", "surfaceArea");
    scene.selection.radii.reset();
    EXPECT_ERROR(compute(), "surfaceArea", "needs radii");
}

} // namespace DensityPlugin::Testing
