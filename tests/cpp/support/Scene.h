#pragma once

// Seeded inputs. They do not depend on the standard library's distributions, so they are the same everywhere.

#include "OpenMMDensity.h"
#include <random>

namespace DensityPlugin::Testing {

using OpenMM::Vec3;

class Random {
public:
    explicit Random(uint64_t seed) : engine(seed) {}

    double uniform(double low, double high) { return low + (high - low) * 0x1p-53 * double(engine() >> 11); }
    /** From low to high, both included. */
    int integer(int low, int high) { return low + int(engine() % uint64_t(high - low + 1)); }
    bool chance(double probability) { return uniform(0, 1) < probability; }
    Vec3 vector(double low, double high);
    /** `count` distinct numbers below n, in random order. */
    std::vector<int> choose(int count, int n);
    std::vector<uint8_t> bytes(size_t count, int largest = 255);

private:
    std::mt19937_64 engine;
};

/** One frame and a selection in it. */
struct Scene {
    std::vector<Vec3> positions;
    std::optional<Box> box;
    std::array<bool, 3> periodic = {true, true, true};
    Selection selection;
    int dimensions = 3;

    int size() const { return static_cast<int>(positions.size()); }
    std::vector<int> getParticles() const;
    std::vector<int> getSources() const;
    /** A view that is valid until this Scene changes, or this is called again. */
    Frames getFrames() const;
    Scene withoutBox() const;
    /** With every length multiplied. */
    Scene scaled(double factor) const;
    Scene translated(const Vec3& offset) const;
    /** With each atom moved by up to `most` of each periodic box vector. */
    Scene scattered(int most, Random& random) const;
    /** With consecutive atoms in groups of this size, under arbitrary numbers. */
    Scene grouped(int groupSize) const;

private:
    mutable std::vector<double> flat;
};

/** Box shapes of roughly unit volume. */
namespace Shape {
Box cube();
Box triclinic();
Box truncatedOctahedron();
Box rhombicDodecahedron();
/** At the limits of OpenMM's reduced form, where its three-step reduction misses nearest images. */
Box skewed();
std::vector<Box> all();
} // namespace Shape

Box scaleBox(const Box& box, double factor);
/** Atoms as dense as in a liquid, no two much closer than a bond, in random order and with radii. */
Scene makeLiquid(int size, uint64_t seed, const Box& shape = Shape::cube(), int dimensions = 3);
/** side^3 atoms on a cubic lattice that fills its box, with radii. */
Scene makeLattice(int side, double spacing);
/** A Scene of these atoms, with radii. */
Scene makeScene(const std::vector<Vec3>& positions, const std::optional<Box>& box = {});
/** 0, 1, and the numbers within one of every power of two up to `largest`. */
std::vector<int> listAwkwardSizes(int largest);
std::vector<int> countUp(int first, int end, int stride = 1);

} // namespace DensityPlugin::Testing
