#include "Tables.h"
#include "openmm/internal/SplineFitter.h"
#include "support/Require.h"
#include <cmath>

namespace DensityPlugin {

using namespace OpenMM;

namespace {

/** A float counts cells exactly up to this. */
constexpr size_t MOST_POINTS = 1 << 24;
constexpr size_t MOST_ENTRIES = 1 << 30;
constexpr int NUM_POWERS = 4;

/** For each cell, the coefficients of its polynomial in the fractions of the cell. */
std::vector<std::vector<double>> fitSpline(const TableData& data) {
    std::vector<std::vector<double>> knots(data.sizes.size()), cells;
    for (size_t axis = 0; axis < knots.size(); axis++) {
        const double low = data.limits[2 * axis], high = data.limits[2 * axis + 1];
        for (int k = 0; k < data.sizes[axis]; k++)
            knots[axis].push_back(low + k * (high - low) / (data.sizes[axis] - 1));
    }
    const std::vector<double>& y = data.values;
    if (knots.size() == 3) {
        SplineFitter::create3DSpline(knots[0], knots[1], knots[2], y, data.isPeriodic, cells);
    } else if (knots.size() == 2) {
        SplineFitter::create2DSpline(knots[0], knots[1], y, data.isPeriodic, cells);
    } else {
        std::vector<double> curvatures;
        SplineFitter::createSpline(knots[0], y, data.isPeriodic, curvatures);
        const double scale = std::pow((data.limits[1] - data.limits[0]) / (data.sizes[0] - 1), 2) / 6;
        for (size_t k = 0; k + 1 < y.size(); k++) {
            const double left = scale * curvatures[k], right = scale * curvatures[k + 1];
            cells.push_back({y[k], y[k + 1] - y[k] - 2 * left - right, 3 * left, right - left});
        }
    }
    return cells;
}

} // namespace

TableData TableData::read(const TabulatedFunction& function) {
    TableData data = {{0, 0, 0}, {0, 0, 0, 0, 0, 0}, {}};
    std::vector<int>& n = data.sizes;
    std::vector<double>& l = data.limits;
    const auto keep = [&](size_t numAxes, bool isSpline) {
        n.resize(numAxes);
        n[0] = numAxes == 1 ? static_cast<int>(data.values.size()) : n[0];
        l.resize(isSpline ? 2 * numAxes : 0);
        data.isPeriodic = isSpline && function.getPeriodic();
        return data;
    };
    if (const auto* f = dynamic_cast<const Continuous1DFunction*>(&function))
        return f->getFunctionParameters(data.values, l[0], l[1]), keep(1, true);
    if (const auto* f = dynamic_cast<const Continuous2DFunction*>(&function))
        return f->getFunctionParameters(n[0], n[1], data.values, l[0], l[1], l[2], l[3]), keep(2, true);
    if (const auto* f = dynamic_cast<const Continuous3DFunction*>(&function))
        return f->getFunctionParameters(n[0], n[1], n[2], data.values, l[0], l[1], l[2], l[3], l[4], l[5]),
               keep(3, true);
    if (const auto* f = dynamic_cast<const Discrete1DFunction*>(&function))
        return f->getFunctionParameters(data.values), keep(1, false);
    if (const auto* f = dynamic_cast<const Discrete2DFunction*>(&function))
        return f->getFunctionParameters(n[0], n[1], data.values), keep(2, false);
    if (const auto* f = dynamic_cast<const Discrete3DFunction*>(&function))
        return f->getFunctionParameters(n[0], n[1], n[2], data.values), keep(3, false);
    fail("a tabulated function must be one of OpenMM's continuous or discrete functions");
}

std::shared_ptr<TabulatedFunction> TableData::makeFunction() const {
    const std::vector<int>& n = sizes;
    const std::vector<double>& l = limits;
    double count = 1;
    for (const int size : n)
        count *= std::max(size, 0);
    if (n.empty() || n.size() > 3 || (!l.empty() && l.size() != 2 * n.size()) || count != values.size())
        fail("a tabulated function's sizes do not fit its ", values.size(), " values and ", l.size(), " limits");
    if (n.size() == 1 && l.empty())
        return std::make_shared<Discrete1DFunction>(values);
    if (n.size() == 2 && l.empty())
        return std::make_shared<Discrete2DFunction>(n[0], n[1], values);
    if (l.empty())
        return std::make_shared<Discrete3DFunction>(n[0], n[1], n[2], values);
    if (n.size() == 1)
        return std::make_shared<Continuous1DFunction>(values, l[0], l[1], isPeriodic);
    if (n.size() == 2)
        return std::make_shared<Continuous2DFunction>(n[0], n[1], values, l[0], l[1], l[2], l[3], isPeriodic);
    return std::make_shared<Continuous3DFunction>(n[0], n[1], n[2], values, l[0], l[1], l[2], l[3], l[4], l[5],
                                                  isPeriodic);
}

// OpenMM's own Copy() and comparison forget whether a function is periodic.
Parameters::Function::Function(const Function& other) : function(TableData::read(*other).makeFunction()) {}

bool Parameters::Function::operator==(const Function& other) const {
    const TableData a = TableData::read(*function), b = TableData::read(*other);
    return std::tie(a.sizes, a.limits, a.values, a.isPeriodic) == std::tie(b.sizes, b.limits, b.values, b.isPeriodic);
}

TableFunction::TableFunction(const std::string& name, const TabulatedFunction& function, std::vector<double>& entries)
    : data(TableData::read(function)), firstEntry(static_cast<int>(entries.size())) {
    const std::string what = "the tabulated function '" + name + "'";
    const size_t count = data.values.size();
    if (count == 0 || count > MOST_POINTS)
        fail(what, " has ", count, " values, and must have from 1 to ", MOST_POINTS);
    if (entries.size() + (count << data.limits.size()) > MOST_ENTRIES)
        fail(what, " brings the tables beyond the limit of ", MOST_ENTRIES, " coefficients; use fewer points");
    requireFinite(what, data.values);
    requireFinite("the limits of " + what, data.limits);
    for (const std::vector<double>& part : data.limits.empty() ? std::vector(1, data.values) : fitSpline(data))
        entries.insert(entries.end(), part.begin(), part.end());
}

Value TableFunction::callDiscrete(Graph& graph, const std::vector<Value>& arguments) const {
    Value cell = 0, isInside = 1;
    for (int axis = countArguments() - 1; axis >= 0; axis--) {
        const Value shifted = arguments[axis] + 0.5;
        const Value place = graph.add(Op::Cell, {apply(Op::Floor, shifted)}, 0, data.sizes[axis] - 1);
        isInside = isInside * apply(Op::Step, shifted) * (1 - apply(Op::Step, shifted - data.sizes[axis]));
        cell = cell * data.sizes[axis] + place;
    }
    return apply(Op::Select, isInside, graph.add(Op::Lookup, {cell}, firstEntry, 1), std::nan(""));
}

Value TableFunction::sumPowers(Graph& graph, Value cell, const std::vector<Value>& fractions, int axis,
                               int first) const {
    const int numAxes = countArguments();
    if (axis == numAxes)
        return graph.add(Op::Lookup, {cell}, first, 1 << 2 * numAxes);
    // SplineFitter has the powers of x next to each other in three dimensions, and those of y in two.
    const int stride = 1 << 2 * (numAxes == 2 ? 1 - axis : axis);
    Value sum = sumPowers(graph, cell, fractions, axis + 1, first + (NUM_POWERS - 1) * stride);
    for (int power = NUM_POWERS - 2; power >= 0; power--)
        sum = sum * fractions[axis] + sumPowers(graph, cell, fractions, axis + 1, first + power * stride);
    return sum;
}

Value TableFunction::call(Graph& graph, const std::vector<Value>& arguments) const {
    if (data.limits.empty())
        return callDiscrete(graph, arguments);
    Value cell = 0, isInside = 1, outside = 0;
    std::vector<Value> fractions(arguments.size());
    for (int axis = countArguments() - 1; axis >= 0; axis--) {
        const Value x = arguments[axis];
        const double low = data.limits[size_t{2} * axis], high = data.limits[size_t{2} * axis + 1];
        const int numCells = data.sizes[axis] - 1;
        Value place = (x - low) * (numCells / (high - low));
        if (data.isPeriodic) {
            place = place - numCells * apply(Op::Floor, place / numCells);
        } else {
            isInside = isInside * apply(Op::Step, x - low) * apply(Op::Step, high - x);
            outside = outside + (x - x); // NOLINT(misc-redundant-expression): it passes on an argument that is NaN.
        }
        const Value own = graph.add(Op::Cell, {place}, 0, numCells - 1);
        fractions[axis] = place - own;
        cell = cell.is(0) ? own : cell * numCells + own;
    }
    return apply(Op::Select, isInside, sumPowers(graph, cell, fractions, 0, firstEntry), outside);
}

} // namespace DensityPlugin
