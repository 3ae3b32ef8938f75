#pragma once

// The operations that formulas and energy functions are made of. It is plain data, which the CPU's loops can take.

namespace DensityPlugin {

enum class Op {
    // Leaves. Those that come in numbers have an index.
    Constant,
    Global,
    /** A value that follows from the global parameters alone. Only in a Routine. */
    Uniform,
    /** An atom's value of a per-particle parameter. */
    Parameter,
    Coordinate,
    /** What is handed in for each atom: rho, the total, or the slope of the energy with respect to rho. */
    Input,
    /** A component of the vector from a pair's row to its column, and the square of that vector. */
    Separation,
    SquaredDistance,

    /** The value that a pair's row, or its column, has. In a Routine the index is its slot, and there is no argument.
     */
    Own,
    Other,
    /** Only in a Graph. The index is the stage. */
    SumOverSources,
    SumOverParticles,

    /** The whole number from 0 to `number` that lies next below the argument, or else nearest to it. 0 for NaN. */
    Cell,
    /** Entry index + number * argument of the tables. */
    Lookup,
    /** A component of the nearest image of the vector that the arguments make. */
    NearestImage,

    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    /** A product of the chain rule. It is 0 if either factor is, whatever the other. */
    Chain,
    /** The argument if that is finite, and otherwise 0. */
    Finite,

    // OpenMM's functions.
    Select,
    Step,
    Min,
    Max,
    Abs,
    Floor,
    Ceil,
    Sqrt,
    Pow,
    Exp,
    Log,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Erf,
    Erfc
};

constexpr int MOST_ARGUMENTS = 3;
constexpr int NO_NODE = -1;

/** An operation, and the nodes before it that are its arguments. */
struct Node {
    Op op;
    int arguments[MOST_ARGUMENTS] = {NO_NODE, NO_NODE, NO_NODE};
    int index = 0;
    double number = 0;
};

/** These two are for the operations from Add on. */
int countArguments(Op op);
double compute(Op op, double a, double b, double c);
/** The name of one from Select on, as an expression calls it. */
const char* getFunctionName(Op op);

} // namespace DensityPlugin
