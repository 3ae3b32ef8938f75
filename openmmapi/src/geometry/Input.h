#pragma once

#include "Lattice.h"
#include "openmm/internal/ContextImpl.h"
#include <memory>

namespace DensityPlugin {

/**
 * Where a kernel finds its positions: the Context it belongs to, or the caller's Frames. Either is a batch of systems,
 * each with its own box. A Context or one frame is a batch of one, a stack has a system for each frame, and a ragged
 * batch is one frame that is cut into systems. Selections count a frame's atoms.
 */
class Input {
public:
    /** The Context's current positions and, if periodic, its current box. */
    Input(OpenMM::ContextImpl& context, bool periodic);
    /** Checks the description of the frames, which must outlive this. */
    explicit Input(const Frames& frames);

    bool isLive() const { return frames == nullptr; }
    /** Only for input that is not live. */
    const Frames& getFrames() const { return *frames; }
    int64_t getNumFrames() const { return isLive() ? 1 : frames->numFrames; }
    /** Of one frame, and so of all the systems of a ragged batch together. */
    int getNumAtoms() const { return numAtoms; }
    int getDimensions() const { return isLive() ? 3 : frames->dimensions; }

    bool isRagged() const { return !isLive() && !frames->systems.empty(); }
    int64_t getNumSystems() const {
        return isRagged() ? static_cast<int64_t>(frames->systems.size()) - 1 : getNumFrames();
    }
    /** Whether the systems differ in their boxes or those are on a GPU. Their Lattices are then made on first use. */
    bool hasManyLattices() const { return sharedLattice == nullptr; }
    /** Whether the boxes are on a GPU, so that there are no Lattices. */
    bool hasDeviceBoxes() const { return hasManyLattices() && frames->deviceBoxes; }
    /** Which of a system's box vectors are periodic. */
    std::array<bool, 3> getPeriodicAxes(int64_t system) const;
    bool isPeriodic(int64_t system) const { return getPeriodicAxes(system) != std::array<bool, 3>{}; }
    /** Fails if any system's box is bad, or the boxes are on a GPU. Safe across threads. */
    const Lattice& getLattice(int64_t system) const;

    /** The shape of a result that has this shape in each frame. */
    std::vector<int64_t> stackShape(std::vector<int64_t> shape) const;
    /**
     * One frame, or one system of a ragged batch, alone and with its atoms counted from 0. `storage` receives its
     * description and must outlive the result.
     */
    Input selectFrame(int64_t system, Frames& storage) const;
    /** The same positions with nothing periodic. */
    Input withoutBox() const;

    /** Extra points, the same in every frame. Point k counts as atom getNumAtoms() + k. */
    const std::vector<Vec3>& getProbes() const;
    /** The same input with these probes, which must outlive it. Fails if one is not finite. */
    Input withProbes(const std::vector<Vec3>& points) const;

    /** A global parameter of a live Context. */
    double getGlobal(const std::string& name) const;
    /** The same input with other values of those parameters, which must outlive it. */
    Input withGlobals(const std::map<std::string, double>& values) const;

    void requireSingleFrame() const;
    /** For a consumer that takes no ragged batch. */
    void requireEqualSystems() const;
    /** " in frame 7", " in system 7", or nothing if there is only the one frame. */
    std::string describeFrame(int64_t system) const;
    /** Reports a coordinate that is not finite or is beyond the limit on lengths. */
    [[noreturn]] void failBadPosition(int64_t frame, int atom) const;
    /** Reports a formula's value that is not finite. */
    [[noreturn]] void failBadValue(int64_t frame, int atom) const;

private:
    struct ManyLattices;

    Input() = default;
    void requireSystems() const;
    std::string describeAtom(int64_t frame, int atom) const;
    Lattice makeLattice(int64_t system) const;

    const Frames* frames = nullptr;
    const std::vector<Vec3>* probes = nullptr;
    const std::map<std::string, double>*globals = nullptr, *otherGlobals = nullptr;
    int numAtoms = 0;
    std::shared_ptr<const Lattice> sharedLattice;
    std::shared_ptr<ManyLattices> manyLattices;
    /** If this is one system of a ragged batch: its number and its first atom, for messages. */
    int64_t selectedSystem = -1, firstAtom = 0;
};

} // namespace DensityPlugin
