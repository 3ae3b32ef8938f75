#include "PartSums.h"
#include "pairs/CellList.h"
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {

/** Bounds are cut into so many slabs. One is empty if it has less than this share of the mean. */
constexpr int NUM_SLABS = 64;
constexpr double EMPTY_SHARE = 0.02;
/** A part has at least this share of the points, and takes at most so many cuts. */
constexpr double LEAST_SHARE = 0.02;
constexpr int MOST_CUTS = 16;
/** Parts pay only if at most this share of the pairs must still be summed directly between them. */
constexpr double MOST_DIRECT_SHARE = 0.25;
/**
 * Along an axis, interpolation from n nodes errs by about rho^-n for each source, where rho describes the largest
 * ellipse around the nodes that is free of sources. This keeps all three within a fifth of the promised bounds.
 */
constexpr double NODE_ERROR = 1e-8;
constexpr int MOST_NODES = 12;
constexpr int STRAGGLER = -1;
constexpr int64_t ROWS_PER_TASK = 1024;

/** The polynomials that interpolate between the Chebyshev nodes of an interval. */
class ChebyshevAxis {
public:
    using Numbers = std::array<double, MOST_NODES>;

    /** The nodes that an interval needs, if no source is closer than `gap`. */
    static double countNodes(double halfWidth, double gap) {
        return halfWidth == 0 ? 1 : std::max(1.0, std::ceil(-std::log(NODE_ERROR) / std::asinh(gap / halfWidth)));
    }

    ChebyshevAxis(double centre, double halfWidth, int count)
        : count(count), centre(centre), unit(count > 1 ? halfWidth : 1) {
        // The polynomials go through the nodes as those are rounded.
        for (int k = 0; k < count; k++) {
            places[k] = centre + halfWidth * std::cos(M_PI * (k + 0.5) / count);
            nodes[k] = (places[k] - centre) / unit;
        }
        for (int k = 0; k < count; k++)
            factors[k] = 1 / multiplyGaps(nodes[k], k);
    }

    /** False if the interval is so short that rounding has moved the nodes much. */
    bool isResolved() const { return count == 1 || unit > 1e-12 * std::abs(centre); }

    Numbers findWeights(double x) const {
        Numbers weights{};
        for (int k = 0; k < count; k++)
            weights[k] = factors[k] * multiplyGaps((x - centre) / unit, k);
        return weights;
    }

    int count;
    Numbers places{};

private:
    double multiplyGaps(double t, int leftOut) const {
        double product = 1;
        for (int k = 0; k < count; k++)
            product *= k == leftOut ? 1 : t - nodes[k];
        return product;
    }

    double centre, unit;
    Numbers nodes{}, factors{};
};

struct Part {
    int countNodes() const { return axes[0].count * axes[1].count * axes[2].count; }

    Bounds bounds;
    double numParticles = 0, numSources = 0;
    /** Empty if the other parts are summed directly. */
    std::vector<ChebyshevAxis> axes{};
};

double findGap(const Bounds& a, const Bounds& b) {
    Vec3 gap;
    for (int k = 0; k < 3; k++)
        gap[k] = std::max({a.low[k] - b.high[k], b.low[k] - a.high[k], 0.0});
    return std::sqrt(gap.dot(gap));
}

class PartSums {
public:
    PartSums(const DensitySettings& settings, const std::vector<Vec3>& positions)
        : settings(settings), points(settings.points), positions(positions), partOf(positions.size(), STRAGGLER) {
        std::vector<int> atoms = points.listUsedAtoms();
        std::copy_if(points.particles.begin(), points.particles.end(), std::back_inserter(atoms),
                     [&](int atom) { return atom >= points.numAtoms; });
        fewest = LEAST_SHARE * static_cast<double>(atoms.size());
        cut(atoms, MOST_CUTS);
        if (!isCut)
            return;
        for (const int atom : points.particles)
            if (partOf[atom] != STRAGGLER)
                parts[partOf[atom]].numParticles++;
        for (const int atom : points.sources)
            if (partOf[atom] != STRAGGLER)
                parts[partOf[atom]].numSources++;
        if (!splitsGroup())
            for (Part& part : parts)
                chooseNodes(part);
    }

    bool pays() const {
        const double numPairs =
            static_cast<double>(points.particles.size()) * static_cast<double>(points.sources.size());
        const double inParts = std::accumulate(parts.begin(), parts.end(), 0.0,
                                               [](double sum, const Part& part) { return sum + part.numSources; });
        double numDirect = numPairs;
        for (const Part& part : parts) {
            const double numSpared = part.axes.empty() ? 0 : part.numParticles - part.countNodes();
            numDirect -= part.numParticles * part.numSources + numSpared * (inParts - part.numSources);
        }
        return isCut && numDirect <= MOST_DIRECT_SHARE * numPairs;
    }

    void compute(const Workers& workers, const SumBlock& sumBlock, double* values) const {
        std::fill_n(values, points.particles.size(), 0);
        DensitySettings block = settings;
        const auto add = [&](auto&& isParticle, auto&& isSource, const Part* smoothIn) {
            std::vector<int> rows;
            block.points.particles.clear();
            block.points.sources.clear();
            for (size_t row = 0; row < points.particles.size(); row++)
                if (isParticle(partOf[points.particles[row]])) {
                    rows.push_back(static_cast<int>(row));
                    block.points.particles.push_back(points.particles[row]);
                }
            std::copy_if(points.sources.begin(), points.sources.end(), std::back_inserter(block.points.sources),
                         [&](int atom) { return isSource(partOf[atom]); });
            if (rows.empty() || block.points.sources.empty())
                return;
            std::vector<double> sums(rows.size());
            if (smoothIn != nullptr && !smoothIn->axes.empty())
                interpolate(*smoothIn, block, workers, sumBlock, sums);
            else
                sumBlock(block, positions, sums.data());
            for (size_t k = 0; k < rows.size(); k++)
                values[rows[k]] += sums[k];
        };
        const auto isStraggler = [](int part) { return part == STRAGGLER; };
        add(
            isStraggler, [](int) { return true; }, nullptr);
        add(std::not_fn(isStraggler), isStraggler, nullptr);
        for (int own = 0; own < static_cast<int>(parts.size()); own++) {
            const auto isOwn = [own](int part) { return part == own; };
            add(isOwn, isOwn, nullptr);
            add(
                isOwn, [own](int part) { return part != own && part != STRAGGLER; }, &parts[own]);
        }
    }

private:
    /** Makes parts of some atoms. They are cut along a long axis on which at least half of the slabs are empty. */
    void cut(const std::vector<int>& atoms, int cutsLeft) {
        if (static_cast<double>(atoms.size()) < fewest)
            return;
        Bounds bounds = {positions[atoms[0]], positions[atoms[0]]};
        for (const int atom : atoms)
            bounds.include(positions[atom]);
        const Vec3 widths = bounds.high - bounds.low;
        const double least = std::max({widths[0] / 2, widths[1] / 2, widths[2] / 2, Limits::smallestLength});
        for (int axis = 0; axis < 3 && cutsLeft > 0; axis++)
            if (widths[axis] >= least && cutAlong(atoms, axis, bounds.low[axis], widths[axis], cutsLeft))
                return;
        for (const int atom : atoms)
            partOf[atom] = static_cast<int>(parts.size());
        parts.push_back({bounds});
    }

    bool cutAlong(const std::vector<int>& atoms, int axis, double low, double width, int cutsLeft) {
        const double perLength = NUM_SLABS / width;
        const auto findSlab = [&](int atom) {
            return std::min(static_cast<int>((positions[atom][axis] - low) * perLength), NUM_SLABS - 1);
        };
        // Most frames are not cut, and pay only for this count.
        std::array<int, NUM_SLABS> counts{};
        for (const int atom : atoms)
            counts[findSlab(atom)]++;
        const auto isEmpty = [&](double count) {
            return count * NUM_SLABS < EMPTY_SHARE * static_cast<double>(atoms.size());
        };
        if (2 * std::count_if(counts.begin(), counts.end(), isEmpty) < NUM_SLABS)
            return false;
        isCut = true;
        std::array<std::vector<int>, NUM_SLABS> slabs;
        for (const int atom : atoms)
            slabs[findSlab(atom)].push_back(atom);
        for (int slab = 0; slab < NUM_SLABS; slab++) {
            std::vector<int> run;
            for (; slab < NUM_SLABS && !isEmpty(counts[slab]); slab++)
                run.insert(run.end(), slabs[slab].begin(), slabs[slab].end());
            cut(run, cutsLeft - 1);
        }
        return true;
    }

    /** Interpolation cannot leave out a particle's own group. */
    bool splitsGroup() const {
        std::vector<int> partOfKey(points.groups.size(), STRAGGLER);
        for (size_t atom = 0; atom < points.groups.size(); atom++) {
            int& seen = partOfKey[points.groups[atom]];
            if (partOf[atom] != STRAGGLER && seen != STRAGGLER && seen != partOf[atom])
                return true;
            seen = std::max(seen, partOf[atom]);
        }
        return false;
    }

    void chooseNodes(Part& part) const {
        double gap = std::numeric_limits<double>::infinity();
        for (const Part& other : parts)
            if (&other != &part && other.numSources > 0)
                gap = std::min(gap, findGap(part.bounds, other.bounds));
        const Vec3 centre = part.bounds.getCentre(), halfWidths = part.bounds.getHalfWidths();
        for (int k = 0; k < 3; k++)
            if (const double count = ChebyshevAxis::countNodes(halfWidths[k], gap); count <= MOST_NODES)
                part.axes.emplace_back(centre[k], halfWidths[k], static_cast<int>(count));
        const auto isResolved = [](const ChebyshevAxis& axis) { return axis.isResolved(); };
        if (std::count_if(part.axes.begin(), part.axes.end(), isResolved) < 3 || part.countNodes() >= part.numParticles)
            part.axes.clear();
    }

    /** The nodes stand in for the block's particles, as probes. */
    void interpolate(const Part& part, DensitySettings& block, const Workers& workers, const SumBlock& sumBlock,
                     std::vector<double>& sums) const {
        const ChebyshevAxis &x = part.axes[0], &y = part.axes[1], &z = part.axes[2];
        std::vector<Vec3> withNodes = positions;
        for (int a = 0; a < x.count; a++)
            for (int b = 0; b < y.count; b++)
                for (int c = 0; c < z.count; c++)
                    withNodes.emplace_back(x.places[a], y.places[b], z.places[c]);
        const std::vector<int> particles =
            std::exchange(block.points.particles, listRange(static_cast<int>(positions.size()), part.countNodes()));
        std::vector<double> atNodes(part.countNodes());
        sumBlock(block, withNodes, atNodes.data());

        const auto count = static_cast<int64_t>(particles.size());
        const double nanoseconds = part.countNodes() * part.numParticles;
        workers.forEachRange(count, ROWS_PER_TASK, nanoseconds, [&](int64_t begin, int64_t end, int) {
            for (int64_t row = begin; row < end; row++) {
                const Vec3& position = positions[particles[row]];
                const auto u = x.findWeights(position[0]), v = y.findWeights(position[1]),
                           w = z.findWeights(position[2]);
                const double* line = atNodes.data();
                for (int a = 0; a < x.count; a++)
                    for (int b = 0; b < y.count; b++, line += z.count)
                        sums[row] += u[a] * v[b] * std::inner_product(line, line + z.count, w.begin(), 0.0);
            }
        });
    }

    const DensitySettings& settings;
    const PointSet& points;
    const std::vector<Vec3>& positions;
    /** By atom. */
    std::vector<int> partOf;
    std::vector<Part> parts;
    double fewest = 0;
    bool isCut = false;
};

} // namespace

bool sumByParts(const DensitySettings& settings, const Workers& workers, const std::vector<Vec3>& positions,
                const SumBlock& sumBlock, double* values) {
    const PartSums sums(settings, positions);
    if (!sums.pays())
        return false;
    sums.compute(workers, sumBlock, values);
    return true;
}

} // namespace DensityPlugin
