#include "SharedBiases.h"
#include "contexts/ContextHooks.h"
#include <algorithm>
#include <utility>

namespace DensityPlugin {

namespace {

/** The sums of an atom in forceSums.cc. */
constexpr int64_t FORCE_SUMS_SIZE = 4 * sizeof(int64_t);

const PointSet& getPoints(const DeviceBias& bias) {
    return bias.sums.getSettings().points;
}

/** Without a box, the bounds of what is gathered set the accuracy, which other Forces' atoms must not lower. */
bool canShareGather(const DeviceBias& a, const DeviceBias& b) {
    return a.isPeriodic() == b.isPeriodic() && a.sums.getUse() == b.sums.getUse() &&
           (a.isPeriodic() || getPoints(a).listUsedAtoms() == getPoints(b).listUsedAtoms());
}

/** A formula sorts its particles into the cells too. */
bool canShareCells(const DeviceBias& borrower, const DeviceBias& lender) {
    const PointSet& own = getPoints(borrower);
    const PointSet& other = getPoints(lender);
    return own.sources == other.sources && own.hasOneSet() == other.hasOneSet() &&
           (!borrower.sums.getSettings().program || own.particles == other.particles);
}

} // namespace

class SharedBiases::StartOfEvaluation : public OpenMM::ComputeContext::ForcePreComputation {
public:
    explicit StartOfEvaluation(std::weak_ptr<SharedBiases> biases) : biases(std::move(biases)) {}
    void computeForceAndEnergy(bool includeForces, bool /*includeEnergy*/, int groups) override {
        if (const std::shared_ptr<SharedBiases> all = biases.lock())
            all->start(includeForces, groups);
    }

