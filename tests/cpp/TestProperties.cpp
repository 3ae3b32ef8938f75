// Seeded random inputs: agreement with brute force, and invariance.

#include "support/Checks.h"
#include <cmath>
#include <set>

namespace DensityPlugin::Testing {

namespace {

/** Any size, selection and kind of box. The box may be unreduced, left-handed, partly periodic or flat. */
Scene makeRandomScene(Random& random) {
    const int size = random.integer(1, random.chance(0.7) ? 70 : 260);
    const int dimensions = random.chance(0.2) ? 2 : 3;
    Scene scene = makeLiquid(size, random.integer(0, 1 << 30), Shape::all()[random.integer(0, 4)], dimensions);
    if (random.chance(0.5))
        scene = scene.grouped(random.integer(1, 5));
    if (random.chance(0.5))
        scene.selection.particles = random.choose(random.integer(0, size), size);
    if (random.chance(0.5))
        scene.selection.sources = random.choose(random.integer(0, size), size);
    std::set<int> groups;
    for (const std::vector<int>& atoms : {scene.getParticles(), scene.getSources()})
        for (const int atom : atoms)
            groups.insert(scene.selection.groups ? (*scene.selection.groups)[atom] : 0);
    if (groups.size() == 1)
        scene.selection.groups.reset(); // They would be refused.
    if (random.chance(0.25))
        return scene.withoutBox();

    Box& box = *scene.box;
    const bool isPartial = random.chance(0.3);
    std::vector<int> axes;
    for (int k = 0; k < dimensions; k++) {
        scene.periodic[k] = !isPartial || random.chance(0.6);
        if (scene.periodic[k])
            axes.push_back(k);
    }
    const auto count = static_cast<int>(axes.size());
    for (int shears = random.integer(0, 2); shears > 0 && count > 1; shears--) {
        const std::vector<int> pair = random.choose(2, count);
        box[axes[pair[0]]] += box[axes[pair[1]]] * random.integer(-3, 3);
    }
    if (random.chance(0.3))
        box[random.integer(0, dimensions - 1)] *= -1;
    return scene.scattered(random.integer(0, 3), random);
}

/** Rotates about a random axis, which for a plane is its normal, and translates. */
Scene moveRigidly(Scene scene, Random& random) {
    Vec3 axis = scene.dimensions == 2 ? Vec3(0, 0, 1) : random.vector(-1, 1);
    axis /= std::sqrt(axis.dot(axis));
    const double angle = random.uniform(0, 2 * M_PI);
    const auto rotate = [&](Vec3& v) {
        v = v * std::cos(angle) + axis.cross(v) * std::sin(angle) + axis * (axis.dot(v) * (1 - std::cos(angle)));
    };
    std::for_each(scene.positions.begin(), scene.positions.end(), rotate);
    if (scene.box)
        std::for_each(scene.box->begin(), scene.box->end(), rotate);
    Vec3 offset = random.vector(-10, 10);
    offset[2] *= scene.dimensions - 2;
    return scene.translated(offset);
}

/** Renumbers atom k as newIndex[k]. The particles stay in their order. */
Scene renumber(const Scene& scene, const std::vector<int>& newIndex) {
    Scene result = scene;
    for (int atom = 0; atom < scene.size(); atom++) {
        result.positions[newIndex[atom]] = scene.positions[atom];
        (*result.selection.radii)[newIndex[atom]] = (*scene.selection.radii)[atom];
        if (scene.selection.groups)
            (*result.selection.groups)[newIndex[atom]] = (*scene.selection.groups)[atom];
    }
    result.selection.particles = scene.getParticles();
    result.selection.sources = scene.getSources();
    for (auto* atoms : {&*result.selection.particles, &*result.selection.sources})
        for (int& atom : *atoms)
            atom = newIndex[atom];
    return result;
}

} // namespace

TEST_P(OnPlatform, PropertiesOfRandomDensities) {
    for (int seed = 0; seed < 40; seed++) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Random random(seed);
        const Scene scene = makeRandomScene(random);
        const Scene moved = moveRigidly(renumber(scene, random.choose(scene.size(), scene.size())), random);
        std::vector<Definition> definitions = Define::all();
        definitions[3] =
            Define::coordination(random.uniform(0.2, 0.4), 6, 12, random.uniform(0, 0.1), random.uniform(0.45, 1.5));
        definitions.push_back(Define::count(random.uniform(0.1, 1.5)));
        for (const Definition& definition : definitions) {
            const auto values = analyzer().density(scene.getFrames(), definition.measure, scene.selection);
            EXPECT_TRUE(isDensity(values, target(), scene, definition));
            EXPECT_TRUE(areClose(analyzer().density(moved.getFrames(), definition.measure, moved.selection), values,
                                 2 * getTolerance(target(), scene, definition, values)))
                << definition.measure.getName() << " after moving";
        }
    }
}

TEST_P(OnPlatform, PropertiesOfRandomNeighborLists) {
    for (int seed = 0; seed < 120; seed++) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Random random(1000 + seed);
        const Scene scene = makeRandomScene(random);
        const double cutoff = random.uniform(0.05, random.chance(0.7) ? 0.5 : 1.2);
        EXPECT_NEIGHBORS(scene, cutoff, random.chance(0.5));

        const std::vector<int> newIndex = random.choose(scene.size(), scene.size());
        const Scene moved = moveRigidly(renumber(scene, newIndex), random);
        EXPECT_NEIGHBORS(moved, cutoff, random.chance(0.5));
        NeighborList list = analyzer().neighbors(scene.getFrames(), cutoff, scene.selection);
        for (int32_t& index : list.indices)
            index = newIndex.at(index);
        for (size_t row = 0; row + 1 < list.offsets.size(); row++)
            std::sort(list.indices.begin() + list.offsets[row], list.indices.begin() + list.offsets[row + 1]);
        const NeighborList movedList = analyzer().neighbors(moved.getFrames(), cutoff, moved.selection);
        EXPECT_TRUE(movedList.offsets == list.offsets && movedList.indices == list.indices);
    }
}

} // namespace DensityPlugin::Testing
