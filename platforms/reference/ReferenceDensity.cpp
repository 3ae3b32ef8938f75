#include "area/ExactAreas.h"
#include "density/PairFunction.h"
#include "geometry/CountedImages.h"
#include "host/HostDensityKernel.h"
#include "host/RaggedDensity.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** Calls visit(j, vector) for each image of a column that is paired with atom i. Groups leave out its own too. */
template <class Visit>
void forEachPair(const PointSet& points, int i, const std::vector<int>& columns, const std::vector<Vec3>& positions,
                 const CountedImages& images, Visit&& visit) {
    InterruptScope::check();
    for (const int j : columns) {
        const auto visitImage = [&](const Vec3& vector) { visit(j, vector); };
        if (points.getKey(j) != points.getKey(i))
            images.forEach(positions[j] - positions[i], visitImage);
        else if (points.groups.empty())
            images.forEachOwn(visitImage);
    }
}

class ReferenceSteps : public HostSteps {
    void run(const Step& step, const StepFrame& frame) override {
        const DensitySettings& settings = frame.settings;
        const CountedImages images(frame.lattice, settings.range);
        ScalarRoutine routine(step.routine, *frame.operands, frame.uniforms);
        for (const int i : frame.getAtoms(step.rows)) {
            double* outputs = frame.getRecord(i) + step.firstSlot;
            const auto add = [&](int j, const Vec3& vector) {
                if (!(vector.dot(vector) < settings.numbers.threshold))
                    return;
                routine.run([&](const Node& leaf) { return read(leaf, frame, i, j, vector); }, &frame.lattice);
                for (int k = 0; k < step.countOutputs(); k++)
                    outputs[k] += routine.getOutput(k);
            };
            std::fill_n(outputs, step.countOutputs(), 0);
            if (step.columns)
                forEachPair(settings.points, i, frame.getAtoms(*step.columns), frame.positions, images, add);
            else
                add(i, Vec3());
        }
    }

    static double read(const Node& leaf, const StepFrame& frame, int i, int j, const Vec3& vector) {
        switch (leaf.op) {
        case Op::Parameter:
            return frame.operands
                ->perAtom[int64_t{leaf.index} * frame.operands->numAtoms + frame.settings.firstAtom + i];
        case Op::Coordinate:
            return frame.positions[i][leaf.index];
        case Op::Input:
            return frame.inputs[i];
        case Op::Separation:
            return vector[leaf.index];
        case Op::SquaredDistance:
            return vector.dot(vector);
        default:
            return frame.getRecord(leaf.op == Op::Own ? i : j)[leaf.index];
        }
    }
};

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
        forEachPair(settings.points, i, settings.points.sources, positions, images, [&](int j, const Vec3& vector) {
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
    HostSteps& getSteps() override { return steps; }
    void evaluateWith(const DensitySettings& own, const std::vector<Vec3>& positions, const Lattice& lattice,
                      double* values);
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void evaluateFrames(const Input& input, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;

    ReferenceSteps steps;
};

const KernelRegistration<ReferenceDensityKernel> registration;

void ReferenceDensityKernel::evaluateWith(const DensitySettings& own, const std::vector<Vec3>& positions,
                                          const Lattice& lattice, double* values) {
    if (own.program)
        steps.computeValues({own, positions, lattice, uniforms}, values);
    else
        evaluateFrame(own, positions, lattice, values);
}

void ReferenceDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    evaluateWith(*settings, positions, lattice, values);
}

void ReferenceDensityKernel::evaluateFrames(const Input& input, double* values) {
    if (input.isRagged()) {
        const RaggedDensity batch(*settings, input, gatherer);
        for (int64_t system = 0; system < input.getNumSystems(); system++)
            batch.compute(system, values, [&](auto&&... arguments) { evaluateWith(arguments...); });
        return;
    }
    std::vector<Vec3> positions;
    for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
        InterruptScope::check();
        gatherer.gather(input, frame, positions);
        evaluate(positions, input.getLattice(frame), values + frame * settings->points.particles.size());
    }
}

void ReferenceDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                           const std::vector<double>& weights, std::vector<Vec3>& forces) {
    const PairFunction function(*settings);
    const CountedImages images(lattice, settings->range);
    for (size_t k = 0; k < weights.size(); k++) {
        const int i = settings->points.particles[k];
        forEachPair(settings->points, i, settings->points.sources, positions, images, [&](int j, const Vec3& vector) {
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
