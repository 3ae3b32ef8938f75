// RDFs, contacts and hydrogen bonds against plain loops over the brute-force neighbors.

#include "support/Simulation.h"
#include <cmath>
#include <set>

namespace DensityPlugin::Testing {

namespace {

using GroupPair = std::array<int, 2>;
using Triple = std::array<int, 3>;

std::vector<int64_t> bruteHistogram(const Scene& scene, double cutoff, int bins) {
    std::vector<double> edges(bins + 1, cutoff);
    for (int k = 0; k < bins; k++)
        edges[k] = k * (cutoff / bins);
    std::vector<int64_t> counts(bins);
    for (const int atom : scene.getParticles())
        for (const Neighbor& neighbor : bruteNeighbors(scene, atom, cutoff, false)) {
            const double distance = std::sqrt(neighbor.vector.dot(neighbor.vector));
            counts.at(std::upper_bound(edges.begin(), edges.end(), distance) - edges.begin() - 1)++;
        }
    return counts;
}

std::vector<GroupPair> bruteContacts(const Scene& scene, double cutoff) {
    const std::vector<int>& groups = *scene.selection.groups;
    std::set<GroupPair> pairs;
    for (const int i : scene.getParticles())
        for (const Neighbor& neighbor : bruteNeighbors(scene, i, cutoff, false))
            if (const int other = groups[neighbor.index]; other != groups[i])
                pairs.insert({std::min(groups[i], other), std::max(groups[i], other)});
    return {pairs.begin(), pairs.end()};
}

/** For a cutoff within half the box, and hydrogens within the cutoff of their heavy atoms. */
std::vector<Triple> bruteBonds(Scene scene, const HydrogenBondOptions& options) {
    const std::set<int> acceptors(options.acceptors.begin(), options.acceptors.end());
    scene.selection = {};
    std::set<Triple> bonds;
    for (const GroupPair& donor : options.donors) {
        const std::vector<Neighbor> row = bruteNeighbors(scene, donor[0], options.cutoff, false);
        const auto hydrogen = std::find_if(row.begin(), row.end(), [&](auto& each) { return each.index == donor[1]; });
        for (const Neighbor& other : row) {
            const Vec3 back = -hydrogen->vector;
            const Vec3 onward = other.vector - hydrogen->vector;
            const double angle = std::acos(back.dot(onward) / std::sqrt(back.dot(back) * onward.dot(onward)));
            const bool isExcluded = options.groups && (*options.groups)[donor[0]] == (*options.groups)[other.index];
            if (acceptors.count(other.index) > 0 && !isExcluded && angle * 180 / M_PI > options.angle)
                bonds.insert({donor[0], donor[1], other.index});
        }
    }
    return {bonds.begin(), bonds.end()};
}

Scene inResidues(Scene scene, int size) {
    scene.selection.groups.emplace();
    for (int atom = 0; atom < scene.size(); atom++)
        scene.selection.groups->push_back(3 * (atom / size));
    return scene;
}

/** Gives the atoms of a Scene from none to two hydrogens each, and makes most of them acceptors. */
HydrogenBondOptions addHydrogens(Scene& scene, Random& random) {
    HydrogenBondOptions options;
    const int numHeavy = scene.size();
    options.acceptors = random.choose(numHeavy - numHeavy / 5, numHeavy);
    for (const int atom : random.choose(numHeavy, numHeavy))
        for (int count = options.donors.empty() ? 1 : random.integer(0, 2); count > 0; count--) {
            options.donors.push_back({atom, scene.size()});
            scene.positions.push_back(scene.positions[atom] + random.vector(-0.04, 0.04));
        }
    scene = makeScene(scene.positions, scene.box);
    return options;
}

double findHalfBox(const Scene& scene) {
    double shortest = std::numeric_limits<double>::infinity();
    for (int code = 0; code < 13; code++) {
        const Box& box = *scene.box;
        const std::array<int, 3> counts = {code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
        const Vec3 v = box[0] * counts[0] + box[1] * counts[1] + box[2] * counts[2];
        shortest = std::min(shortest, std::sqrt(v.dot(v)));
    }
    return shortest / 2;
}

/** Frames of the same atoms, with the selection of the first. */
struct Stack {
    Frames getFrames() {
        std::vector<Box> boxes;
        positions.clear();
        for (const Scene& scene : scenes) {
            positions.insert(positions.end(), scene.positions.begin(), scene.positions.end());
            boxes.push_back(*scene.box);
        }
        Frames frames(positions, boxes);
        frames.numAtoms = scenes[0].size();
        frames.numFrames = static_cast<int64_t>(scenes.size());
        return frames;
    }

    std::vector<Scene> scenes;
    std::vector<Vec3> positions;
};

Stack shake(const Scene& scene, int numFrames, Random& random) {
    Stack stack;
    for (int frame = 0; frame < numFrames; frame++) {
        Scene& next = stack.scenes.emplace_back(scene.scaled(random.uniform(0.95, 1.05)));
        for (Vec3& position : next.positions)
            position += random.vector(-0.03, 0.03);
    }
    return stack;
}

template <class T>
std::vector<T> slice(const std::vector<T>& values, int64_t begin, int64_t end) {
    return {values.begin() + begin, values.begin() + end};
}

void expectRdf(Analyzer& analyzer, const Scene& scene, double cutoff, int bins) {
    EXPECT_EQ(analyzer.rdf(scene.getFrames(), {cutoff, bins, scene.selection}).counts,
              bruteHistogram(scene, cutoff, bins));
}

void expectContacts(Analyzer& analyzer, const Scene& scene, double cutoff) {
    EXPECT_EQ(analyzer.contacts(scene.getFrames(), {cutoff, scene.selection, {}}).pairs, bruteContacts(scene, cutoff));
}

} // namespace

TEST_P(OnPlatform, StatisticsOfRandomScenes) {
    for (int seed = 0; seed < 40; seed++) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Random random(seed);
        const int size = random.integer(8, random.chance(0.7) ? 70 : 400);
        const Box shape = isQuickRunOnPocl() ? Shape::all()[1 + seed % 4] : Shape::all()[seed % 5];
        Scene scene = inResidues(makeLiquid(size, seed, shape), random.integer(1, 3)).scattered(seed % 3, random);
        if (random.chance(0.5))
            scene.selection.particles = random.choose(random.integer(4, size), size);
        if (random.chance(0.5))
            scene.selection.sources = random.choose(random.integer(4, size), size);
        const double half = findHalfBox(scene);
        expectContacts(analyzer(), scene, half * random.uniform(0.2, 3));
        if (!isQuickRunOnPocl()) {
            expectContacts(analyzer(), scene.withoutBox(), random.uniform(0.1, 1));
            if (random.chance(0.5))
                scene.selection.groups.reset();
        }
        expectRdf(analyzer(), scene, random.chance(0.3) ? half : half * random.uniform(0.1, 1), random.integer(1, 300));

        HydrogenBondOptions options = addHydrogens(scene, random);
        options.cutoff = random.uniform(0.08, std::min(0.5, half));
        options.angle = random.chance(0.2) ? 0 : random.uniform(90, 170);
        if (isQuickRunOnPocl() || random.chance(0.5))
            options.groups = inResidues(scene, 4).selection.groups;
        scene = scene.scattered(1, random);
        EXPECT_EQ(analyzer().hydrogenBonds(scene.getFrames(), options).bonds, bruteBonds(scene, options));
    }
}

TEST_P(OnPlatform, StatisticsOfHardGeometry) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    // Every neighbor along an axis lies on the edge of a bin, and the last of them at the cutoff and half the box.
    const Scene lattice = makeLattice(8, 0.25);
    expectRdf(analyzer(), lattice, 1, 4);
    expectRdf(analyzer(), lattice, 0.75, 3000);
    expectContacts(analyzer(), inResidues(lattice, 2), 0.25);
    expectContacts(analyzer(), inResidues(lattice, 2), std::nextafter(0.25, 1));

