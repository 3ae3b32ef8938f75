// Simulates a cold cluster of argon, and prints how crowded its central atom and a corner atom are.
// usage: crystal [PLATFORM]

#include <OpenMM.h>
#include <OpenMMDensity.h>
#include <cmath>
#include <iostream>

namespace {

constexpr int CELLS = 8;          // Half lattice constants along an edge.
constexpr double SPACING = 0.265; // Half the lattice constant, in nm.
constexpr double SHELL = 0.45;    // Between the first and the second neighbors, in nm.

/** A face-centered cube with its first atom at a corner. */
std::vector<OpenMM::Vec3> makeCrystal() {
    std::vector<OpenMM::Vec3> positions;
    for (int x = 0; x <= CELLS; x++)
        for (int y = 0; y <= CELLS; y++)
            for (int z = (x + y) % 2; z <= CELLS; z += 2)
                positions.push_back(OpenMM::Vec3(x, y, z) * SPACING);
    return positions;
}

void simulate(const std::string& platform) {
    const std::vector<OpenMM::Vec3> positions = makeCrystal();
    OpenMM::System system;
    auto* argon = new OpenMM::NonbondedForce();
    for (size_t atom = 0; atom < positions.size(); atom++) {
        system.addParticle(39.95);
        argon->addParticle(0, 0.34, 0.996);
    }
    auto* density = new DensityPlugin::DensityForce(DensityPlugin::Measure::distanceProduct());
    auto* pairs = new DensityPlugin::NeighborListForce(SHELL);
    // The System owns its Forces.
    system.addForce(argon);
    system.addForce(density);
    system.addForce(pairs);

    OpenMM::VerletIntegrator integrator(0.004);
    OpenMM::Context context(system, integrator, OpenMM::Platform::getPlatformByName(platform));
    context.setPositions(positions);
    integrator.step(100);

    const std::vector<double> values = density->getValues(context);
    const DensityPlugin::NeighborList list = pairs->getNeighbors(context);
    const auto print = [&](const char* name, size_t atom) {
        std::cout << name << ": " << list.offsets[atom + 1] - list.offsets[atom] << " neighbors, "
                  << std::exp(values[atom] / (values.size() - 1)) << " nm from the others (geometric mean)\n";
    };
    print("center", positions.size() / 2);
    print("corner", 0);
}

} // namespace

int main(int argc, char** argv) {
    try {
        // OpenMM's platforms must be there before they can be given the kernels.
        OpenMM::Platform::loadPluginsFromDirectory(OPENMM_PLUGINS);
        OpenMM::Platform::loadPluginsFromDirectory(DENSITY_PLUGINS);
        simulate(argc > 1 ? argv[1] : "CPU");
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
