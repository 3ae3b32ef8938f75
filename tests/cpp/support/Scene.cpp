#include "Scene.h"
#include <cmath>
#include <set>

namespace DensityPlugin::Testing {

Vec3 Random::vector(double low, double high) {
    return {uniform(low, high), uniform(low, high), uniform(low, high)};
}

std::vector<int> Random::choose(int count, int n) {
    std::vector<int> numbers = countUp(0, n);
    for (int k = 0; k < count; k++)
        std::swap(numbers[k], numbers[integer(k, n - 1)]);
    numbers.resize(count);
    return numbers;
}

std::vector<uint8_t> Random::bytes(size_t count, int largest) {
    std::vector<uint8_t> values(count);
    for (uint8_t& value : values)
        value = integer(0, largest);
    return values;
}

std::vector<int> Scene::getParticles() const {
    return selection.particles ? *selection.particles : countUp(0, size());
}

std::vector<int> Scene::getSources() const {
    return selection.sources ? *selection.sources : getParticles();
}

Frames Scene::getFrames() const {
    flat.clear();
    for (const Vec3& x : positions)
        for (int k = 0; k < dimensions; k++)
            flat.push_back(x[k]);
    Frames frames;
    frames.data = flat.data();
    frames.numAtoms = size();
    frames.dimensions = dimensions;
    frames.periodic = periodic;
    if (box)
        frames.boxes = {*box};
    return frames;
}

Scene Scene::withoutBox() const {
    Scene scene = *this;
    scene.box.reset();
    return scene;
}

Scene Scene::scaled(double factor) const {
    Scene scene = *this;
    for (Vec3& x : scene.positions)
        x *= factor;
    if (box)
        scene.box = scaleBox(*box, factor);
    for (double& radius : *scene.selection.radii)
        radius *= factor;
    return scene;
}

Scene Scene::translated(const Vec3& offset) const {
    Scene scene = *this;
    for (Vec3& x : scene.positions)
        x += offset;
    return scene;
}

Scene Scene::scattered(int most, Random& random) const {
    Scene scene = *this;
    for (Vec3& x : scene.positions)
        for (int k = 0; k < dimensions; k++)
            if (periodic[k])
                x += (*box)[k] * random.integer(-most, most);
    return scene;
}

Scene Scene::grouped(int groupSize) const {
    Scene scene = *this;
    scene.selection.groups.emplace();
    for (int atom = 0; atom < size(); atom++)
        scene.selection.groups->push_back(atom / groupSize * 1000 - 3001);
    return scene;
}

Box Shape::cube() {
    return {Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1)};
}

Box Shape::triclinic() {
    return {Vec3(1.1, 0, 0), Vec3(0.2, 0.95, 0), Vec3(-0.3, 0.25, 1)};
}

Box Shape::truncatedOctahedron() {
    const double root2 = std::sqrt(2.0);
    return scaleBox({Vec3(3, 0, 0), Vec3(1, 2 * root2, 0), Vec3(-1, root2, std::sqrt(6.0))}, 0.36);
}

Box Shape::rhombicDodecahedron() {
    return scaleBox({Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0.5, 0.5, std::sqrt(0.5))}, 1.125);
}

Box Shape::skewed() {
    return {Vec3(1.8, 0, 0), Vec3(0.89, 1, 0), Vec3(-0.88, 0.49, 0.7)};
}

std::vector<Box> Shape::all() {
    return {cube(), triclinic(), truncatedOctahedron(), rhombicDodecahedron(), skewed()};
}

Box scaleBox(const Box& box, double factor) {
    return {box[0] * factor, box[1] * factor, box[2] * factor};
}

Scene makeLiquid(int size, uint64_t seed, const Box& shape, int dimensions) {
    constexpr double SPACING = 0.22;
    constexpr double JITTER = 0.25;
    Random random(seed);
    int side = 1;
    while (std::pow(side, dimensions) < size)
        side++;
    std::vector<Vec3> positions;
    for (int site : random.choose(size, static_cast<int>(std::pow(side, dimensions)))) {
        Vec3 x;
        for (int k = 0; k < dimensions; k++, site /= side)
            x += shape[k] * (SPACING * (site % side + random.uniform(-JITTER, JITTER)));
        positions.push_back(x);
    }
    Scene scene = makeScene(positions, scaleBox(shape, side * SPACING));
    scene.dimensions = dimensions;
    return scene;
}

Scene makeLattice(int side, double spacing) {
    std::vector<Vec3> positions;
    for (int x = 0; x < side; x++)
        for (int y = 0; y < side; y++)
            for (int z = 0; z < side; z++)
                positions.push_back(Vec3(x, y, z) * spacing);
    return makeScene(positions, scaleBox(Shape::cube(), side * spacing));
}

Scene makeScene(const std::vector<Vec3>& positions, const std::optional<Box>& box) {
    Scene scene;
    scene.positions = positions;
    scene.box = box;
    scene.selection.radii.emplace();
    for (int atom = 0; atom < scene.size(); atom++)
        scene.selection.radii->push_back(atom % 11 == 10 ? 0 : 0.18 - 0.015 * (atom % 5));
    return scene;
}

std::vector<int> listAwkwardSizes(int largest) {
    std::set<int> sizes = {0};
    for (int power = 2; power <= largest; power *= 2)
        sizes.insert({power - 1, power, power + 1});
    return {sizes.begin(), sizes.end()};
}

std::vector<int> countUp(int first, int end, int stride) {
    std::vector<int> numbers;
    for (int k = first; k < end; k += stride)
        numbers.push_back(k);
    return numbers;
}

} // namespace DensityPlugin::Testing
