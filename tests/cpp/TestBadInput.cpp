// Bad input gets an error that names the cause, and does no harm.

#include "support/Simulation.h"
#include <cmath>

namespace DensityPlugin::Testing {

namespace {

constexpr double NOT_A_NUMBER = std::numeric_limits<double>::quiet_NaN();

void expectUsable(Analyzer& analyzer, const Target& target) {
    EXPECT_TRUE(computesDensity(analyzer, target, makeLiquid(50, 1), Define::distanceProduct()));
    EXPECT_TRUE(computesNeighbors(analyzer, target, makeLiquid(50, 1), 0.4));
}

} // namespace

TEST(Host, BadMeasuresAndSettings) {
    EXPECT_ERROR(Measure::distanceProduct(0), "lengthUnit", "0");
    EXPECT_ERROR(Measure::coordination(-0.5), "r0", "-0.5");
    EXPECT_ERROR(Measure::coordination(0.3, 12, 6), "n = 12", "m = 6");
    EXPECT_ERROR(Measure::coordination(0.3, 6, 12, 0.5, 0.4), "cutoff", "0.4");
    EXPECT_ERROR(Measure::gaussian(NOT_A_NUMBER), "sigma", "nan");
    EXPECT_ERROR(Measure::gaussian(1, 0), "exponent", "0");
    EXPECT_ERROR(Measure::custom("exp(-r"), "exp(-r");
    EXPECT_ERROR(Measure::custom("r", -1), "cutoff", "-1");
    EXPECT_ERROR(NeighborListForce(0), "cutoff", "0");
    EXPECT_ERROR(Analyzer("Abacus"), "Abacus", "Reference");

    DensityForce force;
    EXPECT_ERROR(force.setParticles(std::vector{4, -2}), "particles", "-2");
    EXPECT_ERROR(force.setSources(std::vector{4, 9, 4}), "sources", "4", "more than once");
    EXPECT_ERROR(force.setRadii(std::vector{0.1, -0.2}), "radii", "-0.2");
    EXPECT_ERROR(force.setAveragingInterval(-3), "interval", "-3");
    EXPECT_ERROR(force.setMovingAverageWeights(0.1, 1.5), "beta", "1.5");
    EXPECT_ERROR(force.addGlobalParameter("rho", 1), "rho");
    EXPECT_ERROR(force.addEnergyParameterDerivative("k"), "'k'");
    EXPECT_TRUE(force.getSelection() == Selection());
}

TEST(Host, BadEnergyFunctions) {
    Simulation simulation(makeLiquid(5, 1));
    DensityForce& force = simulation.addDensity(simulation.scene, Measure::distanceSum());
    force.setEnergyFunction("stiffness*rho");
    EXPECT_ERROR(simulation.start({"Reference", ""}), "stiffness");
    force.addPerParticleParameter("stiffness", {1, 2});
    EXPECT_ERROR(simulation.start({"Reference", ""}), "stiffness", "5", "2");
}

TEST_P(OnPlatform, BadCoordinatesNameTheParticleAndTheFrame) {
    std::vector<double> numbers;
    for (const double bad : {NOT_A_NUMBER, HUGE_VAL, -HUGE_VAL}) {
        for (Scene scene : {makeLiquid(5000, 2), makeLiquid(300, 2).withoutBox()}) {
            scene.positions[277][2] = scene.positions[290][0] = bad;
            const Frames frame = scene.getFrames();
            EXPECT_ERROR(analyzer().density(frame), "particle 277");
            EXPECT_ERROR(analyzer().density(frame, Measure::gaussian(), scene.selection), "particle 277");
            EXPECT_ERROR(analyzer().neighbors(frame, 0.4), "particle 277");
            EXPECT_ERROR(analyzer().distances(frame, {0, 5000}, VectorResults().bind("distances", numbers)),
                         "particle 277");
            EXPECT_ERROR(analyzer().densityOnGrid(frame, Measure::gaussian(), scene.selection,
                                                  {Vec3(), Vec3(1, 1, 1), {2, 2, 2}},
                                                  VectorResults().bind("values", numbers)),
                         "particle 277");
            scene.selection.particles = countUp(0, 100);
            EXPECT_DENSITY(scene, Define::distanceProduct());
        }
    }

    constexpr int NUM_FRAMES = 50'000, SIZE = 8;
    std::vector<float> coordinates(size_t{3} * NUM_FRAMES * SIZE, 1);
    coordinates[size_t{3} * (49'001 * SIZE + 6)] = coordinates[size_t{3} * (49'500 * SIZE + 1)] = NAN;
    Frames frames;
    frames.data = coordinates.data();
    frames.type = DataType::Float32;
    frames.numFrames = NUM_FRAMES;
    frames.numAtoms = SIZE;
    EXPECT_ERROR(analyzer().density(frames), "particle 6", "frame 49001");
    EXPECT_ERROR(analyzer().fingerprints(frames, {}, {28, 1}, VectorResults().bind("fingerprints", numbers)),
                 "particle 6", "frame 49001");
    expectUsable(analyzer(), target());
}

TEST_P(OnPlatform, BadArgumentsAreNamed) {
    const Scene scene = makeLiquid(20, 3);
    const Frames frame = scene.getFrames();
    EXPECT_ERROR(analyzer().neighbors(frame, 0), "cutoff", "0");
    EXPECT_ERROR(analyzer().neighbors(frame, -0.5), "cutoff", "-0.5");
    EXPECT_ERROR(analyzer().neighbors(frame, NOT_A_NUMBER), "cutoff", "nan");
    EXPECT_ERROR(analyzer().density(frame, Measure::gaussian()), "radii");
    const auto expectRefused = [&](const Selection& selection, const std::vector<std::string>& parts) {
        EXPECT_TRUE(failsWith([&] { analyzer().density(frame, Measure::distanceSum(), selection); }, parts));
    };
    expectRefused({std::vector{3, 20}, {}, {}, {}}, {"particles", "20"});
    expectRefused({{}, std::vector{7, 7}, {}, {}}, {"sources", "7"});
    expectRefused({{}, {}, std::vector{1, 2, 3}, {}}, {"groups", "20", "3"});
    expectRefused({{}, {}, {}, std::vector<double>(20, NOT_A_NUMBER)}, {"radii", "nan"});

    for (const Vec3& third : {Vec3(), Vec3(1, 1, 0), Vec3(0, 0, NOT_A_NUMBER)}) {
        const Frames flat(scene.positions, {{Vec3(1, 0, 0), Vec3(0, 1, 0), third}});
        EXPECT_ERROR(analyzer().density(flat), "box");
        EXPECT_ERROR(analyzer().neighbors(flat, 0.3), "box");
    }
    std::vector<double> numbers;
    EXPECT_ERROR(analyzer().densityAt(frame, Measure::distanceSum(), {}, {Vec3(), Vec3(0, HUGE_VAL, 0)},
                                      VectorResults().bind("values", numbers)),
                 "point 1");
    EXPECT_ERROR(analyzer().distances(frame, {191, {}}, VectorResults().bind("distances", numbers)), "start", "191");
    EXPECT_ERROR(analyzer().distances(frame, {100, 91}, VectorResults().bind("distances", numbers)), "count", "91");
    expectUsable(analyzer(), target());
}

TEST_P(OnPlatform, BadSizesAreRefusedWithTheRemedy) {
    const std::vector<Vec3> crowd(1'000'000);
    std::vector<double> numbers;
    EXPECT_ERROR(analyzer().neighbors(Frames(crowd), 1), "GB", "smaller cutoff");
    EXPECT_ERROR(analyzer().distances(Frames(crowd), {}, VectorResults().bind("distances", numbers)), "4000.0 GB",
                 "start and count");
    EXPECT_ERROR(analyzer().tripletSums(crowd.data(), 100'000, {}, VectorResults().bind("sums", numbers)), "GB",
                 "start and count");
    EXPECT_ERROR(analyzer().neighbors(makeLiquid(8, 4).getFrames(), 500), "images", "limit");
    Frames many = Frames(crowd);
    many.numFrames = 10'000;
    many.numAtoms = 2;
    EXPECT_ERROR(analyzer().densityOnGrid(many, Measure::distanceSum(), {}, {Vec3(), Vec3(1, 1, 1), {999, 999, 999}},
                                          VectorResults().bind("values", numbers)),
                 "GB", "fewer frames");
    expectUsable(analyzer(), target());
}

TEST_P(OnPlatform, BadShiftsBeyond32BitsAreRefused) {
    const Scene scene = makeScene({Vec3(), Vec3(0x1p33 + 0.25, 0, 0)}, Shape::cube());
    EXPECT_ERROR(analyzer().neighbors(scene.getFrames(), 0.3, {}, false, ALL_FIELDS), "shift", "32 bits");
    EXPECT_EQ(analyzer().neighbors(scene.getFrames(), 0.3).indices, std::vector<int32_t>({1, 0}));
}

TEST_P(OnPlatform, InterruptStopsALongCall) {
    const std::vector<Vec3> positions = makeLiquid(100, 5).positions;
    std::vector<Vec3> repeated;
    for (int frame = 0; frame < 20'000; frame++)
        repeated.insert(repeated.end(), positions.begin(), positions.end());
    Frames frames(repeated);
    frames.numFrames = 20'000;
    frames.numAtoms = 100;
    {
        const InterruptScope scope([] { throw std::range_error("interrupted"); });
        EXPECT_THROW(analyzer().density(frames), std::range_error);
    }
    expectUsable(analyzer(), target());
}

} // namespace DensityPlugin::Testing
