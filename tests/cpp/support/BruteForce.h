#pragma once

// The definitions as plain loops. Nothing here calls the plugin or shares code with it.

#include "Scene.h"

namespace DensityPlugin::Testing {

/** A Measure, and what it should compute. */
struct Definition {
    Measure measure;
    /** What a source of some radius adds at a distance r. For the Gaussian, g. */
    std::function<double(double r, double radius)> term;
    /** No source contributes from farther away. */
    double range = std::numeric_limits<double>::infinity();

    bool isProduct() const { return measure.getKind() == Measure::Kind::DistanceProduct; }
    bool isGaussian() const { return measure.getKind() == Measure::Kind::Gaussian; }
};

namespace Define {
Definition distanceProduct(double lengthUnit = 1);
Definition distanceSum();
Definition inverseSquare();
Definition coordination(double r0, int n = 6, int m = 12, double d0 = 0, std::optional<double> cutoff = {});
/** PLUMED's `shape`. The powers are NN and MM, or A and B. */
Definition switching(const std::string& shape, double r0, double d0, std::optional<double> cutoff, bool stretch = true,
                     int n = 6, int m = 12);
/** Its range holds for radii up to 0.2 * scale. */
Definition gaussian(double sigma = 0.93, double exponent = 1, double scale = 1);
/** A custom measure without a cutoff. */
Definition screened(double length);
/** A custom measure that falls smoothly to zero at its cutoff. */
Definition bump(double cutoff);
/** A custom measure that counts the sources within its cutoff. */
Definition count(double cutoff);
/** One of each kind, for a liquid whose lengths are multiplied by `scale`. */
std::vector<Definition> all(double scale = 1);
std::vector<Definition> shortRanged();
} // namespace Define

/** The distance from x to the nearest image of each of the atoms. */
std::vector<double> bruteDistances(const Scene& scene, const Vec3& x, const std::vector<int>& atoms);
/** The values of these atoms, whatever the Scene's particles. */
std::vector<double> bruteDensity(const Scene& scene, const Definition& definition, const std::vector<int>& atoms);
std::vector<double> bruteDensityAt(const Scene& scene, const Definition& definition, const std::vector<Vec3>& points);

struct Neighbor {
    int index;
    std::array<int, 3> shift;
    Vec3 vector;
};

/** The row of one atom, in the documented order. */
std::vector<Neighbor> bruteNeighbors(const Scene& scene, int atom, double cutoff, bool half);

/** The energy F of one atom at a density. */
using AtomEnergy = std::function<double(int atom, double rho)>;
double bruteEnergy(const Scene& scene, const Definition& definition, const AtomEnergy& energy);
/** The force on one atom, by central differences. */
Vec3 bruteForce(const Scene& scene, const Definition& definition, const AtomEnergy& energy, int atom);

/** Each row's sum of absolute differences from the query, and its index, in ascending order. */
std::vector<std::pair<int64_t, int64_t>> bruteSearch(const std::vector<uint8_t>& rows, const uint8_t* query,
                                                     int length);

} // namespace DensityPlugin::Testing
