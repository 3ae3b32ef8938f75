#pragma once

#include "Lattice.h"
#include "openmm/internal/ContextImpl.h"

namespace DensityPlugin {

/** Where a kernel finds its positions: the Context it belongs to, or frames on the host. */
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
    int getNumAtoms() const { return numAtoms; }
    int getDimensions() const { return isLive() ? 3 : frames->dimensions; }
    const Lattice& getLattice(int64_t frame) const { return lattices[lattices.size() == 1 ? 0 : frame]; }
    /** The shape of a result that has this shape in each frame. */
    std::vector<int64_t> stackShape(std::vector<int64_t> shape) const;
    /** One frame alone. `storage` receives its description and must outlive the result. */
    Input selectFrame(int64_t frame, Frames& storage) const;
    /** The same positions with nothing periodic. */
    Input withoutBox() const;

    /** Extra points, the same in every frame. Point k counts as atom getNumAtoms() + k. */
    const std::vector<Vec3>& getProbes() const;
    /** The same input with these probes, which must outlive it. Fails if one is not finite. */
    Input withProbes(const std::vector<Vec3>& points) const;

    void requireSingleFrame() const;
    /** " in frame 7", or nothing if there is only the one frame. */
    std::string describeFrame(int64_t frame) const;
    /** Reports a coordinate that is not finite or is beyond the limit on lengths. */
    [[noreturn]] void failBadPosition(int64_t frame, int atom) const;

private:
    Input() = default;

    const Frames* frames = nullptr;
    const std::vector<Vec3>* probes = nullptr;
    int numAtoms = 0;
    std::vector<Lattice> lattices;
};

} // namespace DensityPlugin
