#include "BruteForce.h"
#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

namespace DensityPlugin::Testing {

namespace {

double norm(const Vec3& v) {
    return std::sqrt(v.dot(v));
}

std::string toText(double value) {
    std::ostringstream text;
    text.precision(17);
    text << value;
    return text.str();
}

/** Enumerates periodic images. One within r has fractional coordinates of at most r times the dual vector's length. */
class Images {
public:
    explicit Images(const Scene& scene) {
        for (int k = 0; k < scene.dimensions; k++)
            if (scene.box && scene.periodic[k])
                box[k] = (*scene.box)[k];
        findDuals();
    }

    /** Changes to shorter vectors of the same lattice, which leaves fewer images to try. */
    void shorten() {
        for (int sweep = 0; sweep < 20; sweep++)
            for (int a = 0; a < 3; a++)
                for (int b = 0; b < 3; b++)
                    if (a != b && box[b] != Vec3())
                        box[a] -= box[b] * std::rint(box[a].dot(box[b]) / box[b].dot(box[b]));
        findDuals();
    }

    /** Calls visit(shift, vector) for every image within the radius and a few beyond it, ascending by shift. */
    template <class Visit>
    void forEach(const Vec3& delta, double radius, Visit&& visit) const {
        std::array<int, 3> low{}, high{};
        for (int k = 0; k < 3; k++) {
            const double reach = radius * dualLengths[k] + 1e-6;
            low[k] = static_cast<int>(std::ceil(-delta.dot(duals[k]) - reach));
            high[k] = static_cast<int>(std::floor(-delta.dot(duals[k]) + reach));
        }
        for (int a = low[0]; a <= high[0]; a++)
            for (int b = low[1]; b <= high[1]; b++)
                for (int c = low[2]; c <= high[2]; c++)
                    visit(std::array<int, 3>{a, b, c}, delta + (box[0] * a + box[1] * b + box[2] * c));
    }

    bool isPeriodic() const { return dualLengths != Vec3(); }

    Vec3 wrap(Vec3 delta) const {
        for (int k = 0; k < 3; k++)
            delta -= box[k] * std::rint(delta.dot(duals[k]));
        return delta;
    }

    double getNearestDistance(Vec3 delta) const {
        if (!isPeriodic())
            return norm(delta);
        delta = wrap(delta);
        double least = delta.dot(delta);
        forEach(delta, std::sqrt(least), [&](const auto&, const Vec3& v) { least = std::min(least, v.dot(v)); });
        return std::sqrt(least);
    }

private:
    /** Dual k is the part of vector k at right angles to the others, over its squared length. Zero if not periodic. */
    void findDuals() {
        const auto reject = [](const Vec3& v, const Vec3& from) {
            return from == Vec3() ? v : v - from * (v.dot(from) / from.dot(from));
        };
        for (int k = 0; k < 3; k++) {
            const Vec3& other = box[(k + 1) % 3];
            const Vec3 height = reject(reject(box[k], other), reject(box[(k + 2) % 3], other));
            duals[k] = box[k] == Vec3() ? Vec3() : height / height.dot(height);
            dualLengths[k] = norm(duals[k]);
        }
    }

