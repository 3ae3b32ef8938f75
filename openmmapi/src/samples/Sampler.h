#pragma once

#include "SamplesKernel.h"
#include "openmm/Context.h"
#include "openmmdensity/Analyzer.h"
#include <mutex>

namespace DensityPlugin {

/**
 * Takes samples of a running simulation for a reporter: the positions of some atoms, the box, the time and the step.
 * They collect in a block on the simulation's device, from where any thread can take() them. All other calls belong to
 * the thread that steps the Context.
 */
class Sampler {
public:
    /** `capacity` is the number of samples in a block. With `anyImage`, atoms may lie in any periodic image. */
    Sampler(std::vector<int> atoms, int64_t interval, int capacity, bool anyImage);

    /**
     * Takes steps, and gives each Sampler a sample whenever the step count is a multiple of its interval. Returns the
     * number of steps, which is less than was asked for if a Sampler has become full, or some time has passed.
     */
    static int step(OpenMM::Context& context, const std::vector<Sampler*>& samplers, int numSteps);
    /** Gives each Sampler a sample of the current step, with one wait for all. */
    static void sample(OpenMM::Context& context, const std::vector<Sampler*>& samplers);
    /** The same for those whose interval the step count is a multiple of. */
    static void sampleIfDue(OpenMM::Context& context, const std::vector<Sampler*>& samplers);

    /** The samples that have not been taken. */
    int getNumWaiting() const;
    /** Whether they must be taken before there is room for another. */
    bool isFull() const;
    /**
     * Gives the waiting samples as "positions", "boxes", "times" and "steps". Where the platform can and the results
     * want it, the positions stay on the device.
     */
    void take(Results& results);

    /**
     * An Analyzer on the Context's own device, which any thread may use while the simulation runs. It lasts as long as
     * this Sampler, and fails once the Context has been deleted or reinitialized.
     */
    Analyzer& openAnalyzer(OpenMM::Context& context);

private:
    class Queries;
    class Round;

    Queries& getQueries(OpenMM::Context& context);
    void add(Queries& queries, OpenMM::ContextImpl& context);
    void finish(Queries& queries);

    const std::vector<int> atoms;
    const int64_t interval;
    const int capacity;
    const bool anyImage;
    std::shared_ptr<void> identity = std::make_shared<char>();
    std::shared_ptr<Analyzer> analyzer;

    mutable std::mutex mutex;
    std::shared_ptr<SampleBlock> block;
    /** For each row of the block. */
    std::vector<Box> boxes;
    std::vector<double> times;
    std::vector<int64_t> steps;
    /** The rows that have been queued, that can be read, and that have been taken. */
    int numAdded = 0, numFinished = 0, numTaken = 0;
};

} // namespace DensityPlugin
