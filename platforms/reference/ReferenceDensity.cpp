#include "density/Formulas.h"
#include "host/HostDensityKernel.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

using F = Formulas<double>;
using Kind = Measure::Kind;

/** Calls visit(j, vector) for each source that is paired with particle i, at its nearest image. */
template <class Visit>
void forEachSource(const PointSet& points, int i, const std::vector<Vec3>& positions, const Lattice& lattice,
                   Visit&& visit) {
    InterruptScope::check();
    for (const int j : points.sources)
        if (points.getKey(j) != points.getKey(i))
            visit(j, lattice.nearestImage(positions[j] - positions[i]));
}

/** The term and the slope of a settings' measure, as measures.inc defines them. */
class PairFunction {
public:
    explicit PairFunction(const DensitySettings& settings)
        : settings(settings), kind(settings.measure.getKind()), constants(F::loadConstants(settings.numbers)) {
        if (kind == Kind::DistanceProduct)
            logUnit = std::log(*settings.measure.findParameter("lengthUnit"));
        if (kind == Kind::Custom) {
            custom = parseCustomMeasure(settings.measure.getExpression());
            customDerivative = custom->differentiate("r");
        }
    }

    double term(double r2, int source) const {
        switch (kind) {
        case Kind::DistanceProduct:
            return F::distanceProductTerm(r2) - logUnit;
        case Kind::DistanceSum:
            return F::distanceSumTerm(r2);
        case Kind::InverseSquare:
            return F::inverseSquareTerm(r2);
        case Kind::Coordination:
            return F::coordinationTerm(r2, constants);
        case Kind::Gaussian:
            return F::gaussianTerm(r2, settings.sharpness[source], constants);
        default:
            return evaluateCustom(*custom, r2);
        }
    }

    double slope(double r2, int source) const {
        switch (kind) {
        case Kind::DistanceProduct:
            return F::distanceProductSlope(r2);
        case Kind::DistanceSum:
            return F::distanceSumSlope(r2);
        case Kind::InverseSquare:
            return F::inverseSquareSlope(r2);
        case Kind::Coordination:
            return F::coordinationSlope(r2, constants);
        case Kind::Gaussian:
            return F::gaussianSlope(r2, settings.sharpness[source], constants);
        default:
            return r2 > 0 ? evaluateCustom(*customDerivative, r2) / std::sqrt(r2) : 0;
        }
    }

private:
    double evaluateCustom(const Expression& expression, double r2) const {
        const double r = std::sqrt(r2);
        const double* column = &r;
        double value = 0;
        if (r2 < constants.threshold)
            expression.evaluate(&column, 1, &value);
        return value;
    }

    const DensitySettings& settings;
    Kind kind;
    F::MeasureConstants constants;
    double logUnit = 0;
    std::optional<Expression> custom, customDerivative;
};

} // namespace

class ReferenceDensityKernel : public HostDensityKernel {
public:
    using HostDensityKernel::HostDensityKernel;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;
};

const KernelRegistration<ReferenceDensityKernel> registration;

void ReferenceDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    const PairFunction function(*settings);
    const bool isGaussian = settings->measure.getKind() == Kind::Gaussian;
    for (const int i : settings->points.particles) {
        double value = 0;
        forEachSource(settings->points, i, positions, lattice, [&](int j, const Vec3& vector) {
            const double term = function.term(vector.dot(vector), j);
            value = isGaussian ? F::gaussianCombine(value, term) : value + term;
        });
        *values++ = value;
    }
}

void ReferenceDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                           const std::vector<double>& weights, std::vector<Vec3>& forces) {
    const PairFunction function(*settings);
    for (size_t k = 0; k < weights.size(); k++) {
        const int i = settings->points.particles[k];
        forEachSource(settings->points, i, positions, lattice, [&](int j, const Vec3& vector) {
            const Vec3 force = vector * (weights[k] * function.slope(vector.dot(vector), j));
            forces[i] += force;
            forces[j] -= force;
        });
    }
}

} // namespace DensityPlugin
