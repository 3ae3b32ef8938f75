#pragma once

#include "HostImages.h"
#include "openmmdensity/Frames.h"
#include <cmath>

namespace DensityPlugin {

using OpenMM::Vec3;

/**
 * The periodicity of one frame: zero to three box vectors, and a reduced basis for the lattice that they span.
 *
 * The first getNumPeriodic() vectors of the basis are Minkowski-reduced. The others are unit vectors at right angles
 * to them and to each other. Shifts count the caller's own box vectors, and are whole numbers held in doubles.
 */
class Lattice {
public:
    /** Nothing is periodic. */
    Lattice();
    /** Fails if the periodic vectors are not finite or not independent. */
    Lattice(const Box& box, const std::array<bool, 3>& periodic);

    int getNumPeriodic() const { return numPeriodic; }
    /** The caller's vectors, with zeros for those that are not periodic. */
    const Box& getBox() const { return box; }
    const Box& getBasis() const { return basis; }
    /** Fractional coordinate k of x is x.dot(getReciprocal()[k]). */
    const Box& getReciprocal() const { return reciprocal; }
    /** Periodic basis vector k as a shift; zero for the others. */
    const Box& getBasisShifts() const { return basisShifts; }
    /** Orthonormal axes in which basis vector k has no component beyond k. */
    const Box& getAxes() const { return axes; }
    /** The distance between the two faces of the reduced cell that basis vector k crosses. */
    double getWidth(int k) const;
    /** Whether rounding fractional coordinates finds every image closer than this, so that there is at most one. */
    bool hasSingleImage(double distance) const;

    /** The lattice vectors v, one of each pair +v and -v, that may bring a rounded separation closer still. */
    const std::vector<Vec3>& getCloserImages() const { return closerImages; }
    /** The shortest of delta plus any lattice vector. */
    Vec3 nearestImage(const Vec3& delta) const;

    /** The shift that brings delta's fractional coordinates within [-1/2, 1/2]. */
    Vec3 roundingShift(const Vec3& delta) const;
    /** delta + shift * box. */
    Vec3 applyShift(const Vec3& delta, const Vec3& shift) const { return Images::applyShift(delta, shift, this); }
    /** What to add to a rounding shift to reach every image within a cutoff, in ascending order. */
    std::vector<Vec3> listImageOffsets(double cutoff) const;

    bool operator==(const Lattice& other) const { return box == other.box; }

private:
    struct Rules {
        static double rint(double x) { return std::rint(x); }
        static Vec3 chooseIf(bool condition, const Vec3& a, const Vec3& b) { return condition ? a : b; }
    };
    using Images = HostImages<Vec3, Lattice, Rules>;
    friend Images;

    int numPeriodic = 0, numCloserImages = 0;
    Box box, basis, reciprocal, basisShifts, axes;
    std::vector<Vec3> closerImages;
};

/** The number t for which r2 < t exactly when sqrt(r2) < cutoff. */
double squaredThreshold(double cutoff);

} // namespace DensityPlugin