    const Scene liquid = inResidues(makeLiquid(300, 1), 3);
    Scene sparse = liquid;
    sparse.box = scaleBox(*liquid.box, 1e4);
    sparse.positions[7] += Vec3(3000, 500, 4000);
    Scene stray = liquid;
    stray.positions[5] += (*liquid.box)[0] * 1e9;
    Scene clump = liquid;
    std::fill_n(clump.positions.begin(), 200, Vec3(0.1, 0.2, -1e-9));
    for (const Scene& scene : {sparse, stray, clump, liquid.translated(Vec3(1000, 0, 0))}) {
        expectRdf(analyzer(), scene, 0.6, 50);
        expectContacts(analyzer(), scene, 0.3);
    }
    for (const double factor : {1e-6, 1e6}) {
        expectRdf(analyzer(), liquid.scaled(factor), 0.6 * factor, 50);
        expectContacts(analyzer(), liquid.scaled(factor), 0.3 * factor);
    }
    expectRdf(analyzer(), makeLiquid(200, 2, Shape::triclinic(), 2), 0.5, 40);
    for (const int size : listAwkwardSizes(128))
        if (size > 1)
            expectRdf(analyzer(), makeLiquid(size, size), findHalfBox(makeLiquid(size, size)) * 0.9, 17);
    // More contacts than a GPU's first table holds.
    const Scene crowd = inResidues(makeLiquid(500, 3), 1);
    expectContacts(analyzer(), crowd, 0.9);
}