    std::weak_ptr<SharedBiases> biases;
};

class SharedBiases::EndOfEvaluation : public OpenMM::ComputeContext::ForcePostComputation {
public:
    explicit EndOfEvaluation(std::weak_ptr<SharedBiases> biases) : biases(std::move(biases)) {}
    double computeForceAndEnergy(bool /*includeForces*/, bool /*includeEnergy*/, int /*groups*/) override {
        const std::shared_ptr<SharedBiases> all = biases.lock();
        return all ? all->end() : 0;
    }

private:
    std::weak_ptr<SharedBiases> biases;
};

std::shared_ptr<SharedBiases> SharedBiases::of(Device& device) {
    OpenMM::ComputeContext& context = device.getContext();
    for (auto* step : context.getPreComputations())
        if (const auto* start = dynamic_cast<StartOfEvaluation*>(step); start != nullptr && !start->biases.expired())
            return start->biases.lock();
    std::shared_ptr<SharedBiases> biases(new SharedBiases(device));
    context.addPreComputation(new StartOfEvaluation(biases));
    // Going first, the forces are added while PME still runs, and not after OpenMM has waited for it.
    auto& lastSteps = context.getPostComputations();
    lastSteps.insert(lastSteps.begin(), new EndOfEvaluation(biases));
    return biases;
}

void SharedBiases::update(DeviceBias& bias) {
    if (std::none_of(members.begin(), members.end(), [&](const Member& member) { return &member.bias == &bias; }))
        members.emplace_back(device, bias);
    isArranged = false;
}

void SharedBiases::remove(const DeviceBias& bias) {
    members.remove_if([&](const Member& member) { return &member.bias == &bias; });
    isArranged = false;
}

void SharedBiases::arrange() {
    std::vector<std::vector<Member*>> families;
    for (Member& member : members) {
        member.chain.kernels.forget();
        member.shared = nullptr;
        member.peers.clear();
        auto family = std::find_if(families.begin(), families.end(),
                                   [&](const auto& each) { return canShareGather(member.bias, each[0]->bias); });
        if (family == families.end())
            family = families.emplace(family);
        std::copy_if(family->begin(), family->end(), std::back_inserter(member.peers),
                     [&](const Member* other) { return canShareCells(member.bias, other->bias); });
        family->push_back(&member);
    }
    for (const std::vector<Member*>& family : families) {
        if (family.size() == 1)
            continue;
        const auto shared = std::make_shared<SharedGather>(device);
        PointSet all;
        all.numAtoms = getPoints(family[0]->bias).numAtoms;
        for (Member* member : family) {
            all.particles = getPoints(member->bias).listUsedAtoms();
            all.sources = all.listUsedAtoms();
            member->shared = shared;
        }
        shared->gather.setPoints(all);
    }
    isArranged = true;
}

Buffer& SharedBiases::openForceSums(DeviceBias& bias, bool withForces) {
    ForceSums& sums = forceSums.at(bias.isPeriodic() ? 1 : 0);
    if (sums.gather == nullptr) {
        const int64_t bytes = device.getContext().getNumAtoms() * FORCE_SUMS_SIZE;
        sums.buffer.fit<char>(bytes);
        sums.gather = &bias.sums.points.gather;
        if (!std::exchange(sums.areZeros, false) && withForces)
            sums.gather->clear({&sums.buffer, bytes});
    }
    return sums.buffer;
}

bool SharedBiases::addBranch(Chain& chain, const Member& member, const Chain* after) {
    const auto check = [&] { chain.isQueued = chain.kernels.areRight(*member.input); };
    if (chain.isQueued)
        return true;
    if (after == nullptr)
        chain.gather.queue(*member.input, member.bias.sums.getUse(), check);
    else
        check();
    if (chain.isQueued) {
        chain.branch = static_cast<int>(branches.size());
        branches.push_back({chain.kernels.getKept(), after != nullptr ? after->branch : -1});
    }
    return chain.isQueued;
}

void SharedBiases::start(bool withForces, int groups) {
    const std::lock_guard<std::recursive_mutex> lock(device.mutex);
    if (!isArranged)
        arrange();
    // Another Force's exception may have cut the last evaluation short.
    presentGroups = groups;
    pending.reset();
    branches.clear();
    for (ForceSums& sums : forceSums)
        sums.gather = nullptr;
    const auto mayRepeat = [&](const Member& member) {
        return member.chain.kernels.getKept() && member.groups == groups && member.hasForces == withForces;
    };
    for (Member& member : members) {
        member.chain.isQueued = member.hasBegun = false;
        if (member.shared)
            member.shared->chain.isQueued = false;
        if (mayRepeat(member)) {
            member.bias.followGlobals(*member.input);
            openForceSums(member.bias, withForces);
        }
    }
    if (std::none_of(members.begin(), members.end(), mayRepeat))
        return;
    device.queueBeside(0, [&] {
        for (Member& member : members) {
            if (!mayRepeat(member) || (member.shared && !addBranch(member.shared->chain, member, nullptr)))
                continue;
            if (member.lender == nullptr)
                addBranch(member.chain, member, member.shared ? &member.shared->chain : nullptr);
            else if (const Chain& cells = member.lender->chain;
                     cells.isQueued && cells.kernels.getKept() == member.lendersKernels)
                addBranch(member.chain, member, &cells);
        }
        if (branches.empty())
            return;
        Joined& launch = joined[groups];
        if (launch.branches != branches)
            launch = {branches, device.join(branches)};
        device.repeat(launch.kernels);
    });
}

void SharedBiases::queue(Member& member, const Input& input, bool withForces) {
    DeviceBias& bias = member.bias;
    Chain& chain = member.chain;
    chain.kernels.forget();
    joined.erase(member.groups);
    member.input = input;
    member.hasForces = withForces;
    member.groups = presentGroups;
    bias.followGlobals(input);
    Buffer& sums = openForceSums(bias, withForces);

    // A sample for the averages may have come since a peer's kernels, and have used the same buffers.
    std::vector<PairSearch*> lenders;
    for (const Member* peer : member.peers)
        if (peer->chain.isQueued && peer->chain.kernels.wasLast())
            lenders.push_back(&peer->bias.sums.points);
    const PairSearch* lender = nullptr;
    const auto queueOwn = [&] { bias.queueKernels(input, withForces, sums); };
    const auto queueBorrowing = [&] {
        chain.gather.withRunOf(member.shared->gather, input,
                               [&] { lender = bias.sums.points.withCellsOf(lenders, queueOwn); });
    };
    const auto gatherAndRecord = [&](Chain& first, const std::function<void()>& enqueue) {
        first.gather.queue(input, bias.sums.getUse(), [&] { first.kernels.record(input, enqueue); });
    };
    device.queueBeside(0, [&] {
        if (!member.shared)
            return gatherAndRecord(chain, queueOwn);
        if (!member.shared->chain.isQueued)
            gatherAndRecord(member.shared->chain, [&] { member.shared->gather.run(input, 0, 1); });
        chain.kernels.record(input, queueBorrowing);
    });
    chain.isQueued = true;
    if (member.shared)
        member.shared->chain.isQueued = true;
    const auto peer = std::find_if(member.peers.begin(), member.peers.end(),
                                   [&](const Member* each) { return &each->bias.sums.points == lender; });
    member.lender = lender != nullptr ? *peer : nullptr;
    member.lendersKernels = lender != nullptr ? member.lender->chain.kernels.getKept() : nullptr;
}

void SharedBiases::begin(const DeviceBias& bias, const Input& input, const BiasRequest& request) {
    Member& member =
        *std::find_if(members.begin(), members.end(), [&](const Member& each) { return &each.bias == &bias; });
    if (!member.chain.isQueued)
        queue(member, input, request.forces);
    member.hasBegun = true;
    pending = request;
    isForMinimizer = isMinimizing(); // With several GPUs, end() runs on another thread.
}

double SharedBiases::end() {
    const std::lock_guard<std::recursive_mutex> lock(device.mutex);
    if (!pending)
        return 0;
    const BiasRequest request = *std::exchange(pending, std::nullopt);
    OpenMM::ComputeContext& context = device.getContext();
    const int evaluation = context.getComputeForceCount();
    device.queueTogether([&] {
        for (Member& member : members)
            if (member.hasBegun)
                member.bias.addEnergies(request.energy);
        for (ForceSums& sums : forceSums)
            if (request.forces && sums.gather != nullptr)
                device.launch({"applyBias.cc", "applyForces", ""}, context.getNumAtoms(), BLOCK, sums.buffer,
                              sums.gather->geometries, context.getAtomIndexArray(), context.getNumAtoms(),
                              context.getPaddedNumAtoms(), context.getLongForceBuffer(), context.getPosq(),
                              request.withinStep, request.withinStep ? 0 : evaluation, failure);
    });
    for (ForceSums& sums : forceSums)
        sums.areZeros = sums.areZeros || (request.forces && sums.gather != nullptr);
    if (!request.forces || request.withinStep)
        return 0;
    device.finish();
    const int* report = failure.read<int>(4);
    if (report[0] != evaluation)
        return 0;
    if (!isForMinimizer)
        failBadForce(report[2] == evaluation ? report[3] : report[1]);
    return std::numeric_limits<double>::infinity(); // The minimizer repeats this evaluation on the CPU.
}

} // namespace DensityPlugin
