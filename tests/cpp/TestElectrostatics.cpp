// Electrostatics through the C++ API. The closed forms and the peers are in the Python suite.

#include "support/Simulation.h"

namespace DensityPlugin::Testing {

namespace {

constexpr double COULOMB = 138.935457644;

} // namespace

TEST_P(OnPlatform, ElectrostaticsOfBornsIonOnGridsOfAnyShape) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "the Python tests compile these kernels";
    Dielectric ion;
    ion.radii = {0.2, 0};
    ElectrostaticsOptions options;
    // The second atom has neither radius nor charge. It only stretches the grid, whose levels get odd and even sizes.
    for (const double stretch : {0.0, 0.23, 0.61, 3.0}) {
        const std::vector<Vec3> positions = {Vec3(1, 2, 3), Vec3(1 + stretch / 4, 2 - stretch, 3 + stretch / 7)};
        const Frames frame(positions);
        options.padding = 0.2 + stretch / 20;
        options.maxIterations = 12;
        const Electrostatics solver(ion, {-1, 0}, options);
        EXPECT_TRUE(areClose(solver.energy({analyzer(), frame}), {-COULOMB / 0.4 * (1 / 4.0 - 1 / 80.0)}, 1.2));
        Sites sites;
        sites.points = {Vec3(1, 2, 3.03)};
        const double field = -COULOMB / (4 * 0.03 * 0.03);
        EXPECT_TRUE(areClose(solver.field({analyzer(), frame}, sites), {0, 0, field}, -1e-3 * field));
    }
}

TEST_P(OnPlatform, ElectrostaticsFollowsReorderedAndWrappedAtoms) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "slow on PoCL; run with --full";
    const auto simulation = Simulation::makeSolution();
    OpenMM::Context& context = simulation->start(target());
    ASSERT_TRUE(simulation->stepUntilWrapped(target()));
    const Scene scene = simulation->update(simulation->scene);
    const auto numAtoms = static_cast<int>(scene.positions.size());
    std::vector<double> charges(numAtoms);
    for (int atom = 0; atom < numAtoms; atom++)
        charges[atom] = atom % 7 * 0.1 - 0.3;

    Sites sites;
    sites.bonds = {{1, 2}, {numAtoms - 1, numAtoms - 3}};
    ElectrostaticsOptions bonded;
    bonded.covalentBonds = readCovalentBonds(simulation->system);
    const Electrostatics coulomb(std::nullopt, charges, bonded);
    const Frames periodic(scene.positions, {*scene.box});
    EXPECT_TRUE(areClose(coulomb.fieldAlongBonds(PositionSource(context), sites),
                         coulomb.fieldAlongBonds({analyzer(), periodic}, sites), 0.5));

    Dielectric beads;
    beads.radii.assign(numAtoms, 0.2);
    beads.solute = {0, 1, 2, 3, 4};
    beads.surface = Dielectric::Surface::Molecular;
    const Electrostatics solver(beads, charges, {0.1, 300, 0.07, 0.3});
    const Frames open(scene.positions);
    EXPECT_TRUE(areClose(solver.energy(PositionSource(context)), solver.energy({analyzer(), open}), 0.01));
    EXPECT_ERROR(solver.energy({analyzer(), periodic}), "not periodic");
}

} // namespace DensityPlugin::Testing