TEST_P(OnPlatform, StatisticsOfStacks) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    Random random(5);
    Scene scene = makeLiquid(45, 5, Shape::triclinic());
    HydrogenBondOptions bonding = addHydrogens(scene, random);
    scene = inResidues(scene, 3);
    const int numFrames = 131, bins = 20;
    const double cutoff = 0.9 * findHalfBox(scene);
    bonding.cutoff = cutoff;
    Stack stack = shake(scene, numFrames, random);
    const std::vector<GroupPair> native = bruteContacts(scene, 0.2);
    const RadialDistribution rdf = analyzer().rdf(stack.getFrames(), {cutoff, bins, scene.selection, true});
    const Contacts contacts = analyzer().contacts(stack.getFrames(), {0.2, scene.selection, native, true});
    const HydrogenBonds bonds = analyzer().hydrogenBonds(stack.getFrames(), bonding);

    std::map<GroupPair, int64_t> tally;
    for (int64_t frame = 0; frame < numFrames; frame++) {
        const Scene& own = stack.scenes[frame];
        EXPECT_EQ(slice(rdf.frameCounts, frame * bins, (frame + 1) * bins), bruteHistogram(own, cutoff, bins));
        EXPECT_EQ(slice(bonds.bonds, bonds.frameOffsets[frame], bonds.frameOffsets[frame + 1]),
                  bruteBonds(own, bonding));
        const std::vector<GroupPair> pairs = bruteContacts(own, 0.2);
        EXPECT_EQ(slice(contacts.framePairs, contacts.frameOffsets[frame], contacts.frameOffsets[frame + 1]), pairs);
        double numNative = 0;
        for (const GroupPair& pair : pairs) {
            tally[pair]++;
            numNative += static_cast<double>(std::count(native.begin(), native.end(), pair));
        }
        EXPECT_EQ(contacts.nativeFractions[frame], numNative / static_cast<double>(native.size()));
    }
    ASSERT_EQ(contacts.pairs.size(), tally.size());
    for (size_t k = 0; k < tally.size(); k++)
        EXPECT_EQ(contacts.counts[k], tally[contacts.pairs[k]]);
    EXPECT_EQ(analyzer().rdf(stack.getFrames(), {cutoff, bins, scene.selection}).counts, rdf.counts);
}

TEST_P(OnPlatform, StatisticsOfARunningSimulation) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    const auto simulation = Simulation::makeSolution();
    OpenMM::Context& context = simulation->start(target());
    ASSERT_TRUE(simulation->stepUntilWrapped(target()));
    const Scene scene = inResidues(simulation->update(simulation->scene), 3);
    HydrogenBondOptions bonding;
    bonding.cutoff = 0.45;
    bonding.angle = 110;
    for (int oxygen = SOLUTE_SIZE; oxygen < scene.size(); oxygen += 3) {
        bonding.donors.insert(bonding.donors.end(), {{oxygen, oxygen + 1}, {oxygen, oxygen + 2}});
        bonding.acceptors.push_back(oxygen);
    }
    EXPECT_EQ(PairStatistics(true).rdf(context, {0.6, 7, scene.selection}).counts, bruteHistogram(scene, 0.6, 7));
    for (const bool periodic : {true, false}) {
        const PairStatistics statistics(periodic);
        const Scene seen = periodic ? scene : scene.withoutBox();
        EXPECT_EQ(statistics.contacts(context, {0.3, scene.selection, {}}).pairs, bruteContacts(seen, 0.3));
        EXPECT_EQ(statistics.hydrogenBonds(context, bonding).bonds, bruteBonds(seen, bonding));
    }
    EXPECT_ERROR(PairStatistics(false).rdf(context, {0.6, 7, {}}), "an RDF needs a box");
}

} // namespace DensityPlugin::Testing
