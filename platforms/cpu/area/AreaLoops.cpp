// The exposed points of one atom. ExactAreas.h explains caps.
//
// Lanes first run over the caps: most patches of points lie wholly inside one, and are done. For the other patches the
// lanes run over the points, against only those caps that touch the patch.

#include "AreaLoops.h"
#include "simd/ColumnLoops.h"

namespace DensityPlugin {
namespace {

constexpr int PATCH = AreaLoops::PATCH;
constexpr int PATCH_VECTORS = PATCH / LANES;
constexpr double BEYOND = 1e30;
/** A bound on the rounding of a few float operations, relative to the square of their largest operand. */
constexpr double CAP_ERROR = 5.5e-7;
/** Caps are scaled so that this bounds the rounding error of u.d - level. */
constexpr double MARGIN = 1;

/** Cap k hides the directions u with u.d[k] > levels[k]. */
struct Caps {
    Vectors loadAxes(int first) const {
        return {load<Floats>(d[0] + first), load<Floats>(d[1] + first), load<Floats>(d[2] + first)};
    }

    float *d[3], *levels;
    /** A patch with centre c is surely hidden if c.d > covering, and surely untouched unless c.d > touching. */
    float *covering, *touching;
    /** Until they are scaled, caps are in units of the row's radius, and these bound their errors. */
    float* errors;
    int count;
};

void collectCaps(const Columns& columns, const AreaRow& row, Caps& caps) {
    const Vectors position = broadcast(row.x);
    const Floats unit = 1 / row.radius;
    for (int first = 0; first < columns.count; first += LANES) {
        const Vectors delta = loadColumns(columns, first) - position;
        const Vectors d = {delta.x * unit, delta.y * unit, delta.z * unit};
        const Floats square = d.dot(d);
        const Floats radius = load<Floats>(columns.coefficients + first) * unit;
        const Floats lever = radius + 2; // 1 + the longest d
        const Floats error = lever * multiplyAdd(lever, CAP_ERROR, row.error);
        const Floats reach = radius + 1 + error;
        const Packer packer(toLaneSet(isPaired(columns, first, row.key) & (square < reach * reach)));
        packer.write(caps.d[0] + caps.count, toBits(d.x));
        packer.write(caps.d[1] + caps.count, toBits(d.y));
        packer.write(caps.d[2] + caps.count, toBits(d.z));
        packer.write(caps.levels + caps.count, toBits((square + (1 - radius) * (1 + radius)) * 0.5));
        packer.write(caps.errors + caps.count, toBits(error));
        caps.count += packer.size();
    }
    for (float* array : caps.d)
        store(array + caps.count, Floats(0));
    store(caps.levels + caps.count, Floats(BEYOND));
    store(caps.errors + caps.count, Floats(MARGIN));
}

// With one margin for all, the cap of a large sphere would put the rims of the small ones in doubt.
void scaleCaps(const Caps& caps) {
    for (int first = 0; first < caps.count; first += LANES) {
        const Floats factor = MARGIN / load<Floats>(caps.errors + first);
        for (float* array : caps.d)
            store(array + first, load<Floats>(array + first) * factor);
        store(caps.levels + first, load<Floats>(caps.levels + first) * factor);
    }
}

// A cap of half angle t covers a patch of half angle a if their centres are within t - a, and touches it within t + a.
void findPatchLevels(const PatchedSphere& sphere, const Caps& caps) {
    for (int first = 0; first < caps.count; first += LANES) {
        const Vectors d = caps.loadAxes(first);
        const Floats square = d.dot(d);
        const Floats edge = sqrt(square) * sphere.cosine;
        const Floats level = load<Floats>(caps.levels + first);
        const auto turn = [&](Floats height, float sine) {
            return height * sphere.cosine + sqrt(max(square - height * height, 0)) * sine;
        };
        const Floats inner = level + MARGIN;
        const Floats outer = level - MARGIN;
        const Ints isReal = countFrom(first) < caps.count;
        store(caps.covering + first, choose(isReal & (inner < edge), turn(inner, sphere.sine), BEYOND));
        store(caps.touching + first, choose(isReal, choose(outer > -edge, turn(outer, -sphere.sine), -BEYOND), BEYOND));
    }
}

/** Lists the caps that touch a patch, and returns their number, or -1 if one covers it. */
int findTouchingCaps(const Vectors& centre, const Caps& caps, float* list) {
    Ints isCovered{};
    for (int first = 0; first < caps.count; first += LANES)
        isCovered |= centre.dot(caps.loadAxes(first)) > load<Floats>(caps.covering + first);
    if (toLaneSet(isCovered) != 0)
        return -1;
    int count = 0;
    for (int first = 0; first < caps.count; first += LANES) {
        const Packer packer(toLaneSet(centre.dot(caps.loadAxes(first)) > load<Floats>(caps.touching + first)));
        packer.write(list + count, countFrom(first));
        count += packer.size();
    }
    return count;
}

DENSITY_FLATTEN int countExposed(const PatchedSphere& sphere, const Columns& columns, const AreaRow& row,
                                 float* scratch) {
    const int64_t stride = columns.count + PADDING;
    const auto array = [&](int k) { return scratch + k * stride; };
    Caps caps = {{array(0), array(1), array(2)}, array(3), array(4), array(5), array(6), 0};
    float* list = array(AreaLoops::SCRATCH_PER_COLUMN - 1);
    collectCaps(columns, row, caps);
    scaleCaps(caps);
    findPatchLevels(sphere, caps);

    Ints exposed{}, isDoubtful{};
    for (int first = 0, patch = 0; first < sphere.numPoints; first += PATCH, patch++) {
        const Vectors centre = {sphere.centres[0][patch], sphere.centres[1][patch], sphere.centres[2][patch]};
        const int numTouching = findTouchingCaps(centre, caps, list);
        if (numTouching < 0)
            continue;
        // How deep each point lies in the cap that hides it best.
        Vectors u[PATCH_VECTORS];
        Floats depths[PATCH_VECTORS];
        for (int k = 0; k < PATCH_VECTORS; k++) {
            const auto read = [&](int axis) {
                return load<Floats>(sphere.points[axis] + (first + int64_t{k} * LANES));
            };
            u[k] = {read(0), read(1), read(2)};
            depths[k] = -BEYOND;
        }
        for (int entry = 0; entry < numTouching; entry++) {
            const int cap = load<int32_t>(list + entry);
            const Vectors d = {caps.d[0][cap], caps.d[1][cap], caps.d[2][cap]};
            const Floats start = -caps.levels[cap];
            for (int k = 0; k < PATCH_VECTORS; k++)
                depths[k] =
                    max(depths[k], multiplyAdd(u[k].x, d.x, multiplyAdd(u[k].y, d.y, multiplyAdd(u[k].z, d.z, start))));
        }
        for (int k = 0; k < PATCH_VECTORS; k++) {
            exposed -= (depths[k] < 0) & (countFrom(first + k * LANES) < sphere.numPoints);
            isDoubtful |= abs(depths[k]) < MARGIN;
        }
    }
    return toLaneSet(isDoubtful) != 0 ? AreaLoops::IN_DOUBT : sumLanes(exposed);
}

} // namespace

DENSITY_DEFINE_LOOPS(AreaLoops, getLoops<Loops, InstructionSet::DENSITY_INSTRUCTION_SET>(), countExposed)

} // namespace DensityPlugin
