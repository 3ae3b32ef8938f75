#include "NearestRow.h"
#include "NeighborPairs.h"
#include "openmmdensity/Interrupt.h"
#include "support/Memory.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** A distance is off by less than this part of the lengths that were added up to make it. */
constexpr double ROUNDING = 16 * std::numeric_limits<double>::epsilon();
/** The layers that are visited between two looks for an interrupt. */
constexpr int LAYERS_PER_CHECK = 64;

double sumMagnitudes(const Vec3& v) {
    return std::abs(v[0]) + std::abs(v[1]) + std::abs(v[2]);
}

} // namespace

bool NearestRow::Entry::operator<(const Entry& other) const {
    if (distance != other.distance)
        return distance < other.distance;
    return std::make_tuple(atom, shift[0], shift[1], shift[2]) <
           std::make_tuple(other.atom, other.shift[0], other.shift[1], other.shift[2]);
}

NearestRow::NearestRow(const NeighborSettings& settings, const Lattice& lattice)
    : settings(settings), lattice(lattice) {
    const Box& vectors = lattice.getBasis();
    std::array<int, 3> order = {0, 1, 2};
    std::stable_sort(order.begin(), order.begin() + lattice.getNumPeriodic(),
                     [&](int a, int b) { return vectors[a].dot(vectors[a]) < vectors[b].dot(vectors[b]); });
    for (int level = 0; level < lattice.getNumPeriodic(); level++) {
        basis[level] = vectors[order[level]];
        basisShifts[level] = lattice.getBasisShifts()[order[level]];
        Vec3 normal = basis[level];
        for (int lower = 0; lower < level; lower++)
            normal -= normals[lower] * normal.dot(normals[lower]);
        spacings[level] = std::sqrt(normal.dot(normal));
        normals[level] = normal / spacings[level];
    }
}

void NearestRow::start(int i, const Vec3& x, double newBound) {
    bound = std::min(newBound, settings.cutoff);
    particle = i;
    centre = x;
    entries.clear();
}

void NearestRow::offer(int j, const Vec3& x) {
    if (settings.shareGroup(particle, j))
        return;
    isTrial = false;
    threshold = settings.getThreshold(particle, j);
    visitImages(j, x);
}

bool NearestRow::mayAdmit(int j, const Vec3& x) {
    if (!isFull())
        return true;
    isTrial = true;
    wouldChange = false;
    visitImages(j, x);
    return wouldChange;
}

void NearestRow::visitImages(int j, const Vec3& x) {
    source = j;
    delta = x - centre;
    const int numPeriodic = lattice.getNumPeriodic();
    if (numPeriodic == 0)
        return consider(Vec3());

    const Vec3 shift = lattice.roundingShift(delta);
    const Vec3 rounded = lattice.applyShift(delta, shift);
    double lengths = sumMagnitudes(delta);
    for (int k = 0; k < 3; k++) {
        const double most = std::abs(shift[k]) + std::abs(basisShifts[0][k]) + std::abs(basisShifts[1][k]) +
                            std::abs(basisShifts[2][k]);
        lengths += most * sumMagnitudes(lattice.getBox()[k]);
    }
    noise = ROUNDING * lengths;
    // No shift changes the part of the separation that lies along open axes.
    double squaredGap = 0;
    for (int k = numPeriodic; k < 3; k++)
        squaredGap += std::pow(rounded.dot(lattice.getAxes()[k]), 2);
    visitLayers(numPeriodic - 1, shift, rounded, squaredGap);
}

void NearestRow::visitLayers(int level, const Vec3& shift, const Vec3& rest, double squaredGap) {
    const double height = rest.dot(normals[level]);
    const double nearest = -std::rint(height / spacings[level]);
    const double towardNext = height + nearest * spacings[level] > 0 ? -1 : 1;
    // In a reduced basis the k nearest are within k + 1 layers. That ends the search where rounding hides the
    // distances.
    for (int64_t step = 0; step <= 2 * (settings.k + int64_t{1}); step++) {
        const int64_t away = step % 2 == 1 ? (step + 1) / 2 : -step / 2;
        const double layer = nearest + towardNext * static_cast<double>(away);
        const double gap = height + layer * spacings[level];
        const double reach = getReach() + noise * static_cast<double>(step + 1);
        if (squaredGap + gap * gap > reach * reach * (1 + ROUNDING))
            break;
        if (level == 0)
            consider(shift + basisShifts[0] * layer);
        else
            visitLayers(level - 1, shift + basisShifts[level] * layer, rest + basis[level] * layer,
                        squaredGap + gap * gap);
        if (step % LAYERS_PER_CHECK == LAYERS_PER_CHECK - 1)
            InterruptScope::check();
    }
}

void NearestRow::consider(const Vec3& shift) {
    const Vec3 vector = lattice.applyShift(delta, shift);
    const double square = vector.dot(vector);
    if (isTrial) {
        wouldChange |= Entry{std::sqrt(square), source, shift, vector} < entries.front();
        return;
    }
    if (!(square < threshold) || (source == particle && shift == Vec3()))
        return;
    const Entry entry = {std::sqrt(square), source, shift, vector};
    if (entry.distance > bound)
        return;
    if (isFull()) {
        if (!(entry < entries.front()))
            return;
        std::pop_heap(entries.begin(), entries.end());
        entries.pop_back();
    } else if (entries.size() == entries.capacity() && entries.size() * sizeof(Entry) > ALWAYS_AVAILABLE) {
        requireHostMemory(3.0 * sizeof(Entry) * static_cast<double>(entries.size()),
                          "finding the nearest of particle " + std::to_string(particle), NEAREST_REMEDY);
    }
    entries.push_back(entry);
    std::push_heap(entries.begin(), entries.end());
}

const std::vector<NearestRow::Entry>& NearestRow::finish() {
    std::sort_heap(entries.begin(), entries.end());
    return entries;
}

void refuseHopelessNearest(const Input& input, const NeighborSettings& settings, const NeighborFields& fields) {
    const PointSet& points = settings.points;
    const double entryBytes = countEntryBytes(1, fields, input.getDimensions());
    const double numRows = static_cast<double>(points.particles.size()) * static_cast<double>(input.getNumFrames());
    if (numRows * settings.k * entryBytes <= ALWAYS_AVAILABLE)
        return;
    std::optional<SystemPoints> ragged;
    if (input.isRagged())
        ragged.emplace(points, input.getFrames().systems);
    double numEntries = 0;
    for (int64_t system = 0; system < input.getNumSystems(); system++) {
        const auto count = [&](const std::vector<int>& atoms, std::vector<int> SystemPoints::*firsts) {
            return ragged ? ((*ragged).*firsts)[system + 1] - ((*ragged).*firsts)[system]
                          : static_cast<int>(atoms.size());
        };
        const int numSources = count(points.sources, &SystemPoints::firstSources);
        const int length = numSources > 0 && input.isPeriodic(system) ? settings.k : std::min(settings.k, numSources);
        numEntries += static_cast<double>(count(points.particles, &SystemPoints::firstParticles)) * length;
    }
    requireHostMemory(numEntries * entryBytes, describeList(numEntries, true), NEAREST_REMEDY);
}

} // namespace DensityPlugin
