#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace DensityPlugin {

/** What a density adds up over the sources of a particle. Lengths are in nm. Immutable. */
class Measure {
public:
    enum class Kind { DistanceProduct, DistanceSum, InverseSquare, Coordination, Gaussian, Custom };

    /** Gaussian terms below this are dropped, on every platform. */
    static constexpr double SMALLEST_GAUSSIAN_TERM = 1e-8;

    /** ln of the product of r / lengthUnit. A coincident source gives -inf. */
    static Measure distanceProduct(double lengthUnit = 1.0);
    /** The sum of r. */
    static Measure distanceSum();
    /** The sum of 1 / r^2, the weighted contact number. */
    static Measure inverseSquare();
    /** PLUMED's rational switching function, stretched to reach zero at the cutoff. Needs 0 < n < m <= 64. */
    static Measure coordination(double r0, int n = 6, int m = 12, double d0 = 0, std::optional<double> cutoff = {});
    /** 1 - product of (1 - g), g = exp(-(r^2 / (sigma R)^2)^exponent), where R is the source's radius. */
    static Measure gaussian(double sigma = 0.93, double exponent = 1);
    /** The sum of an OpenMM expression in r, over r < cutoff if there is one. */
    static Measure custom(const std::string& expression, std::optional<double> cutoff = {});

    Kind getKind() const { return kind; }
    /** The name of the factory that makes this measure. */
    std::string getName() const;
    /** The factory's numeric arguments in order. A cutoff that was not given is left out. */
    const std::vector<std::pair<std::string, double>>& getParameters() const { return parameters; }
    /** One of getParameters(), or nothing if there is none of that name. */
    std::optional<double> findParameter(const std::string& name) const;
    /** The expression of a custom measure, otherwise empty. */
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
