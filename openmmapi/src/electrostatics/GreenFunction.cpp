// The Green's function of the seven-point Laplacian, by over-relaxation on one octant with the far form around it.

#include "ElectrostaticsFormulas.h"
#include <cstdlib>
#include <vector>

namespace DensityPlugin::Poisson {

namespace {

constexpr int OCTANT_SIZE = 22;
constexpr int NUM_SWEEPS = 140;
constexpr double RELAXATION = 1.87;

std::vector<float> computeGreenFunction() {
    std::vector<double> values(size_t{OCTANT_SIZE} * OCTANT_SIZE * OCTANT_SIZE);
    const auto at = [&](int i, int j, int k) -> double& {
        return values[(std::abs(i) * OCTANT_SIZE + std::abs(j)) * OCTANT_SIZE + std::abs(k)];
    };
    const auto forCube = [](int size, const auto& visit) {
        for (int i = 0; i < size; i++)
            for (int j = 0; j < size; j++)
                for (int k = 0; k < size; k++)
                    visit(i, j, k);
    };
    forCube(OCTANT_SIZE,
            [&](int i, int j, int k) { at(i, j, k) = i + j + k > 0 ? coupleFar(i * i, j * j, k * k) : 0; });
    for (int sweep = 0; sweep < NUM_SWEEPS; sweep++)
        forCube(OCTANT_SIZE - 1, [&](int i, int j, int k) {
            const double around = at(i - 1, j, k) + at(i + 1, j, k) + at(i, j - 1, k) + at(i, j + 1, k) +
                                  at(i, j, k - 1) + at(i, j, k + 1);
            at(i, j, k) += RELAXATION * ((around + (i + j + k == 0 ? FOUR_PI : 0)) / 6 - at(i, j, k));
        });
    std::vector<float> table;
    forCube(GREEN_SIZE, [&](int i, int j, int k) { table.push_back(static_cast<float>(at(i, j, k))); });
    return table;
}

} // namespace

const float* getGreenFunction() {
    static const std::vector<float> table = computeGreenFunction();
    return table.data();
}

} // namespace DensityPlugin::Poisson
