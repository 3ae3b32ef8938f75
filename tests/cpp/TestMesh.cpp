// The mesh's error model. tests/python/mesh has whole sums, on every platform.

#include "mesh/Influence.h"
#include <gtest/gtest.h>
#include <random>

namespace DensityPlugin::Testing {

namespace {

constexpr int NODES = 20;

/** The cardinal B-spline, by the recursion of Cox and de Boor. */
double evaluateSpline(int order, double x) {
    if (order == 1)
        return x >= 0 && x < 1 ? 1 : 0;
    return (x * evaluateSpline(order - 1, x) + (order - x) * evaluateSpline(order - 1, x - 1)) / (order - 1);
}

/** Along one axis, what each frequency and its mirror image carry between two points. */
std::array<double, NODES + 1> transformPair(double a, double b) {
    std::array<double, NODES + 1> result{};
    for (int i = 0; i < SPLINE_ORDER; i++) {
        for (int j = 0; j < SPLINE_ORDER; j++) {
            const double weight = evaluateSpline(SPLINE_ORDER, a - std::floor(a) + i) *
                                  evaluateSpline(SPLINE_ORDER, b - std::floor(b) + j);
            const double steps = std::floor(a) - i - std::floor(b) + j;
            for (int k = 0; k <= NODES; k++)
                result[k] += (k % NODES == 0 ? 1 : 2) * weight * std::cos(M_PI * k * steps / NODES);
        }
    }
    return result;
}

/** The far part that a mesh gives for two points, which are in steps from its origin. */
double carryPair(const Influence& influence, const Vec3& a, const Vec3& b) {
    const auto alongX = transformPair(a[0], b[0]);
    const auto alongY = transformPair(a[1], b[1]);
    const auto alongZ = transformPair(a[2], b[2]);
    double sum = influence.mean;
    const float* factor = influence.factors.data();
    for (const double z : alongZ)
        for (const double y : alongY)
            for (const double x : alongX)
                sum += *factor++ * x * y * z;
    return sum;
}

/** Pairs on nodes and midway between them err the most. The last span the whole mesh. */
double findLargestError(const FarPart& far) {
    const Influence influence({far, {}, 1, {NODES, NODES, NODES}}, [](int64_t count, const auto& task) {
        for (int64_t index = 0; index < count; index++)
            task(index);
    });
    constexpr double END = NODES - SPLINE_ORDER + 0.5;
    std::mt19937 random(1);
    const auto draw = [&](double most) {
        return std::floor(std::uniform_real_distribution(0.0, 4 * most)(random)) / 4;
    };
    double largest = 0;
    for (int pair = 0; pair < 200; pair++) {
        const Vec3 a = pair % 3 == 2 ? Vec3(draw(1), draw(1), draw(1)) : Vec3(0.5, 0.5, 0.5) * (pair % 3);
        const double range = pair < 100 ? far.reach + 1 : 1.5;
        Vec3 b = pair < 3 ? a : a + Vec3(draw(far.reach + 1), draw(range), draw(range));
        if (pair >= 190)
            b = Vec3(END, pair % 2 * END, draw(END));
        const double exact = far.computeFar((a - b).dot(a - b) / (far.reach * far.reach));
        largest = std::max(largest, std::abs(carryPair(influence, a, b) - exact));
    }
    return largest;
}

} // namespace

TEST(Host, NoPairOnAMeshErrsByMoreThanTheModelSays) {
    for (const int power : {0, 1, -1, -2}) {
        for (const double reach : {2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0}) {
            const FarPart far(power, reach);
            const double error = findLargestError(far);
            EXPECT_LE(error, far.pairError) << "power " << power << ", reach " << reach;
            EXPECT_GE(error, far.pairError / 5) << "power " << power << ", reach " << reach;
        }
    }
}

TEST(Host, TheNearPartEndsAtTheCutoff) {
    for (const int power : {0, 1, -2}) {
        const FarPart far(power, 3);
        EXPECT_NEAR(far.computeNear(1 - 1e-6), 0, 1e-7);
        EXPECT_EQ(far.computeNear(1.5), 0);
        EXPECT_DOUBLE_EQ(far.computeNear(0.25) + far.computeFar(0.25),
                         power == 0 ? std::log(0.5) : std::pow(0.5, power));
    }
}

} // namespace DensityPlugin::Testing
