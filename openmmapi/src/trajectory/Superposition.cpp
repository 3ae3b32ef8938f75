// Horn's method: the best rotation is the unit quaternion that is the leading eigenvector of a symmetric 4 x 4 matrix.

#include "Superposition.h"
#include "support/FrameThreads.h"
#include <cmath>

namespace DensityPlugin {

using OpenMM::Vec3;

namespace {

using Quaternion = std::array<double, 4>;
using Matrix4 = std::array<Quaternion, 4>;

/** Jacobi's method converges quadratically, and needs about six. */
constexpr int MOST_SWEEPS = 30;
constexpr double NEGLIGIBLE = 1e-17;

/** By Jacobi's rotations, which also serve where atoms in a line leave several eigenvalues equal. */
Quaternion findLeadingEigenvector(Matrix4 matrix) {
    Matrix4 vectors = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
    bool hasTurned = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && hasTurned; sweep++) {
        hasTurned = false;
        for (int p = 0; p < 3; p++)
            for (int q = p + 1; q < 4; q++) {
                if (std::abs(matrix[p][q]) <= NEGLIGIBLE * (std::abs(matrix[p][p]) + std::abs(matrix[q][q])))
                    continue;
                const double cotangent = (matrix[q][q] - matrix[p][p]) / (2 * matrix[p][q]);
                const double tangent = 1 / (cotangent + std::copysign(std::sqrt(1 + cotangent * cotangent), cotangent));
                const double cosine = 1 / std::sqrt(1 + tangent * tangent), sine = tangent * cosine;
                const auto turn = [&](double& a, double& b) {
                    const double turned = cosine * a - sine * b;
                    b = sine * a + cosine * b;
                    a = turned;
                };
                for (int k = 0; k < 4; k++) {
                    turn(matrix[p][k], matrix[q][k]);
                    turn(vectors[p][k], vectors[q][k]);
                }
                for (int k = 0; k < 4; k++)
                    turn(matrix[k][p], matrix[k][q]);
                matrix[p][q] = matrix[q][p] = 0;
                hasTurned = true;
            }
    }
    int leading = 0;
    for (int k = 1; k < 4; k++)
        leading = matrix[k][k] > matrix[leading][leading] ? k : leading;
    return vectors[leading];
}

/** s[i][j] is the sum of the products of coordinate i of the moving atoms and coordinate j of the fixed ones. */
Box findRotation(const Box& s) {
    const Vec3 skew(s[1][2] - s[2][1], s[2][0] - s[0][2], s[0][1] - s[1][0]);
    const double trace = s[0][0] + s[1][1] + s[2][2];
    Matrix4 matrix = {{{trace, skew[0], skew[1], skew[2]}}};
    for (int i = 0; i < 3; i++) {
        matrix[i + 1][0] = skew[i];
        for (int j = 0; j < 3; j++)
            matrix[i + 1][j + 1] = s[i][j] + s[j][i] - (i == j ? trace : 0);
    }
    const auto [w, x, y, z] = findLeadingEigenvector(matrix);
    return {Vec3(w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)),
            Vec3(2 * (x * y - w * z), w * w - x * x + y * y - z * z, 2 * (y * z + w * x)),
            Vec3(2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z)};
}

} // namespace

int64_t superpose(const Vec3* frames, int64_t numFrames, int64_t numAtoms, const std::vector<int>& rows,
                  const Vec3* reference, Vec3* fitted, Box* rotations) {
    const auto count = static_cast<double>(rows.size());
    Vec3 target;
    for (size_t k = 0; k < rows.size(); k++)
        target += reference[k];
    target /= count;
    return forEachFrame(numFrames, numAtoms, [&](int64_t frame) {
        const Vec3* positions = frames + frame * numAtoms;
        Vec3 centre;
        for (const int atom : rows)
            centre += positions[atom];
        centre /= count;
        if (!std::isfinite(centre[0] + centre[1] + centre[2]))
            return false;
        Box products{};
        for (size_t k = 0; k < rows.size(); k++) {
            const Vec3 moving = positions[rows[k]] - centre, fixed = reference[k] - target;
            for (int axis = 0; axis < 3; axis++)
                products[axis] += fixed * moving[axis];
        }
        const Box turn = rotations[frame] = findRotation(products);
        const Vec3 end = target;
        for (int64_t atom = 0; atom < numAtoms; atom++) {
            const Vec3 x = positions[atom] - centre;
            fitted[frame * numAtoms + atom] = turn[0] * x[0] + turn[1] * x[1] + turn[2] * x[2] + end;
        }
        return true;
    });
}

} // namespace DensityPlugin
