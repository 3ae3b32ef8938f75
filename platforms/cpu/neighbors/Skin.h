#pragma once

#include "SkinLoops.h"
#include "SkinPolicy.h"
#include "TileLister.h"

namespace DensityPlugin {

/**
 * A Verlet list, for a single system that moves little from one call to the next.
 *
 * It holds each tile's pairs within the cutoff and a skin. Until some atom has moved by half of the skin, or the box
 * changes, every entry of the list is among them, in the right order. A row then only filters its candidates, in float.
 * If that leaves any in doubt it does so again in double, so the list is the one that a search would give.
 */
class Skin {
public:
    Skin(const Workers& workers, const ScanLoops& scanLoops);

    /** Follows the atoms, and builds a skin if that pays. Returns whether there is one that serves this list. */
    bool prepare(const HostList& list, SystemScheduler& scheduler);
    /** If so, this sets the length of every row, and gives each thread's tiles to its lister to keep. */
    void filter(HostList& list, std::vector<Own<TileLister>>& listers);
    /** Notes the size of a finished list, from which that of a skin is foreseen. */
    void noteList(const HostList& list) { lastEntries = static_cast<double>(list.getNumCounted()); }

private:
    struct Row {
        /** Places in the tile's table, filled up to whole vectors with the place after its end. */
        const uint16_t* candidates;
        int length;
        /** Its place among the particles, and that of its own image in the table. */
        int member, origin;
    };

    /** A table has the images in reach of a tile, then its rows. The points are labelled with their atoms. */
    struct Tile {
        Image* images;
        const SkinPoint* points;
        const Row* rows;
        int size, numRows;
        /** Float cannot decide a squared distance that is closer than this to 1. */
        float doubt;
    };

    struct Scratch {
        TileScan scan;
        Arena arena;
        std::vector<int> slots{}, labels{};
        std::vector<SkinPoint> moved{};
        std::vector<Vec3> positions{};
        std::vector<double> squares{};
    };

    /** The longest moves, in units of the cutoff: since the last call, and since the skin was built. */
    struct Moves {
        double step, drift;
    };

    bool mayFit(const HostList& list) const;
    Moves followAtoms(double cutoff);
    /** These return false if the system or the tile does not suit a skin. */
    bool build(const HostList& list, SystemScheduler& scheduler, double newThickness);
    bool buildTile(const NeighborSettings& settings, const TiledSystem& system, double range, int leaf, Scratch& own);
    KeptTile filterTile(HostList& list, const Tile& tile, Arena& arena, Scratch& own) const;
    void drop();

    const Workers& workers;
    const SkinLoops& loops = chooseLoops<SkinLoops>();
    SkinPolicy policy;
    HostSystem host;
    double lastEntries = 0;
    /** The box of the last call, and by atom the positions of that call and of the skin. */
    Box box;
    std::vector<Vec3> previous, reference;
    /** By atom, since the skin was built. */
    std::vector<SkinPoint> moves;
    /** In units of the cutoff. It is 0 while there is no skin. */
    double thickness = 0;
    BlockPool pool;
    std::vector<Tile> tiles;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
