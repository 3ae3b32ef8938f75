#pragma once

#include "DeviceBias.h"
#include "points/RepeatedKernels.h"
#include <list>

namespace DensityPlugin {

/**
 * All the biases of a Context. Their kernels run beside the other Forces' and add to one buffer, which is added to
 * OpenMM's at the end of the evaluation. Where they can, they share one run of gather, and their cells.
 *
 * OpenMM calls a Force only after it has queued its own neighbor search, too late for a chain of short kernels to end
 * with the others. So the chains that can be repeated as they were start before that search, all in one launch:
 *
 *     gather ─┬─ a bias
 *             ├─ a bias that makes cells ─── a bias that borrows them
 *     a bias that gathers for itself
 */
class SharedBiases {
public:
    /** Must first be called while the Context is made. */
    static std::shared_ptr<SharedBiases> of(Device& device);

    /** Adds a bias, or notes that it has new settings. */
    void update(DeviceBias& bias);
    void remove(const DeviceBias& bias);
    void begin(const DeviceBias& bias, const Input& input, const BiasRequest& request);

private:
    class StartOfEvaluation;
    class EndOfEvaluation;

    /** Kernels that are queued at most once in an evaluation. */
    struct Chain {
        Chain(Device& device, Gather& gather) : gather(gather), kernels(device, gather) {}

        Gather& gather;
        RepeatedKernels kernels;
        bool isQueued = false;
        /** Its place among the branches of the early start. */
        int branch = 0;
    };
    struct SharedGather {
        explicit SharedGather(Device& device) : gather(device), chain(device, gather) {}

        Gather gather;
        Chain chain;
    };
    struct Member {
        Member(Device& device, DeviceBias& bias) : bias(bias), chain(device, bias.sums.points.gather) {}

        DeviceBias& bias;
        Chain chain;
        /** Null if it gathers for itself. */
        std::shared_ptr<SharedGather> shared;
        /** The earlier members whose cells would serve it, if they are as wide. */
        std::vector<Member*> peers;
        /** What the chain was last queued for, and whose cells it took, as made by which kernels. */
        std::optional<Input> input;
        bool hasForces = false;
        int groups = 0;
        Member* lender = nullptr;
        Device::Recording lendersKernels;
        bool hasBegun = false;
    };
    /** The sums of forceSums.cc. applyForces leaves them as zeros. */
    struct ForceSums {
        Buffer buffer;
        bool areZeros = false;
        /** Of a bias that adds to them in this evaluation. */
        Gather* gather = nullptr;
    };
    struct Joined {
        std::vector<Device::Branch> branches;
        Device::Recording kernels;
    };

    explicit SharedBiases(Device& device) : device(device) {}
    /** Decides who shares with whom. */
    void arrange();
    /** Repeats the kernels of each bias whose last evaluation was like this one. */
    void start(bool withForces, int groups);
    /** Adds a chain to the early start if its kernels are still right, and returns whether it is there. */
    bool addBranch(Chain& chain, const Member& member, const Chain* after);
    Buffer& openForceSums(DeviceBias& bias, bool withForces);
    void queue(Member& member, const Input& input, bool withForces);
    /** Returns what to add to the energy on the host. */
    double end();

    Device& device;
    std::list<Member> members;
    bool isArranged = false;
    /** Without and with a box, which gives them other axes. */
    std::array<ForceSums, 2> forceSums = {ForceSums{Buffer(device)}, ForceSums{Buffer(device)}};
    Buffer failure{device, Buffer::Kind::Mapped};
    /** The early start for each set of force groups. */
    std::map<int, Joined> joined;
    /** Of the present evaluation. */
    std::vector<Device::Branch> branches;
    int presentGroups = 0;
    std::optional<BiasRequest> pending;
    bool isForMinimizer = false;
};

} // namespace DensityPlugin
