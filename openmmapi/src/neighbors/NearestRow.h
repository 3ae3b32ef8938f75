#pragma once

// The definition of a row of the k nearest.

#include "NeighborSettings.h"
#include "geometry/Input.h"

namespace DensityPlugin {

/**
 * Keeps the first k, by distance, then atom, then shift, of the images of the sources that it is offered.
 *
 * An image's vector is Lattice::applyShift(xj - xi, shift), and its distance the rounded square root of the vector's
 * square. The images of one source are visited layer by layer from the nearest outward, until a layer is farther than
 * the k-th entry so far. So the work depends neither on the shape of the box nor on how far away the source is.
 */
class NearestRow {
public:
    struct Entry {
        double distance;
        int atom;
        Vec3 shift, vector;

        bool operator<(const Entry& other) const;
    };

    NearestRow(const NeighborSettings& settings, const Lattice& lattice);

    /**
     * Empties the row, which is then that of particle i at x. It takes nothing beyond `newBound`, which saves filling
     * it with the far images of the first sources. If it gets full all the same, it is right.
     */
    void start(int i, const Vec3& x, double newBound = std::numeric_limits<double>::infinity());
    bool isFull() const { return static_cast<int>(entries.size()) == settings.k; }
    /** Considers every image of source j at x. A source must be offered at most once. */
    void offer(int j, const Vec3& x);
    /** False if no source at x can still enter the row, unless its index is below j. */
    bool mayAdmit(int j, const Vec3& x);
    /** The source of the last entry of a full row. */
    int getLastAtom() const { return entries.front().atom; }
    /** No image farther than this can still enter the row. */
    double getReach() const { return isFull() ? entries.front().distance : bound; }
    /** The row in its order. Nothing more may be offered until the next start(). */
    const std::vector<Entry>& finish();

private:
    void visitImages(int j, const Vec3& x);
    /** Visits the images that differ from `shift`, whose vector is `rest`, by the basis vectors up to `level`. */
    void visitLayers(int level, const Vec3& shift, const Vec3& rest, double squaredGap);
    void consider(const Vec3& shift);

    const NeighborSettings& settings;
    const Lattice& lattice;
    /** The periodic basis vectors, shortest first, and the same as shifts. */
    Box basis, basisShifts;
    /** The unit normal of the layers that each of those vectors steps through, and their spacing. */
    Box normals;
    Vec3 spacings;

    int particle = 0;
    Vec3 centre;
    double bound = 0;
    /** The source on offer, its separation as given, its threshold, and a bound on the rounding of its distances. */
    int source = 0;
    Vec3 delta;
    double threshold = 0, noise = 0;
    /** In a trial the row does not change. It only notes whether it would have. */
    bool isTrial = false, wouldChange = false;
    /** Until finish(), a heap with the last entry on top. */
    std::vector<Entry> entries;
};

/** Fails if a list of the nearest with no cutoff, whose size is known beforehand, cannot fit in host memory. */
void refuseHopelessNearest(const Input& input, const NeighborSettings& settings, const NeighborFields& fields);

} // namespace DensityPlugin
