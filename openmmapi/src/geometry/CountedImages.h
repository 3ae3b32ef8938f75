#pragma once

#include "Input.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

/** The periodic images of a source that a density counts: all within its range, or if that is infinite the nearest. */
class CountedImages {
public:
    /** The lattice must outlive it. */
    CountedImages(const Lattice& lattice, double range);

    /** Whether any image but the nearest may count. */
    bool areMany() const { return hasMany; }

    /** Calls visit(vector) for the images of a separation that count, and perhaps for one beyond the range. */
    template <class Visit>
    void forEach(const Vec3& delta, Visit&& visit) const {
        if (!hasMany)
            return visit(lattice.nearestImage(delta));
        const Vec3 base = lattice.roundingShift(delta);
        const Vec3 rounded = lattice.applyShift(delta, base);
        std::array<int, 3> first{}, last{};
        for (int k = 0; k < lattice.getNumPeriodic(); k++) {
            // Far enough from the origin, rounding leaves more than a cell.
            const double fraction = std::clamp(rounded.dot(lattice.getReciprocal()[k]), -1.0, 1.0);
            first[k] = static_cast<int>(std::ceil(-fraction - reach[k]));
            last[k] = static_cast<int>(std::floor(reach[k] - fraction));
        }
        const Box& steps = lattice.getBasisShifts();
        for (int a = first[0]; a <= last[0]; a++)
            for (int b = first[1]; b <= last[1]; b++)
                for (int c = first[2]; c <= last[2]; c++) {
                    const Vec3 vector = lattice.applyShift(delta, base + steps[0] * a + steps[1] * b + steps[2] * c);
                    if (vector.dot(vector) < threshold)
                        visit(vector);
                }
    }

    /** The same for an atom's own images, which are without the atom itself. */
    template <class Visit>
    void forEachOwn(Visit&& visit) const {
        forEach(Vec3(), [&](const Vec3& vector) {
            if (vector != Vec3())
                visit(vector);
        });
    }

private:
    const Lattice& lattice;
    bool hasMany;
    /** The range in cells along each basis vector, with a margin, and its squaredThreshold(). */
    Vec3 reach;
    double threshold = 0;
};

/**
 * At least the number of cells that a range reaches into, in one system of an Input. It is 1 for an infinite range, and
 * for a box on a GPU. It reduces no box, and so may be too high for a slanted one, unless it exceeds `exactAbove`.
 */
double countImages(const Input& input, int64_t system, double range, double exactAbove);

} // namespace DensityPlugin
