#include "HostSurface.h"
#include <algorithm>

namespace DensityPlugin::Poisson {

namespace {

/** The atoms of one task. */
constexpr int64_t ATOMS_PER_TASK = 32;

float findDistance(const Place& a, const Place& b) {
    return std::sqrt((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]));
}

Place locateNode(const NodeGrid& grid, int i, int j, int k) {
    return {static_cast<float>(i) * grid.spacing[0], static_cast<float>(j) * grid.spacing[1],
            static_cast<float>(k) * grid.spacing[2]};
}

/** Raises the covers of a row's nodes, which lie at `along` + k * step from an atom and at the square `across`. */
void coverRow(float across, float along, float step, int count, float reach, int atom, float* __restrict cover,
              int* __restrict owners) {
    for (int k = 0; k < count; k++) {
        const float z = along + static_cast<float>(k) * step;
        const float own = reach - std::sqrt(across + z * z);
        // Compilers vectorise this, and not a branch.
        owners[k] ^= (owners[k] ^ atom) & -static_cast<int>(own > cover[k]);
        cover[k] = fmax(own, cover[k]);
    }
}

/** Drops the caps that lie well within another, which are most. The largest come first, as they cover most. */
void keepOutermost(std::vector<Cap>& caps) {
    constexpr float CLEARANCE = 1e-4F;
    std::sort(caps.begin(), caps.end(), [](const Cap& a, const Cap& b) { return a.cosine < b.cosine; });
    std::vector<float> sines;
    for (const Cap& cap : caps) {
        const float sine = std::sqrt(fmax(1 - cap.cosine * cap.cosine, 0));
        bool isHidden = false;
        for (size_t k = 0; k < sines.size() && !isHidden; k++)
            isHidden = caps[k].cosine < -1 ||
                       innerProduct(caps[k].axis, cap.axis) > caps[k].cosine * cap.cosine + sines[k] * sine + CLEARANCE;
        if (!isHidden) {
            caps[sines.size()] = cap;
            sines.push_back(sine);
        }
    }
    caps.resize(sines.size());
    caps.shrink_to_fit();
}

} // namespace

HostSurface::HostSurface(const std::vector<SoluteAtom>& atoms, const Medium& medium, float step,
                         const TaskRunner& runTasks)
    : atoms(atoms), medium(medium), step(step) {
    if (medium.isMolecular == 0)
        return;
    findCaps(runTasks);
    const auto numAtoms = static_cast<int64_t>(atoms.size());
    std::vector<std::vector<Arc>> found((numAtoms + ATOMS_PER_TASK - 1) / ATOMS_PER_TASK);
    runTasks(static_cast<int64_t>(found.size()), [&](int64_t task) {
        for (int64_t atom = task * ATOMS_PER_TASK; atom < std::min(numAtoms, (task + 1) * ATOMS_PER_TASK); atom++)
            for (const Cap& cap : caps[atom])
                if (hasOwnRim(cap))
                    addArcs(cap, found[task]);
    });
    for (const std::vector<Cap>& list : caps)
        isExposed.push_back(list.empty());
    for (const std::vector<Arc>& list : found)
        arcs.insert(arcs.end(), list.begin(), list.end());
    for (const Arc& arc : arcs)
        isExposed[arc.rim.cap.atom] = isExposed[arc.rim.cap.other] = true;
}

void HostSurface::findCaps(const TaskRunner& runTasks) {
    struct Sphere {
        double x, y, z, radius;
        int atom;
    };
    std::vector<Sphere> spheres;
    double largest = 0;
    for (int atom = 0; atom < static_cast<int>(atoms.size()); atom++) {
        const double* x = atoms[atom].x;
        const double radius = atoms[atom].radius + medium.probe;
        if (atoms[atom].radius > 0)
            spheres.push_back({x[0], x[1], x[2], radius, atom});
        largest = std::max(largest, radius);
    }
    const auto isBefore = [](const Sphere& a, const Sphere& b) { return a.x < b.x; };
    std::sort(spheres.begin(), spheres.end(), isBefore);
    caps.resize(atoms.size());
    runTasks(static_cast<int64_t>(spheres.size()), [&](int64_t index) {
        const Sphere& own = spheres[index];
        const double reach = own.radius + largest;
        std::vector<Cap>& list = caps[own.atom];
        auto other = std::lower_bound(spheres.begin(), spheres.end(), Sphere{own.x - reach, 0, 0, 0, 0}, isBefore);
        for (; other != spheres.end() && other->x <= own.x + reach; ++other) {
            const double x = other->x - own.x, y = other->y - own.y, z = other->z - own.z;
            if (makesCap(x, y, z, own.radius, other->radius)) {
                Cap& cap = list.emplace_back(makeCap(x, y, z, own.radius, other->radius));
                cap.atom = own.atom;
                cap.other = other->atom;
            }
        }
        keepOutermost(list);
    });
}

