#pragma once

#include "density/DensitySettings.h"
#include "openmmdensity/Grid.h"
#include "pairs/PairSearch.h"
#include "support/Expression.h"

namespace DensityPlugin {

/** Queues a density's kernels: it chooses between the tiles and the cells, and knows the measure's code. */
class DensitySums {
public:
    explicit DensitySums(Device& device);

    void configure(std::shared_ptr<const DensitySettings> newSettings);
    const DensitySettings& getSettings() const { return *settings; }
    /** How many frames, from this one on, go into one call of sum(). */
    int getBatchSize(const Input& input, int64_t firstFrame) const;

    /** Gathers frames and sums their pairs. With `mayWait`, long work is waited for in slices and can be interrupted.
     */
    void sum(const Input& input, int64_t firstFrame, int numFrames, int slot, bool mayWait, Cleared cleared = {});
    /** Turns the sums into values. `defines` and `destination` say where those go; see rowValues.cc. */
    void finish(const std::string& defines, const Arguments& destination);
    /** Adds the forces of the frame that was summed last, given each atom's weight. */
    void addForces(Buffer& weights, Buffer& forceSums);
    /** Queues the kernels for a grid, or returns false if it should be computed as separate points. */
    bool sumGrid(const Input& input, const Grid& grid, Buffer& values);

    /** The bytes in a Scalar. */
    int64_t getScalarSize() const { return wide ? sizeof(double) : sizeof(float); }

private:
    enum class Path { Tiles, Symmetric, Cells };

    Path choosePath(const Input& input, int64_t frame) const;
    /** The arguments that all of a measure's kernels have in common: the sharpnesses and the constants. */
    Arguments getMeasureArguments(bool inDouble);
    /** Launches a kernel of tiles.cc, in slices that are short enough for a desktop's watchdog. */
    void launchTiles(const KernelName& name, int rowsPerThread, bool mayWait, const Arguments& rest);
    void launchSymmetric(bool periodic, bool mayWait);
    int getChunkLength(int rowsPerThread) const;

    Device& device;
    bool wide;
    std::shared_ptr<const DensitySettings> settings;
    std::string measureDefines;
    Buffer sharpnesses{device}, numPartners{device}, partialSums{device};
    Path path = Path::Tiles;
    int numChunks = 0;

public:
    PairSearch points{device, wide};
};

/** Statements on one line that evaluate expressions, each after its own prefix such as "x = ". */
std::string generateCode(OpenMM::ComputeContext& context,
                         const std::map<std::string, Lepton::ParsedExpression>& expressions,
                         const std::map<std::string, std::string>& variables, const std::string& type);

} // namespace DensityPlugin
