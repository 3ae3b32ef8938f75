#include "Checks.h"
#include "openmm/OpenMMException.h"
#include <cmath>
#include <cstring>
#include <set>

namespace DensityPlugin::Testing {

using testing::AssertionFailure;
using testing::AssertionSuccess;

namespace {

/** Up to this many pairs, every row is checked. */
constexpr double MOST_PAIRS_IN_FULL = 70'000;

std::vector<int> sampleRows(size_t count, const Scene& scene) {
    const int numRows = static_cast<int>(count);
    if (static_cast<double>(numRows) * static_cast<double>(scene.getSources().size()) <= MOST_PAIRS_IN_FULL)
        return countUp(0, numRows);
    std::set<int> rows = {0, numRows - 1, std::max(numRows - 2, 0)};
    for (int edge = 32; edge < numRows; edge *= 2)
        rows.insert({edge - 1, edge});
    Random random(numRows);
    for (int k = 0; k < 16; k++)
        rows.insert(random.integer(0, numRows - 1));
    return {rows.begin(), rows.end()};
}

template <class T>
std::vector<T> pick(const std::vector<T>& values, const std::vector<int>& rows) {
    std::vector<T> picked;
    picked.reserve(rows.size());
    for (const int row : rows)
        picked.push_back(values[row]);
    return picked;
}

std::string describe(const Scene& scene) {
    std::ostringstream text;
    text << "\n  in " << scene.size() << " atoms, " << scene.getParticles().size() << " particles, "
         << scene.getSources().size() << " sources, " << scene.dimensions << " dimensions"
         << (scene.selection.groups ? ", groups" : "");
    for (int k = 0; k < scene.dimensions && scene.box; k++)
        text << (k == 0 ? ", box " : " ") << (*scene.box)[k] << (scene.periodic[k] ? "" : " (open)");
    return text.str();
}

/** Checks the sampled rows against what `compute` gives for them, and the others for NaN. */
AssertionResult compareRows(const std::vector<double>& values, size_t count, const Target& target, const Scene& scene,
                            const Definition& definition,
                            const std::function<std::vector<double>(const Scene&, const std::vector<int>&)>& compute) {
    const std::string what =
        "\n  for " + definition.measure.getName() + " " + definition.measure.getExpression() + describe(scene);
    if (values.size() != count)
        return AssertionFailure() << values.size() << " values instead of " << count << what;
    for (size_t row = 0; row < count; row++)
        if (std::isnan(values[row]))
            return AssertionFailure() << "row " << row << " is NaN" << what;
    const std::vector<int> rows = sampleRows(count, scene);
    const std::vector<double> expected = compute(scene, rows);
    // Weights of both signs cancel, so the bound goes by the values that their sizes would give.
    Scene magnitudes = scene;
    for (size_t atom = 0; scene.selection.weights && atom < scene.selection.weights->size(); atom++)
        (*magnitudes.selection.weights)[atom] = std::abs((*scene.selection.weights)[atom]);
    const double tolerance =
        getTolerance(target, scene, definition, scene.selection.weights ? compute(magnitudes, rows) : expected);
    AssertionResult result = areClose(pick(values, rows), expected, tolerance);
    if (!result && rows.size() < count) {
        result << "\n  among the rows";
        for (const int row : rows)
            result << " " << row;
    }
    return result << what;
}

AssertionResult compareRow(const NeighborList& list, int row, const std::vector<Neighbor>& expected, int dimensions,
                           double tolerance) {
    const auto length = static_cast<size_t>(list.offsets[row + 1] - list.offsets[row]);
    for (size_t k = 0; k < std::min(length, expected.size()); k++) {
        const size_t entry = list.offsets[row] + k;
        const auto& [index, shift, vector] = expected[k];
        const auto failure = [&] {
            return AssertionFailure() << "entry " << k << " of " << length << " (expected " << expected.size() << ") ";
        };
        if (list.indices[entry] != index)
            return failure() << "is atom " << list.indices[entry] << " instead of " << index;
        for (int axis = 0; axis < dimensions; axis++) {
            const size_t at = entry * dimensions + axis;
            if (!list.shifts.empty() && list.shifts[at] != shift[axis])
                return failure() << "has shift " << list.shifts[at] << " instead of " << shift[axis];
            if (!list.vectors.empty() && !(std::abs(list.vectors[at] - vector[axis]) <= tolerance))
                return failure() << "has component " << list.vectors[at] << " instead of " << vector[axis];
        }
        const double distance = std::sqrt(vector.dot(vector));
        if (!list.distances.empty() && !(std::abs(list.distances[entry] - distance) <= tolerance))
            return failure() << "has distance " << list.distances[entry] << " instead of " << distance;
    }
    if (length != expected.size())
        return AssertionFailure() << length << " entries instead of " << expected.size();
    return AssertionSuccess();
}

} // namespace

AssertionResult areClose(const std::vector<double>& actual, const std::vector<double>& expected, double tolerance) {
    if (actual.size() != expected.size())
        return AssertionFailure() << actual.size() << " numbers instead of " << expected.size();
    size_t worst = 0, numWrong = 0;
    double largestError = 0;
    for (size_t k = 0; k < actual.size(); k++) {
        const double error = actual[k] == expected[k] ? 0 : std::abs(actual[k] - expected[k]);
        if (error <= tolerance)
            continue;
        if (numWrong++ == 0 || error > largestError) {
            worst = k;
            largestError = error;
        }
    }
    if (numWrong == 0)
        return AssertionSuccess();
    return AssertionFailure() << numWrong << " of " << actual.size() << " numbers are wrong; number " << worst << " is "
                              << actual[worst] << " instead of " << expected[worst] << ", off by "
                              << static_cast<float>(largestError) << " with a tolerance of "
                              << static_cast<float>(tolerance);
}

AssertionResult haveSameBits(const std::vector<double>& first, const std::vector<double>& second) {
    AssertionResult result = areClose(first, second, 0);
    for (size_t k = 0; result && k < first.size(); k++)
        if (std::signbit(first[k]) != std::signbit(second[k]))
            return AssertionFailure() << "number " << k << " is a zero of the other sign";
    return result;
}

double findLargest(const std::vector<double>& values) {
    double largest = 0;
    for (const double value : values)
        if (std::isfinite(value))
            largest = std::max(largest, std::abs(value));
    return largest;
}

std::vector<double> flatten(const std::vector<Vec3>& vectors) {
    std::vector<double> numbers;
    for (const Vec3& v : vectors)
        numbers.insert(numbers.end(), {v[0], v[1], v[2]});
    return numbers;
}

double getTolerance(const Target& target, const Scene& scene, const Definition& definition,
                    const std::vector<double>& expected) {
    if (definition.isProduct() && scene.selection.weights) {
        double total = 0;
        for (const int j : scene.getSources())
            total += std::abs((*scene.selection.weights)[j]);
        return 4 * target.getProductBound() * total;
    }
    if (definition.isProduct())
        return target.getProductBound() * static_cast<double>(scene.getSources().size());
    if (definition.measure.getExpression() == "1" && !scene.selection.weights)
        return 0;
    return target.getRelativeBound() * findLargest(expected);
}

AssertionResult isDensity(const std::vector<double>& values, const Target& target, const Scene& scene,
                          const Definition& definition) {
    const std::vector<int> particles = scene.getParticles();
    return compareRows(values, particles.size(), target, scene, definition, [&](const Scene& s, const auto& rows) {
        return bruteDensity(s, definition, pick(particles, rows));
    });
}

AssertionResult isDensityAt(const std::vector<double>& values, const Target& target, const Scene& scene,
                            const Definition& definition, const std::vector<Vec3>& points) {
    return compareRows(values, points.size(), target, scene, definition, [&](const Scene& s, const auto& rows) {
        return bruteDensityAt(s, definition, pick(points, rows));
    });
}

AssertionResult isNeighborList(const NeighborList& list, const Target& target, const Scene& scene, double cutoff,
                               bool half, const NeighborFields& fields) {
    const std::vector<int> particles = scene.getParticles();
    const std::string what =
        std::string("\n  of a ") + (half ? "half" : "full") + " list at " + std::to_string(cutoff) + describe(scene);
    const size_t count = list.indices.size();
    if (list.offsets.size() != particles.size() + 1 || list.offsets[0] != 0 ||
        list.offsets.back() != static_cast<int64_t>(count) || !std::is_sorted(list.offsets.begin(), list.offsets.end()))
        return AssertionFailure() << "the " << list.offsets.size() << " offsets do not fit " << count << " entries"
                                  << what;
    if (list.distances.size() != (fields.distances ? count : 0) ||
        list.vectors.size() != (fields.vectors ? count * scene.dimensions : 0) ||
        list.shifts.size() != (fields.shifts ? count * scene.dimensions : 0))
        return AssertionFailure() << "an optional array has the wrong size" << what;
    for (size_t row = 0; row < particles.size(); row++)
        if (!std::is_sorted(list.indices.begin() + list.offsets[row], list.indices.begin() + list.offsets[row + 1]))
            return AssertionFailure() << "row " << row << " is not sorted" << what;
    const double tolerance = target.getRelativeBound() * cutoff + 1e-15 * findLargest(flatten(scene.positions));
    for (const int row : sampleRows(particles.size(), scene)) {
        AssertionResult result =
            compareRow(list, row, bruteNeighbors(scene, particles[row], cutoff, half), scene.dimensions, tolerance);
        if (!result)
            return result << " in row " << row << " (atom " << particles[row] << ")" << what;
    }
    return AssertionSuccess();
}

AssertionResult computesDensity(Analyzer& analyzer, const Target& target, const Scene& scene,
                                const Definition& definition) {
    return isDensity(analyzer.density(scene.getFrames(), definition.measure, scene.selection), target, scene,
                     definition);
}

AssertionResult computesNeighbors(Analyzer& analyzer, const Target& target, const Scene& scene, double cutoff,
                                  bool half, const NeighborFields& fields) {
    return isNeighborList(analyzer.neighbors(scene.getFrames(), cutoff, scene.selection, half, fields), target, scene,
                          cutoff, half, fields);
}

AssertionResult failsWith(const std::function<void()>& action, const std::vector<std::string>& parts) {
    try {
        action();
    } catch (const OpenMM::OpenMMException& error) {
        for (const std::string& part : parts)
            if (std::strstr(error.what(), part.c_str()) == nullptr)
                return AssertionFailure() << "the message \"" << error.what() << "\" lacks \"" << part << "\"";
        return AssertionSuccess();
    }
    return AssertionFailure() << "nothing was thrown";
}

} // namespace DensityPlugin::Testing
