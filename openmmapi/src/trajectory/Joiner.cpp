#include "Joiner.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>
#include <numeric>

namespace DensityPlugin {

using OpenMM::Vec3;

namespace {

/** A link this long, in nm, is a split even if no box explains it. */
constexpr double SPLIT = 2;

double length(const Vec3& vector) {
    return std::sqrt(vector.dot(vector));
}

/** A box as it is given. Without one, nothing has an image. */
struct Cell {
    explicit Cell(const Box& given) {
        const double volume = given[0].dot(given[1].cross(given[2]));
        if (!std::isnormal(volume))
            return;
        box = given;
        for (int k = 0; k < 3; k++) {
            reciprocal[k] = box[(k + 1) % 3].cross(box[(k + 2) % 3]) / volume;
            halfWidth = std::min(halfWidth, 0.5 / length(reciprocal[k]));
        }
    }

    /** The whole numbers of box vectors in a vector. */
    Vec3 countImages(const Vec3& delta) const {
        return {std::rint(delta.dot(reciprocal[0])), std::rint(delta.dot(reciprocal[1])),
                std::rint(delta.dot(reciprocal[2]))};
    }
    Vec3 getShift(const Vec3& images) const { return box[0] * images[0] + box[1] * images[1] + box[2] * images[2]; }

    Box box{}, reciprocal{};
    double halfWidth = std::numeric_limits<double>::infinity();
};

/** The links of the tree from `first` to `end` lead to atoms that are so many box vectors too far. */
struct Move {
    size_t first, end;
    Vec3 images;
};

} // namespace

Joiner::Joiner(int numAtoms, const std::vector<int>& ends, const std::vector<double>& limits) {
    if (ends.size() != 2 * limits.size() ||
        std::any_of(ends.begin(), ends.end(), [=](int atom) { return atom < 0 || atom >= numAtoms; }))
        fail("each link must have two of the ", numAtoms, " atoms and a limit");
    // The places in `ends` of each atom.
    std::vector<int> starts(numAtoms + 1), places(ends.size());
    for (const int atom : ends)
        starts[atom + 1]++;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int> next = starts;
    for (int place = 0; place < static_cast<int>(ends.size()); place++)
        places[next[ends[place]]++] = place;

    const auto add = [&](int place) {
        links.push_back({ends[place], ends[place ^ 1]});
        details.push_back({place / 2, limits[place / 2], 0});
    };
    std::vector<bool> isReached(numAtoms), isInTree(limits.size());
    std::vector<size_t> path;
    next = starts;
    for (int root = 0; root < numAtoms; root++) {
        isReached[root] = true;
        for (int atom = root; next[atom] < starts[atom + 1] || !path.empty();) {
            if (next[atom] == starts[atom + 1]) {
                details[path.back()].end = links.size();
                atom = links[path.back()].from;
                path.pop_back();
            } else if (const int place = places[next[atom]++]; !isReached[ends[place ^ 1]]) {
                path.push_back(links.size());
                add(place);
                atom = links.back().to;
                isReached[atom] = isInTree[place / 2] = true;
            }
        }
    }
    numInTree = links.size();
    for (int link = 0; link < static_cast<int>(limits.size()); link++)
        if (!isInTree[link])
            add(2 * link);
}

std::optional<Joiner::Split> Joiner::apply(Vec3* positions, const Box& box) const {
    const Cell cell(box);
    const auto span = [&](size_t k) { return positions[links[k].to] - positions[links[k].from]; };
    const double harmless = std::min(cell.halfWidth, SPLIT);
    std::vector<Move> moves;
    bool hasCrossing = false;
    for (size_t k = 0, count = links.size(); k < count; k++) {
        const Vec3 delta = span(k);
        if (delta.dot(delta) < harmless * harmless)
            continue;
        const Vec3 images = cell.countImages(delta);
        const double joined = length(delta - cell.getShift(images));
        const bool crosses = images != Vec3();
        if (joined > details[k].limit && (crosses || joined > SPLIT))
            return Split{details[k].number, length(delta), false};
        hasCrossing |= crosses;
        if (crosses && k < numInTree)
            moves.push_back({k, details[k].end, images});
    }

    // The moves are nested ranges. Each open one holds its sum with those around it.
    std::vector<Move> open;
    size_t done = 0;
    const auto moveUpTo = [&](size_t end) {
        for (; !open.empty(); open.pop_back()) {
            const size_t stop = std::min(end, open.back().end);
            if (open.back().images != Vec3())
                for (const Vec3 shift = cell.getShift(open.back().images); done < stop; done++)
                    positions[links[done].to] -= shift;
            done = stop;
            if (open.back().end > end)
                break;
        }
        done = end;
    };
    for (const Move& move : moves) {
        moveUpTo(move.first);
        open.push_back({move.first, move.end, open.empty() ? move.images : open.back().images + move.images});
    }
    moveUpTo(numInTree);

    for (size_t k = numInTree; hasCrossing && k < links.size(); k++)
        if (const double distance = length(span(k)); distance > std::max(details[k].limit, cell.halfWidth))
            return Split{details[k].number, distance, true};
    return std::nullopt;
}

} // namespace DensityPlugin
