#include "area/ExactAreas.h"
#include "density/PairFunction.h"
#include "geometry/CountedImages.h"
#include "host/HostDensityKernel.h"
#include "host/RaggedDensity.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** Calls visit(j, vector) for each image of a source that is paired with particle i. Groups leave out its own too. */
template <class Visit>
void forEachSource(const PointSet& points, int i, const std::vector<Vec3>& positions, const CountedImages& images,
                   Visit&& visit) {
    InterruptScope::check();
    for (const int j : points.sources) {
        const auto visitImage = [&](const Vec3& vector) { visit(j, vector); };
        if (points.getKey(j) != points.getKey(i))
            images.forEach(positions[j] - positions[i], visitImage);
        else if (points.groups.empty())
            images.forEachOwn(visitImage);
    }
}

void evaluateFrame(const DensitySettings& settings, const std::vector<Vec3>& positions, const Lattice& lattice,
                   double* values) {
    if (settings.isArea()) {
        const ExactAreas areas(settings, positions, lattice);
        for (const int i : settings.points.particles)
            *values++ = areas.compute(i, settings.points.sources);
        return;
    }
    const PairFunction function(settings);
    const CountedImages images(lattice, settings.range);
    for (const int i : settings.points.particles) {
        double value = 0;
        forEachSource(settings.points, i, positions, images, [&](int j, const Vec3& vector) {
            const double r2 = vector.dot(vector);
            value = function.addTerms(value, &r2, &j, 1);
        });
        *values++ = value;
    }
}

} // namespace

class ReferenceDensityKernel : public HostDensityKernel {
public:
    using HostDensityKernel::HostDensityKernel;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void evaluateFrames(const Input& input, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;
};

const KernelRegistration<ReferenceDensityKernel> registration;

void ReferenceDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    evaluateFrame(*settings, positions, lattice, values);
}

void ReferenceDensityKernel::evaluateFrames(const Input& input, double* values) {
    if (!input.isRagged())
        return HostDensityKernel::evaluateFrames(input, values);
    const RaggedDensity batch(*settings, input, gatherer);
    for (int64_t system = 0; system < input.getNumSystems(); system++)
        batch.compute(system, values, evaluateFrame);
}

void ReferenceDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                           const std::vector<double>& weights, std::vector<Vec3>& forces) {
    const PairFunction function(*settings);
    const CountedImages images(lattice, settings->range);
    for (size_t k = 0; k < weights.size(); k++) {
        const int i = settings->points.particles[k];
        forEachSource(settings->points, i, positions, images, [&](int j, const Vec3& vector) {
            const double r2 = vector.dot(vector);
            double slope = 0;
            function.computeSlopes(&r2, &j, 1, &slope);
            const Vec3 force = vector * (weights[k] * slope);
            forces[i] += force;
            forces[j] -= force;
        });
    }
}

} // namespace DensityPlugin
