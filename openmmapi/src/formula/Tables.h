#pragma once

#include "Graph.h"
#include "openmmdensity/Parameters.h"

namespace DensityPlugin {

/** What defines any of OpenMM's tabulated functions. */
struct TableData {
    /** Fails if the function is of an unknown class. */
    static TableData read(const OpenMM::TabulatedFunction& function);
    /** Fails if the numbers do not make a function. */
    std::shared_ptr<OpenMM::TabulatedFunction> makeFunction() const;

    /** The points along each axis. The first varies fastest. */
    std::vector<int> sizes;
    /** The least and the greatest argument of each axis. Empty for a discrete function. */
    std::vector<double> limits;
    std::vector<double> values;
    bool isPeriodic = false;
};

/** A tabulated function as arithmetic on the entries of a table, so that no platform needs code of its own for it. */
class TableFunction {
public:
    /** Appends its entries: the values of a discrete function, or for each cell of a spline the coefficients. */
    TableFunction(const std::string& name, const OpenMM::TabulatedFunction& function, std::vector<double>& entries);

    int countArguments() const { return static_cast<int>(data.sizes.size()); }
    /** Beyond its limits a spline is 0, as in OpenMM. A discrete function is NaN there. */
    Value call(Graph& graph, const std::vector<Value>& arguments) const;

private:
    Value callDiscrete(Graph& graph, const std::vector<Value>& arguments) const;
    /** A cell's polynomial in the fractions from `axis` on, whose coefficients start at entry `first`. */
    Value sumPowers(Graph& graph, Value cell, const std::vector<Value>& fractions, int axis, int first) const;

    TableData data;
    int firstEntry;
};

} // namespace DensityPlugin
