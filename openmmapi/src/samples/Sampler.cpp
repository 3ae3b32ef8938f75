#include "Sampler.h"
#include "contexts/ContextObserver.h"
#include "contexts/ForceLookup.h"
#include "openmm/Integrator.h"
#include "support/Require.h"
#include <algorithm>
#include <chrono>
#include <cstring>

namespace DensityPlugin {

/** Samples can be taken only between rounds, so those of a slow simulation are short. */
constexpr std::chrono::milliseconds LONGEST_ROUND(50);

/** What a Sampler has in one Context. The Context deletes it before it closes its device. */
class Sampler::Queries {
public:
    explicit Queries(OpenMM::ContextImpl& context) : kernel(context) {}
    ~Queries() {
        if (const auto open = analyzer.lock())
            open->close();
    }
    Queries(const Queries&) = delete;
    Queries& operator=(const Queries&) = delete;

    LazyKernel<CalcSamplesKernel> kernel;
    bool hasBlock = false;
    std::weak_ptr<Analyzer> analyzer;
};

/** Some Samplers in a Context, for the length of one call. */
class Sampler::Round {
public:
    Round(OpenMM::Context& context, const std::vector<Sampler*>& samplers) : context(openContext(context)) {
        for (Sampler* sampler : samplers)
            members.emplace_back(sampler, &sampler->getQueries(context));
    }

    void addAll() {
        for (const auto& [sampler, queries] : members)
            sampler->add(*queries, context);
    }

    /** Returns whether one of them has become full. */
    bool addDue() {
        bool isFull = false;
        for (const auto& [sampler, queries] : members)
            if (context.getStepCount() % sampler->interval == 0) {
                sampler->add(*queries, context);
                isFull = isFull || sampler->numAdded == sampler->capacity;
            }
        return isFull;
    }

    int step(int numSteps) {
        int done = 0;
        const auto end = std::chrono::steady_clock::now() + LONGEST_ROUND;
        for (bool isFull = false;
             done < numSteps && !isFull && (done == 0 || std::chrono::steady_clock::now() < end);) {
            int64_t stretch = numSteps - done;
            for (const auto& [sampler, queries] : members)
                stretch = std::min<int64_t>(stretch, sampler->interval - context.getStepCount() % sampler->interval);
            context.getIntegrator().step(static_cast<int>(stretch));
            done += static_cast<int>(stretch);
            isFull = addDue();
        }
        return done;
    }

    void finish() {
        for (const auto& [sampler, queries] : members)
            sampler->finish(*queries);
    }

private:
    OpenMM::ContextImpl& context;
    std::vector<std::pair<Sampler*, Queries*>> members;
};

Sampler::Sampler(std::vector<int> atoms, int64_t interval, int capacity, bool anyImage)
    : atoms(std::move(atoms)), interval(interval), capacity(capacity), anyImage(anyImage), boxes(capacity),
      times(capacity), steps(capacity) {
    requireIndices("atoms", this->atoms);
    if (interval < 1 || capacity < 1)
        fail("the interval and the capacity of a Sampler must be at least 1, got ", interval, " and ", capacity);
}

Sampler::Queries& Sampler::getQueries(OpenMM::Context& context) {
    return ContextObserver::of(context, identity).get<Queries>();
}

int Sampler::step(OpenMM::Context& context, const std::vector<Sampler*>& samplers, int numSteps) {
    Round round(context, samplers);
    int done = 0;
    try {
        done = round.step(numSteps);
    } catch (const OpenMM::OpenMMException&) {
        round.finish(); // The samples from before a simulation blew up are the ones that its user wants to see.
        throw;
    }
    round.finish();
    return done;
}

void Sampler::sample(OpenMM::Context& context, const std::vector<Sampler*>& samplers) {
    Round round(context, samplers);
    round.addAll();
    round.finish();
}

void Sampler::sampleIfDue(OpenMM::Context& context, const std::vector<Sampler*>& samplers) {
    Round round(context, samplers);
    round.addDue();
    round.finish();
}

void Sampler::add(Queries& queries, OpenMM::ContextImpl& context) {
    if (!queries.hasBlock || numAdded == capacity) {
        const std::lock_guard<std::mutex> lock(mutex);
        if (numTaken < numAdded)
            fail("a Sampler's samples must be taken before it starts a new block");
        if (!atoms.empty() && *std::max_element(atoms.begin(), atoms.end()) >= context.getSystem().getNumParticles())
            fail("a Sampler's atoms must lie among the ", context.getSystem().getNumParticles(), " of the System");
        block = queries.kernel->startBlock(atoms, capacity);
        queries.hasBlock = true;
        numAdded = numFinished = numTaken = 0;
    }
    queries.kernel->add(numAdded, anyImage);
    Box& box = boxes[numAdded];
    context.getPeriodicBoxVectors(box[0], box[1], box[2]);
    times[numAdded] = context.getTime();
    steps[numAdded++] = context.getStepCount();
}

void Sampler::finish(Queries& queries) {
    if (numFinished == numAdded)
        return;
    queries.kernel->finish(numFinished, numAdded);
    const std::lock_guard<std::mutex> lock(mutex);
    numFinished = numAdded;
}

int Sampler::getNumWaiting() const {
    const std::lock_guard<std::mutex> lock(mutex);
    return numFinished - numTaken;
}

bool Sampler::isFull() const {
    const std::lock_guard<std::mutex> lock(mutex);
    return numFinished == capacity && numTaken < numFinished;
}

// The results may wait for Python, which in turn may be waiting for the mutex. So they are filled from copies.
void Sampler::take(Results& results) {
    std::unique_lock<std::mutex> lock(mutex);
    const std::shared_ptr<SampleBlock> taken = block;
    const int64_t first = std::exchange(numTaken, numFinished);
    const int64_t count = numFinished - first;
    const auto copyRows = [&](const auto& rows) {
        return std::decay_t<decltype(rows)>(rows.begin() + first, rows.begin() + first + count);
    };
    const auto [ownBoxes, ownTimes, ownSteps] = std::tuple(copyRows(boxes), copyRows(times), copyRows(steps));
    lock.unlock();

    const auto give = [&](const ArraySpec& spec, const void* data) {
        void* target = results.allocate(spec);
        if (spec.getBytes() > 0)
            std::memcpy(target, data, static_cast<size_t>(spec.getBytes()));
    };
    give({"boxes", DataType::Float64, {count, 3, 3}}, ownBoxes.data());
    give({"times", DataType::Float64, {count}}, ownTimes.data());
    give({"steps", DataType::Int64, {count}}, ownSteps.data());
    const auto numAtoms = static_cast<int64_t>(atoms.size());
    const ArraySpec spec = {"positions", DataType::Float64, {count, numAtoms, 3}};
    if (!taken || !taken->onDevice)
        give(spec, taken ? taken->onHost.data() + first * numAtoms : nullptr);
    else if (const auto rows = taken->onDevice->view(first * numAtoms * 3, spec.shape); results.wantsDeviceArrays())
        results.adopt(rows);
    else
        rows->download(results.allocate(spec));
}

Analyzer& Sampler::openAnalyzer(OpenMM::Context& context) {
    ContextObserver::of(context, identity).getInput(false); // Fails if there are no positions.
    Queries& queries = getQueries(context);
    if (queries.analyzer.expired()) {
        analyzer.reset(new Analyzer(openContext(context)));
        queries.analyzer = analyzer;
    }
    return *analyzer;
}

} // namespace DensityPlugin
