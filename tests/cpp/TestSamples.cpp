// Samples of a running simulation against its States.

#include "samples/Sampler.h"
#include "support/Simulation.h"

namespace DensityPlugin::Testing {

namespace {

struct Samples {
    explicit Samples(Sampler& sampler) {
        VectorResults results;
        sampler.take(
            results.bind("positions", positions).bind("boxes", boxes).bind("times", times).bind("steps", steps));
    }

    std::vector<Vec3> positions, boxes;
    std::vector<double> times;
    std::vector<int64_t> steps;
};

} // namespace

TEST_P(OnPlatform, SamplesAreTheStatesOfTheirSteps) {
    const auto simulation = Simulation::makeSolution();
    OpenMM::Context& context = simulation->start(target());
    ASSERT_TRUE(simulation->stepUntilWrapped(target()));
    const std::vector<int> atoms = {300, 2, 17, 18, 364};
    Sampler own(atoms, 2, 3, false), anyImage(atoms, 2, 3, true);
    context.setStepCount(0);
    std::vector<Scene> states;
    for (int round = 0; round < 3; round++) {
        ASSERT_EQ(Sampler::step(context, {&own, &anyImage}, round < 2 ? 2 : 9), 2);
        states.push_back(simulation->update(simulation->scene));
    }
    EXPECT_TRUE(own.isFull());
    const Samples exact(own), shifted(anyImage);
    ASSERT_EQ(exact.steps, (std::vector<int64_t>{2, 4, 6}));
    for (size_t k = 0; k < exact.positions.size(); k++) {
        EXPECT_EQ(exact.positions[k], states[k / atoms.size()].positions[atoms[k % atoms.size()]]);
        for (int axis = 0; axis < 3; axis++) {
            const double images = (shifted.positions[k] - exact.positions[k])[axis] / exact.boxes[axis][axis];
            EXPECT_NEAR(images, std::round(images), 1e-12);
        }
    }
}

TEST_P(OnPlatform, SamplesAnalyzerEndsWithItsContext) {
    const auto simulation = Simulation::makeSolution();
    Sampler sampler({0, 1}, 1, 1, false);
    Analyzer& beside = sampler.openAnalyzer(simulation->start(target()));
    const std::vector<Vec3> pair = {{0, 0, 0}, {0.3, 0.4, 0}};
    EXPECT_NEAR(beside.density(Frames(pair), Measure::distanceSum()).at(0), 0.5, 1e-6);
    simulation->context.reset();
    EXPECT_ERROR(beside.density(Frames(pair), Measure::distanceSum()), "deleted or reinitialized");
}

} // namespace DensityPlugin::Testing
