#pragma once

#include "openmm/Vec3.h"
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace DensityPlugin {

/** What a density adds up over the sources of a particle. Lengths are in nm. Immutable. */
class Measure {
public:
    enum class Kind {
        DistanceProduct,
        DistanceSum,
        InverseSquare,
        Coordination,
        Gaussian,
        Custom,
        Switch,
        SurfaceArea,
        Formula
    };
    /** Numeric arguments by name. One that is absent or empty takes its default. */
    using Arguments = std::map<std::string, std::optional<double>>;

    /** Gaussian terms below this are dropped, on every platform. */
    static constexpr double SMALLEST_GAUSSIAN_TERM = 1e-8;

    /** The default measure, which is the distance product. */
    Measure();
    /**
     * The measure that getName() calls `name`, from its numeric arguments and its text, if it has one. Like each
     * factory below, it throws an OpenMMException that names a bad argument.
     */
    static Measure create(const std::string& name, Arguments arguments = {}, const std::string& text = "");

    /**
     * ln of the product of r / lengthUnit. A coincident source gives -inf. For this measure and the next two, large
     * systems without periodicity are summed with a mesh, within the same error bounds, unless `direct` is set.
     */
    static Measure distanceProduct(double lengthUnit = 1.0, bool direct = false) {
        return create("distanceProduct", {{"lengthUnit", lengthUnit}, {"direct", direct}});
    }
    /** The sum of r. */
    static Measure distanceSum(bool direct = false) { return create("distanceSum", {{"direct", direct}}); }
    /** The sum of 1 / r^2, the weighted contact number. */
    static Measure inverseSquare(bool direct = false) { return create("inverseSquare", {{"direct", direct}}); }
    /**
     * PLUMED's rational switching function, stretched to reach zero at the cutoff. Needs 0 < n < m <= 64. The default m
     * is 12 for any n, where PLUMED takes 2n.
     */
    static Measure coordination(double r0, int n = 6, int m = 12, double d0 = 0, std::optional<double> cutoff = {}) {
        return create("coordination", {{"r0", r0}, {"n", n}, {"m", m}, {"d0", d0}, {"cutoff", cutoff}});
    }
    /**
     * The sum of a switching function in PLUMED's words, such as "EXP R_0=0.2 D_MAX=1", with PLUMED's defaults and
     * stretching. Its name is `switch`, which C++ reserves.
     */
    static Measure switch_(const std::string& text) { return create("switch", {}, text); }
    /** 1 - product of (1 - g), g = exp(-(r^2 / (sigma R)^2)^exponent), where R is the source's radius. */
    static Measure gaussian(double sigma = 0.93, double exponent = 1) {
        return create("gaussian", {{"sigma", sigma}, {"exponent", exponent}});
    }
    /**
     * The solvent-accessible area of each particle in nm^2, from `points` test points on a sphere of its radius plus
     * `probe`. It needs radii, counts every periodic image, and has no forces.
     */
    static Measure surfaceArea(double probe = 0.14, int points = 960) {
        return create("surfaceArea", {{"probe", probe}, {"points", points}});
    }
    /** The sum of an OpenMM expression in r, over r < cutoff if there is one: the formula sum(expression). */
    static Measure custom(const std::string& expression, std::optional<double> cutoff = {}) {
        return create("custom", {{"cutoff", cutoff}}, expression);
    }
    /**
     * An OpenMM expression for one particle's value, in which sum(...) adds over its sources. docs/formulas.md has the
     * language. A name that the text does not define must be among the Parameters with which the measure is used.
     */
    static Measure formula(const std::string& text, std::optional<double> cutoff = {}) {
        return create("formula", {{"cutoff", cutoff}}, text);
    }
    /**
     * The formula of Steinhardt's bond order of degree l, from 1 to 20, with a switching function as switch_() takes
     * it. The kind is "own", "averaged" over the neighbors, or "local" for the correlation with theirs.
     */
    static Measure steinhardt(int l, const std::string& switchText, const std::string& kind = "own");
    /**
     * The formula of Piaggi and Parrinello's overlap between a particle's neighbors and the vectors of a template, or
     * a smooth maximum over several templates. The default cutoff is the longest vector plus 3 sigma.
     */
    static Measure environmentSimilarity(const std::vector<std::vector<OpenMM::Vec3>>& templates, double sigma,
                                         std::optional<double> cutoff = {});

    Kind getKind() const { return kind; }
    /** The name of the factory that makes this measure. */
    std::string getName() const;
    /** The factory's numeric arguments in order. A cutoff that was not given is left out. */
    const std::vector<std::pair<std::string, double>>& getParameters() const { return parameters; }
    /** One of getParameters(), or nothing if there is none of that name. */
    std::optional<double> findParameter(const std::string& name) const;
    /** The text of a measure that is made from one, otherwise empty. */
    const std::string& getExpression() const { return expression; }
    /** The distance from which a source of this radius contributes nothing. Infinite for long-ranged measures. */
    double getRange(double radius = 0) const;

    bool operator==(const Measure& other) const;

private:
    Measure(Kind kind, std::vector<std::pair<std::string, double>> parameters, std::string expression = {});

    Kind kind;
    std::vector<std::pair<std::string, double>> parameters;
    std::string expression;
};

} // namespace DensityPlugin
