// Switching functions and weights: values, grids and forces.

#include "../support/Simulation.h"

namespace DensityPlugin::Testing {

namespace {

/** Each shape at a usual cutoff. */
std::vector<Definition> listShapes() {
    return {Define::switching("RATIONAL", 0.25, 0.05, 0.6, true, 8, 14),
            Define::switching("EXP", 0.1, 0.15, 0.6),
            Define::switching("GAUSSIAN", 0.15, 0, 0.6),
            Define::switching("SMAP", 0.25, 0.1, 0.6, true, 3, 5),
            Define::switching("CUBIC", 0, 0.2, 0.6),
            Define::switching("TANH", 0.2, 0.1, 0.6),
            Define::switching("COSINUS", 0.3, 0.2, 0.6)};
}

/** Without stretching, without a cutoff, and with one at which the function has hardly begun to fall. */
std::vector<Definition> listOddSwitches() {
    return {Define::switching("EXP", 0.3, 0.1, 0.5, false), Define::switching("RATIONAL", 0.3, 0, {}),
            Define::coordination(1, 63, 64, 0, 0.62)};
}

std::vector<Definition> listAllOddSwitches() {
    std::vector<Definition> definitions = listOddSwitches();
    for (const char* shape : {"RATIONAL", "EXP", "GAUSSIAN", "SMAP", "TANH", "COSINUS"}) {
        definitions.push_back(Define::switching(shape, 30, 0.1, 0.6, true, 2, 5));
        definitions.push_back(Define::switching(shape, 0.2, 0.1, {}, true, 9, 2 + 8 * (shape[0] == 'R')));
        definitions.push_back(Define::switching(shape, 0.5, 0.1, 0.5, false, 1, 3));
    }
    definitions.push_back(Define::switching("SMAP", 0.1, 0, 0.6, true, 64, 1));
    definitions.push_back(Define::switching("SMAP", 0.2, 0, 0.6, true, 1, 64));
    definitions.push_back(Define::coordination(0.2, 63, 64, 0, 0.6));
    definitions.push_back(Define::coordination(0.58, 63, 64, 0, 0.6));
    return definitions;
}

/** Charges of both signs, some of them zero if asked. */
Scene withWeights(Scene scene, double unit = 1, bool hasZeros = false) {
    Random random(scene.size());
    scene.selection.weights.emplace();
    for (int atom = 0; atom < scene.size(); atom++)
        scene.selection.weights->push_back(hasZeros && atom % 5 == 0 ? 0 : unit * random.uniform(-1, 3));
    return scene;
}

void expectGrid(Analyzer& analyzer, const Target& target, const Scene& scene, const Definition& definition,
                const Vec3& origin = {0.1, -0.2, 0.3}, const Vec3& spacing = {0.05, 0.04, 0.03}) {
    Grid grid;
    grid.origin = origin;
    grid.spacing = spacing;
    grid.shape = {5, 6, 19};
    std::vector<Vec3> points;
    for (int k = 0; k < 5 * 6 * 19; k++) {
        const std::array<int, 3> index = {k / 19 / 6, k / 19 % 6, k % 19};
        points.push_back(grid.origin + Vec3(spacing[0] * index[0], spacing[1] * index[1], spacing[2] * index[2]));
    }
    std::vector<double> values;
    analyzer.densityOnGrid(scene.getFrames(), definition.measure, scene.selection, grid,
                           VectorResults().bind("values", values));
    EXPECT_TRUE(isDensityAt(values, target, scene, definition, points));
}

/** The energy is the sum of the squared values. */
void expectForces(const Target& target, const Scene& scene, const Definition& definition) {
    SCOPED_TRACE(definition.measure.getName() + " " + definition.measure.getExpression());
    Simulation simulation(scene);
    DensityForce& force = simulation.addDensity(scene, definition.measure);
    force.setWeights(scene.selection.weights);
    force.setEnergyFunction("rho^2");
    simulation.start(target);
    const Scene now = simulation.update(scene);
    const std::vector<Vec3> forces = simulation.getForces();
    std::vector<Vec3> actual, expected;
    for (const int atom : Random(1).choose(5, scene.size())) {
        actual.push_back(forces[atom]);
        expected.push_back(bruteForce(
            now, definition, [](int, double rho) { return rho * rho; }, atom));
    }
    const double largest = findLargest(flatten(expected));
    EXPECT_GT(largest, 0);
    // In double the limit is that of central differences.
    EXPECT_TRUE(areClose(flatten(actual), flatten(expected), (target.isDouble() ? 1e-6 : 2e-4) * largest));
}

} // namespace

TEST_P(OnPlatform, SwitchingFunctionsMatchBruteForce) {
    const Scene scene = makeLiquid(200, 1, Shape::triclinic());
    for (const Definition& definition : isQuickRunOnPocl() ? std::vector{listShapes()[3]} : listShapes())
        EXPECT_DENSITY(scene, definition);
    for (const Definition& definition : listOddSwitches())
        EXPECT_DENSITY(scene, definition);
}

TEST_P(OnPlatform, FullSwitchingFunctionsOnEveryPath) {
    std::vector<Definition> definitions = listAllOddSwitches();
    for (const Definition& definition : listShapes())
        definitions.push_back(definition);
    const Scene small = makeLiquid(60, 2, Shape::skewed()), large = makeLiquid(4200, 3);
    for (const Definition& definition : definitions) {
        EXPECT_DENSITY(small, definition);
        EXPECT_DENSITY(small.withoutBox(), definition);
        EXPECT_DENSITY(large, definition);
        expectGrid(analyzer(), target(), large, definition);
        expectForces(target(), small, definition);
    }
}

TEST_P(OnPlatform, SwitchWithoutStretchingDecidesEachPairAtTheCutoffExactly) {
    for (const int side : {6, 17})
        for (const double cutoff : {0.5, std::nextafter(0.5, 1.0)})
            EXPECT_DENSITY(makeLattice(side, 0.25), Define::switching("EXP", 0.3, 0.1, cutoff, false));
    for (const double cutoff : {0.5, std::nextafter(0.5, 1.0)})
        expectGrid(analyzer(), target(), makeLattice(8, 0.25), Define::switching("EXP", 0.3, 0.1, cutoff, false), {},
                   Vec3(1, 1, 1) / 16);
}

// No errors average out here. On the CPU, some of these functions come from tables and some are too steep for one.
TEST_P(OnPlatform, TermOfOneSourceIsRightAtEveryDistance) {
    Random random(11);
    for (int round = 0; round < (isQuickRunOnPocl() ? 0 : 6); round++)
        for (const char* shape : {"RATIONAL", "EXP", "GAUSSIAN", "SMAP", "TANH", "COSINUS"}) {
            const double d0 = random.uniform(0, 0.3), cutoff = d0 + random.uniform(0.2, 0.6);
            const int n = 3 + 5 * (round % 2);
            const Definition definition =
                Define::switching(shape, random.uniform(0.05, 0.4), d0, cutoff, round % 3 > 0, n, n + 6);
            SCOPED_TRACE(definition.measure.getExpression());
            expectGrid(analyzer(), target(), makeScene({{0, 0, 0}}), definition, {}, {0.11, 0.07, 0.047});
        }
    expectGrid(analyzer(), target(), makeScene({{0, 0, 0}}), Define::switching("EXP", 0.3, 0.1, 0.5, false), {},
               {0.11, 0.07, 0.047});
}

TEST_P(OnPlatform, GridThatOnlyGrazesTheCutoff) {
    expectGrid(analyzer(), target(), makeScene({{0, 0, 0}}), Define::coordination(0.25, 6, 12, 0, 0.6), {0.5999, 0, 0});
}

TEST_P(OnPlatform, WeightsMultiplyEachSourcesTerm) {
    const Scene scene = makeLiquid(150, 4, Shape::triclinic());
    for (const Definition& definition : sample(Define::all())) {
        if (definition.isGaussian())
            continue;
        EXPECT_DENSITY(withWeights(scene), definition);
        EXPECT_DENSITY(withWeights(scene.withoutBox(), 1e-60, true), definition);
        EXPECT_DENSITY(withWeights(scene, 0), definition);
    }
}

TEST_P(OnPlatform, WeightsInCellsGridsAndForces) {
    const Definition definition = Define::coordination(0.25, 6, 12, 0, 0.6);
    const Scene large = withWeights(makeLiquid(4200, 5), 1e50);
    EXPECT_DENSITY(large, definition);
    expectGrid(analyzer(), target(), large, definition);
    expectForces(target(), withWeights(makeLiquid(50, 6), 7), definition);
}

TEST_P(OnPlatform, FullWeightedForcesOfEveryMeasure) {
    std::vector<Definition> definitions = Define::all();
    definitions.push_back(listShapes()[1]);
    for (const Definition& definition : definitions)
        for (const bool hasZeros : {false, true})
            if (!definition.isGaussian())
                expectForces(target(), withWeights(makeLiquid(50, 7), 7, hasZeros), definition);
    for (const bool hasZeros : {false, true})
        expectForces(target(), withWeights(makeLiquid(2700, 8), 7, hasZeros), definitions.back());
}

TEST_P(OnPlatform, SourceOfZeroWeightMayCoincideWithAParticle) {
    Scene scene = makeScene({{0, 0, 0}, {0, 0, 0}, {0.5, 0, 0}});
    scene.selection.weights = {{0, 0, 2}};
    EXPECT_TRUE(areClose(analyzer().density(scene.getFrames(), Measure::inverseSquare(), scene.selection), {8, 8, 0},
                         8 * target().getRelativeBound()));
}

TEST(Host, BadWeightsAreNamed) {
    Analyzer analyzer("Reference");
    Scene scene = withWeights(makeLiquid(4, 1));
    const auto compute = [&](const Measure& measure) { analyzer.density(scene.getFrames(), measure, scene.selection); };
    EXPECT_ERROR(compute(Measure::gaussian()), "weights", "sums", "gaussian");
    scene.selection.weights = {{1, 2, NAN, 4}};
    EXPECT_ERROR(compute({}), "weights", "nan", "particle 2");
    EXPECT_ERROR(DensityForce().setWeights(scene.selection.weights), "weights", "nan", "particle 2");
    scene.selection.weights = {{1, 2, 3}};
    EXPECT_ERROR(compute({}), "weights", "4 particles", "got 3");
}

TEST(Host, BadSwitchingFunctionsAreNamed) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"", "must start with RATIONAL"},
        {"Q R_0=1", "got 'Q'"},
        {"EXP", "R_0 is required"},
        {"EXP R_0 = 1", "R_0 has no value"},
        {"EXP R_0=1nm", "value of R_0"},
        {"EXP R_0=-1", "R_0 must be positive"},
        {"EXP R_0=1/0", "R_0 must be finite"},
        {"EXP R_0=1 R_0=2", "R_0 is given twice"},
        {"EXP R_0=1 NN=6", "NN=6 is not a keyword of EXP"},
        {"EXP R_0=1 D_0=-1", "D_0 must lie"},
        {"EXP R_0=1 D_0=2 D_MAX=2", "D_MAX must be greater than D_0 = 2"},
        {"EXP R_0=1 NOSTRETCH=no", "NOSTRETCH takes no value"},
        {"CUBIC D_0=1", "D_MAX is required"},
        {"CUBIC D_MAX=1 R_0=1", "R_0=1 is not a keyword of CUBIC"},
        {"SMAP R_0=1 A=2", "B is required"},
        {"SMAP R_0=1 A=2.5 B=1", "A must be a whole number"},
        {"RATIONAL R_0=1 NN=12 MM=6", "NN = 12 and MM = 6"},
        {"RATIONAL R_0=1 NN=40", "MM = 80"},
        {"RATIONAL R_0=1 D_MAX=1e-5", "still 1 there"}};
    for (const auto& entry : cases)
        EXPECT_ERROR(Measure::switch_(entry.first), "'" + entry.first + "'", entry.second);
}

TEST(Host, MeasuresAreCreatedByName) {
    EXPECT_TRUE(Measure() == Measure::distanceProduct());
    EXPECT_TRUE(Measure::create("coordination", {{"r0", 0.3}}) == Measure::coordination(0.3));
    EXPECT_TRUE(Measure::create("gaussian") == Measure::gaussian());
    EXPECT_EQ(Measure::switch_(" SWITCH={COSINUS R_0=2*0.25 D_0=0.25} ").getRange(), 0.75);
    EXPECT_ERROR(Measure::create("crowding"), "crowding", "inverseSquare");
    EXPECT_ERROR(Measure::create("coordination"), "needs r0");
    EXPECT_ERROR(Measure::create("coordination", {{"r0", 1}, {"n", 2.5}}), "n must be a whole number", "2.5");
    EXPECT_ERROR(Measure::create("distanceSum", {{"r0", 1}}), "no parameter 'r0'");
    EXPECT_ERROR(Measure::create("distanceSum", {}, "r"), "no text");
}

} // namespace DensityPlugin::Testing
