#include "ReferenceKernels.h"
#include "openmmdensity/Interrupt.h"
#include "density/Formulas.h"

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

/** The term and the slope of a job's measure, as measures.inc defines them. */
class PairFunction {
public:
    explicit PairFunction(const DensityJob& job)
        : job(job), kind(job.measure.getKind()), constants(F::loadConstants(job.numbers)) {
        if (kind == Kind::DistanceProduct)
            logUnit = std::log(*job.measure.findParameter("lengthUnit"));
        if (kind == Kind::Custom) {
            custom = parseCustomMeasure(job.measure.getExpression());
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
            return F::gaussianTerm(r2, job.sharpness[source], constants);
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
            return F::gaussianSlope(r2, job.sharpness[source], constants);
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

    const DensityJob& job;
    Kind kind;
    F::MeasureConstants constants;
    double logUnit = 0;
    std::optional<Expression> custom, customDerivative;
};

} // namespace

void ReferenceDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    const PairFunction function(*job);
    const bool isGaussian = job->measure.getKind() == Kind::Gaussian;
    for (const int i : job->points.particles) {
        double value = 0;
        forEachSource(job->points, i, positions, lattice, [&](int j, const Vec3& vector) {
            const double term = function.term(vector.dot(vector), j);
            value = isGaussian ? F::gaussianCombine(value, term) : value + term;
        });
        *values++ = value;
    }
}

void ReferenceDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                           const std::vector<double>& weights, std::vector<Vec3>& forces) {
    const PairFunction function(*job);
    for (size_t k = 0; k < weights.size(); k++) {
        const int i = job->points.particles[k];
        forEachSource(job->points, i, positions, lattice, [&](int j, const Vec3& vector) {
            const Vec3 force = vector * (weights[k] * function.slope(vector.dot(vector), j));
            forces[i] += force;
            forces[j] -= force;
        });
    }
}

} // namespace DensityPlugin