    Box box, duals;
    Vec3 dualLengths;
};

bool shareGroup(const Scene& scene, int i, int j) {
    return scene.selection.groups && (*scene.selection.groups)[i] == (*scene.selection.groups)[j];
}

/** The value at x, which is the position of `atom` unless that is negative. */
double sumSources(const Scene& scene, const Images& images, const Definition& definition, const Vec3& x, int atom) {
    const bool isGaussian = definition.isGaussian();
    const double rangeOfUnit = definition.measure.getRange(1);
    long double sum = 0;
    for (const int j : scene.getSources()) {
        const double weight = scene.selection.weights ? (*scene.selection.weights)[j] : 1;
        if (weight == 0 || (atom >= 0 && shareGroup(scene, atom, j)))
            continue;
        const double radius = isGaussian ? (*scene.selection.radii)[j] : 0;
        const auto add = [&](double r) {
            const double term = definition.term(r, radius);
            sum += isGaussian ? std::log1p(-term) : weight * term;
        };
        // The term has its own cutoff. This only bounds the search.
        const double reach = rangeOfUnit * (isGaussian ? radius : 1);
        if (std::isfinite(reach) && images.isPeriodic())
            images.forEach(images.wrap(scene.positions[j] - x), reach, [&](const auto& /*shift*/, const Vec3& vector) {
                if (j != atom || vector != Vec3())
                    add(norm(vector));
            });
        else if (j != atom)
            add(images.getNearestDistance(scene.positions[j] - x));
    }
    return isGaussian ? -std::expm1(static_cast<double>(sum)) : static_cast<double>(sum);
}

std::vector<int> keepNear(const Scene& scene, const std::vector<int>& atoms, int centre, double radius) {
    const std::vector<double> distances = bruteDistances(scene, scene.positions[centre], atoms);
    std::vector<int> near;
    for (size_t k = 0; k < atoms.size(); k++)
        if (distances[k] < radius)
            near.push_back(atoms[k]);
    return near;
}

using Curve = std::function<long double(long double x)>;

Curve makeSwitchingCurve(const std::string& shape, int n, int m) {
    const long double a = n, b = m;
    const std::map<std::string, Curve> curves = {
        {"RATIONAL",
         [=](auto x) { return x == 1 ? a / b : std::expm1(a * std::log(x)) / std::expm1(b * std::log(x)); }},
        {"EXP", [](auto x) { return std::exp(-x); }},
        {"GAUSSIAN", [](auto x) { return std::exp(-x * x / 2); }},
        {"SMAP", [=](auto x) { return std::pow(1 + (std::pow(2.0L, a / b) - 1) * std::pow(x, a), -b / a); }},
        {"CUBIC", [](auto x) { return (x - 1) * (x - 1) * (1 + 2 * x); }},
        {"TANH", [](auto x) { return 1 - std::tanh(x); }},
        {"COSINUS", [](auto x) { return x < 1 ? (1 + std::cos(M_PIl * x)) / 2 : 0; }}};
    return curves.at(shape);
}

} // namespace

Definition Define::distanceProduct(double lengthUnit) {
    return {Measure::distanceProduct(lengthUnit), [=](double r, double) { return std::log(r / lengthUnit); }};
}

Definition Define::distanceSum() {
    return {Measure::distanceSum(), [](double r, double) { return r; }};
}

Definition Define::inverseSquare() {
    return {Measure::inverseSquare(), [](double r, double) { return 1 / (r * r); }};
}

Definition Define::coordination(double r0, int n, int m, double d0, std::optional<double> cutoff) {
    Definition definition =
        switching("RATIONAL", r0, d0, cutoff.value_or(d0 + r0 * std::pow(10.0, 5.0 / (m - n))), true, n, m);
    definition.measure = Measure::coordination(r0, n, m, d0, cutoff);
    return definition;
}

Definition Define::switching(const std::string& shape, double r0, double d0, std::optional<double> cutoff, bool stretch,
                             int n, int m) {
    const Curve curve = makeSwitchingCurve(shape, n, m);
    const double c = cutoff.value_or(std::numeric_limits<double>::infinity());
    const long double scale = shape == "CUBIC" ? c - d0 : r0;
    const auto s = [=](double r) { return r <= d0 ? 1 : curve((r - static_cast<long double>(d0)) / scale); };
    const long double atCutoff = cutoff && stretch ? s(c) : 0;
    std::string text = shape + (shape == "CUBIC" ? "" : " R_0=" + toText(r0)) + " D_0=" + toText(d0);
    if (shape == "RATIONAL" || shape == "SMAP")
        text += (shape == "SMAP" ? " A=" : " NN=") + toText(n) + (shape == "SMAP" ? " B=" : " MM=") + toText(m);
    text += (cutoff ? " D_MAX=" + toText(c) : "") + (stretch ? "" : " NOSTRETCH");
    if (shape == "RATIONAL" && atCutoff > 0.999) {
        // Even a long double has too few digits for s(r) - s(c). This is 1 - s.
        const auto fall = [=](double r) {
            const long double logX = std::log(std::max(r - d0, 0.0) / scale);
            return std::exp(n * logX) * std::expm1((m - n) * logX) / std::expm1(m * logX);
        };
        return {Measure::switch_(text),
                [=](double r, double) { return r < c ? static_cast<double>(1 - fall(r) / fall(c)) : 0; }, c};
    }
    return {Measure::switch_(text),
            [=](double r, double) { return r < c ? static_cast<double>((s(r) - atCutoff) / (1 - atCutoff)) : 0; }, c};
}

Definition Define::gaussian(double sigma, double exponent, double scale) {
    const auto term = [=](double r, double radius) {
        const double g = radius == 0 ? 0 : std::exp(-std::pow(r * r / (sigma * sigma * radius * radius), exponent));
        return g < 1e-8 ? 0 : g;
    };
    return {Measure::gaussian(sigma, exponent), term, 0.2 * scale * sigma * std::pow(19.0, 0.5 / exponent)};
}

Definition Define::screened(double length) {
    return {Measure::custom("exp(-x)/(1+x); x=r/" + toText(length)),
            [=](double r, double) { return std::exp(-r / length) / (1 + r / length); }};
}

Definition Define::bump(double cutoff) {
    return {Measure::custom("(1-(r/" + toText(cutoff) + ")^2)^2", cutoff),
            [=](double r, double) { return r < cutoff ? std::pow(1 - r * r / (cutoff * cutoff), 2) : 0; }, cutoff};
}

Definition Define::count(double cutoff) {
    return {Measure::custom("1", cutoff), [=](double r, double) { return r < cutoff ? 1.0 : 0.0; }, cutoff};
}

std::vector<Definition> Define::all(double scale) {
    return {distanceProduct(),        distanceSum(),
            inverseSquare(),          coordination(0.25 * scale, 6, 12, 0, 0.6 * scale),
            gaussian(0.93, 1, scale), screened(0.3 * scale),
            bump(0.5 * scale)};
}

std::vector<Definition> Define::shortRanged() {
    return {coordination(0.25, 6, 12, 0, 0.6), gaussian(), bump(0.5)};
}

std::vector<double> bruteDistances(const Scene& scene, const Vec3& x, const std::vector<int>& atoms) {
    Images images(scene);
    images.shorten();
    std::vector<double> distances;
    distances.reserve(atoms.size());
    for (const int atom : atoms)
        distances.push_back(images.getNearestDistance(scene.positions[atom] - x));
    return distances;
}

std::vector<double> bruteDensity(const Scene& scene, const Definition& definition, const std::vector<int>& atoms) {
    Images images(scene);
    images.shorten();
    std::vector<double> values;
    values.reserve(atoms.size());
    for (const int atom : atoms)
        values.push_back(sumSources(scene, images, definition, scene.positions[atom], atom));
    return values;
}

std::vector<double> bruteDensityAt(const Scene& scene, const Definition& definition, const std::vector<Vec3>& points) {
    Images images(scene);
    images.shorten();
    std::vector<double> values;
    values.reserve(points.size());
    for (const Vec3& point : points)
        values.push_back(sumSources(scene, images, definition, point, -1));
    return values;
}

std::vector<Neighbor> bruteNeighbors(const Scene& scene, int atom, double cutoff, bool half) {
    const Images images(scene);
    std::vector<bool> isParticle(scene.size()), isSource(scene.size());
    for (const int i : scene.getParticles())
        isParticle[i] = true;
    for (const int j : scene.getSources())
        isSource[j] = true;
    const std::array<int, 3> noShift = {0, 0, 0};
    std::vector<Neighbor> row;
    for (int j = 0; j < scene.size(); j++) {
        const bool isListedByOther = half && j < atom && isParticle[j] && isSource[atom];
        if (!isSource[j] || isListedByOther || shareGroup(scene, atom, j))
            continue;
        images.forEach(scene.positions[j] - scene.positions[atom], cutoff, [&](const auto& shift, const Vec3& vector) {
            const bool isOwnImageLeftOut = j == atom && (half ? shift <= noShift : shift == noShift);
            if (norm(vector) < cutoff && !isOwnImageLeftOut)
                row.push_back({j, shift, vector});
        });
    }
    return row;
}

double bruteEnergy(const Scene& scene, const Definition& definition, const AtomEnergy& energy) {
    const std::vector<int> particles = scene.getParticles();
    const std::vector<double> values = bruteDensity(scene, definition, particles);
    long double sum = 0;
    for (size_t k = 0; k < particles.size(); k++)
        sum += energy(particles[k], values[k]);
    return static_cast<double>(sum);
}

Vec3 bruteForce(const Scene& scene, const Definition& definition, const AtomEnergy& energy, int atom) {
    constexpr double STEP = 1e-6;
    // Only the particles in range of the atom feel it move, and only the sources in range of those matter to them.
    Scene local = scene;
    local.selection.particles = keepNear(scene, scene.getParticles(), atom, 1.01 * definition.range);
    local.selection.sources = keepNear(scene, scene.getSources(), atom, 2.02 * definition.range);
    Vec3 force;
    for (int k = 0; k < 3; k++) {
        for (const double step : {STEP, -STEP}) {
            local.positions[atom][k] = scene.positions[atom][k] + step;
            force[k] -= bruteEnergy(local, definition, energy) / (2 * step);
        }
        local.positions[atom] = scene.positions[atom];
    }
    return force;
}

std::vector<std::pair<int64_t, int64_t>> bruteSearch(const std::vector<uint8_t>& rows, const uint8_t* query,
                                                     int length) {
    std::vector<std::pair<int64_t, int64_t>> ranking(rows.size() / length);
    for (size_t row = 0; row < ranking.size(); row++) {
        ranking[row].second = static_cast<int64_t>(row);
        for (int k = 0; k < length; k++)
            ranking[row].first += std::abs(rows[row * length + k] - query[k]);
    }
    std::sort(ranking.begin(), ranking.end());
    return ranking;
}

} // namespace DensityPlugin::Testing