void HostSurface::addArcs(const Cap& cap, std::vector<Arc>& found) const {
    const Rim rim = makeRim(cap);
    thread_local std::vector<Span> covered;
    covered.clear();
    for (const Cap& other : caps[cap.atom]) {
        const Span span = findCoveredSpan(&rim, other);
        if (span.end - span.start == FULL_TURN)
            return;
        if (span.start != span.end)
            covered.push_back(span);
    }
    for (float turn = 0; turn < FULL_TURN;) {
        float end = turn;
        for (const Span& span : covered)
            end = findCoverEnd(span, end);
        if (end == turn) {
            end = FULL_TURN;
            for (const Span& span : covered)
                end = fmin(end, findCoverStart(span, turn));
            const SoluteAtom& atom = atoms[cap.atom];
            found.push_back(makeArc(&rim, {turn, end}, toPlace(atom).data(), atom.radius + medium.probe));
        }
        turn = end;
    }
}

inline float HostSurface::findContact(const Place& point, float cover, int atom) const {
    const float overlap = findOverlap(cover, medium, step);
    if (overlap <= 0 || overlap >= medium.probe + step || !isExposed[atom])
        return 0;
    const Place centre = toPlace(atoms[atom]);
    const Place offset = {point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]};
    const float r = findDistance(point, centre);
    for (const Cap& cap : caps[atom])
        if (coversDirection(cap, offset.data(), r))
            return 0;
    return medium.probe + step - overlap;
}

inline float HostSurface::addArc(const Place& point, float cover, float nearness, const Arc& arc) const {
    const float overlap = findOverlap(cover, medium, step);
    if (overlap <= 0 || medium.probe + step - overlap <= nearness)
        return nearness;
    const Place offset = {point[0] - arc.middle[0], point[1] - arc.middle[1], point[2] - arc.middle[2]};
    const float useful = medium.probe + step - nearness + arc.halfWidth;
    if (innerProduct(offset.data(), offset.data()) >= useful * useful)
        return nearness;
    return fmax(nearness, medium.probe + step - findDistanceToArc(&arc, point.data()));
}

void HostSurface::paintPlane(const NodeGrid& grid, int i, float* cover, float* nearness) const {
    const int numInPlane = findStride(grid, 0);
    cover += findNode(grid, i, 0, 0);
    std::fill_n(cover, numInPlane, 0.0F);
    std::vector<int> owners(numInPlane);
    // Calls visit(j, first k, count, squared distance of the row) for the nodes of the plane within a ball.
    const auto forRowsOf = [&](const float* centre, float reach, const auto& visit) {
        const float height = locateNode(grid, i, 0, 0)[0] - centre[0];
        if (std::abs(height) > reach)
            return;
        const Region region = findRegion(grid, centre, std::sqrt(reach * reach - height * height));
        for (int j = region.first[1]; j < region.first[1] + region.size[1]; j++) {
            const float y = locateNode(grid, i, j, 0)[1] - centre[1];
            visit(j, region.first[2], region.size[2], height * height + y * y);
        }
    };

    for (int atom = 0; atom < static_cast<int>(atoms.size()); atom++) {
        const Place centre = toPlace(atoms[atom]);
        const float reach = atoms[atom].radius + findMargin(medium, step);
        if (atoms[atom].radius > 0)
            forRowsOf(centre.data(), reach, [&](int j, int k, int count, float across) {
                const int node = findNode(grid, 0, j, k);
                coverRow(across, locateNode(grid, i, j, k)[2] - centre[2], grid.spacing[2], count, reach, atom,
                         cover + node, owners.data() + node);
            });
    }
    if (medium.isMolecular == 0)
        return;
    nearness += findNode(grid, i, 0, 0);
    for (int j = 0, node = 0; j < grid.shape[1]; j++)
        for (int k = 0; k < grid.pitch; k++, node++)
            nearness[node] = cover[node] > 0 ? findContact(locateNode(grid, i, j, k), cover[node], owners[node]) : 0;
    for (const Arc& arc : arcs)
        forRowsOf(arc.middle, arc.halfWidth + medium.probe + step, [&](int j, int first, int count, float /*across*/) {
            for (int k = first, node = findNode(grid, 0, j, k); k < first + count; k++, node++)
                nearness[node] = addArc(locateNode(grid, i, j, k), cover[node], nearness[node], arc);
        });
}

float HostSurface::findDepthAt(const Place& point) const {
    float cover = 0;
    int owner = 0;
    for (int atom = 0; atom < static_cast<int>(atoms.size()); atom++) {
        const float own = atoms[atom].radius + findMargin(medium, step) - findDistance(point, toPlace(atoms[atom]));
        if (atoms[atom].radius > 0 && own > cover) {
            cover = own;
            owner = atom;
        }
    }
    float nearness = findContact(point, cover, owner);
    for (const Arc& arc : arcs)
        nearness = addArc(point, cover, nearness, arc);
    return findDepth(cover, nearness, medium, step);
}

} // namespace DensityPlugin::Poisson
