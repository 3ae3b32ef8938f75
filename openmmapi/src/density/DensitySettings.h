#pragma once

#include "MeasureType.h"
#include "formula/Program.h"
#include "geometry/Input.h"
#include "geometry/PointSet.h"

namespace DensityPlugin {

/** With fewer terms than this, the rounding errors of float logarithms do not average out. */
constexpr int FEWEST_FLOAT_TERMS = 16;

/** Everything but the positions that a density depends on. */
struct DensitySettings {
    /** For a bias, the global parameters whose derivatives it gives. Otherwise nothing. */
    using Derivatives = std::optional<std::vector<std::string>>;

    DensitySettings(const Measure& measure, const Selection& selection, int numAtoms,
                    const Derivatives& derivatives = {});

    /** The same sources, seen from the Input's probes. */
    DensitySettings withProbes(int numProbes) const;
    /**
     * For each particle, or each row of a ragged batch, the number of sources that it is paired with. With weights each
     * counts as its part of the heaviest in its system, and the sum is rounded up: so many rounding errors average out.
     */
    std::vector<int> countPartners(const SystemPoints* systems = nullptr) const;
    /** The most periodic cells that the range reaches into, in any of these systems. Boxes on a GPU count as 1. */
    double countMostImages(const Input& input, int64_t firstSystem, int64_t numSystems) const;
    /** Fails if the range reaches so many images that a sum would not end. Areas have a limit of their own. */
    void requireFewImages(const Input& input) const;
    /** Whether a value that is not finite is an error, as it is for a formula at atoms. */
    bool refusesBadValues() const { return type.kind == Measure::Kind::Formula && !hasProbes; }
    /** Fails if one of the values of an input is such an error. */
    void requireFiniteValues(const Input& input, const double* values) const;
    /** Whether the value is ln of a plain product of distances, which has paths of its own. */
    bool isProduct() const { return type.isLogProduct() && !isWeighted; }
    /** For such a product, ln of what each distance is divided by. */
    double getLogUnit() const { return -std::log(numbers.inverseR0); }
    /** Whether the values are accessible areas, which have paths of their own and no forces. */
    bool isArea() const { return type.reduction == Reduction::Area; }
    /** For those, the area that a point stands for on the unit sphere. */
    double getAreaPerPoint() const { return 4 * M_PI / static_cast<double>(spherePoints.size()); }
    /** Whether the term falls to 0 at a finite range, so that a grid can be summed without deciding pairs exactly. */
    bool fadesOut() const { return std::isfinite(range) && !jumpsAtCutoff; }
    /** The squared distance from which one source contributes nothing. */
    double getSquaredRange(int atom) const {
        return type.usesRadii ? rangeInWidths * rangeInWidths / coefficients[atom] : numbers.threshold;
    }

    Measure measure;
    const MeasureType& type;
    /** The steps of a formula or a custom measure. It has the weights too, so `isWeighted` is then false. */
    std::shared_ptr<const Program> program;
    /** In the settings of one system of a ragged batch, where the program's per-particle parameters have its atoms. */
    int firstAtom = 0;
    MeasureNumbers numbers;
    /** In nm, and for weights of at most 1. */
    FloatBounds bounds;
    bool jumpsAtCutoff, isCostly;
    /** The distance from which no source contributes. Infinite for long-ranged measures. */
    double range;
    /** Sources that cannot contribute are left out. */
    PointSet points;
    /**
     * What each atom brings as a source: with weights its weight divided by weightUnit, for an area the radius of its
     * sphere, with other radii 1 / width^2, and otherwise nothing.
     */
    std::vector<double> coefficients;
    bool isWeighted = false;
    /** The largest magnitude among the sources' weights. Dividing by it keeps them within the range of a float. */
    double weightUnit = 1;
    /** For an area, the directions of the test points. */
    std::vector<OpenMM::Vec3> spherePoints;

private:
    void makeSpheres(const std::vector<double>& radii, const MeasureProperties& properties);
    void applyRadii(const std::vector<double>& radii, const MeasureProperties& properties);
    void applyWeights(const std::vector<double>& weights);
    void makeProgram(const Parameters& parameters, const Derivatives& derivatives);
    void dropSourcesWithZero(const std::vector<double>& values);

    double rangeInWidths = 0;
    bool hasProbes = false;
    /** Makes the program, given whether the particles are the sources. */
    std::function<std::shared_ptr<const Program>(bool, const Derivatives&)> compile;
};

} // namespace DensityPlugin
