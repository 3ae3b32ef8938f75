#pragma once

// Comparisons with brute force, for EXPECT_TRUE. Each describes the worst or the first difference.

#include "BruteForce.h"
#include "Fixture.h"
#include <algorithm>

namespace DensityPlugin::Testing {

using testing::AssertionResult;

constexpr NeighborFields ALL_FIELDS = {true, true, true};

/** Infinities must be equal, and NaN is never right. */
AssertionResult areClose(const std::vector<double>& actual, const std::vector<double>& expected, double tolerance);
AssertionResult haveSameBits(const std::vector<double>& first, const std::vector<double>& second);
/** The largest finite magnitude. */
double findLargest(const std::vector<double>& values);
std::vector<double> flatten(const std::vector<Vec3>& vectors);

/** The documented bound on the error of these values. */
double getTolerance(const Target& target, const Scene& scene, const Definition& definition,
                    const std::vector<double>& expected);
/** Checks every row of a small Scene. Of a large one it checks the ends, rows at tile edges, and a random sample. */
AssertionResult isDensity(const std::vector<double>& values, const Target& target, const Scene& scene,
                          const Definition& definition);
AssertionResult isDensityAt(const std::vector<double>& values, const Target& target, const Scene& scene,
                            const Definition& definition, const std::vector<Vec3>& points);
/** Samples the rows of a large Scene in the same way. */
AssertionResult isNeighborList(const NeighborList& list, const Target& target, const Scene& scene, double cutoff,
                               bool half = false, const NeighborFields& fields = ALL_FIELDS);

/** Runs a query on an Analyzer, and checks it. */
AssertionResult computesDensity(Analyzer& analyzer, const Target& target, const Scene& scene,
                                const Definition& definition);
AssertionResult computesNeighbors(Analyzer& analyzer, const Target& target, const Scene& scene, double cutoff,
                                  bool half = false, const NeighborFields& fields = ALL_FIELDS);

/** Whether the action throws an OpenMMException whose message has all of these parts. */
AssertionResult failsWith(const std::function<void()>& action, const std::vector<std::string>& parts);

} // namespace DensityPlugin::Testing

#define EXPECT_DENSITY(...) EXPECT_TRUE(computesDensity(analyzer(), target(), __VA_ARGS__))
#define EXPECT_NEIGHBORS(...) EXPECT_TRUE(computesNeighbors(analyzer(), target(), __VA_ARGS__))
#define EXPECT_ERROR(statement, ...) EXPECT_TRUE(failsWith([&] { statement; }, {__VA_ARGS__}))
