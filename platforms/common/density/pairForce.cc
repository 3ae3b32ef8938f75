// The force of one pair, for both the tiles and the cells.

#include "points.cc"

#include "forceSums.cc"
#include "measure.cc"

// What an atom brings to a pair. The weight is dU/drho, for a particle.
typedef struct {
    Scalar weight, coefficient;
} Role;

// The force on a row's atom is this times the vector to the column's. With one set the column's atom is a particle
// too, and both values depend on the pair. Otherwise the column's atom gets the opposite force.
FUNCTION Scalar findForceFactor(Scalar r2, Role row, Role column, MeasureConstants constants) {
#if defined(ONE_SET) && defined(HAS_COEFFICIENTS)
    return row.weight * measureSlope(r2, column.coefficient, constants) +
           column.weight * measureSlope(r2, row.coefficient, constants);
#elif defined(ONE_SET)
    return (row.weight + column.weight) * measureSlope(r2, 0, constants);
#else
    return row.weight * measureSlope(r2, column.coefficient, constants);
#endif
}

FUNCTION Role getRole(int atom, GLOBAL const Scalar* weights, GLOBAL const Scalar* coefficients) {
    const Role role = {weights[atom], COEFFICIENT_OF(atom)};
    return role;
}

// Adds the sum over each `numLanes` adjacent lanes. Every lane of the warp must call this.
FUNCTION void addJointForce(GLOBAL mm_ulong* forceSums, int atom, Vector force, int numLanes) {
    REDUCE_OVER_LANES(force.x, ADD, numLanes);
    REDUCE_OVER_LANES(force.y, ADD, numLanes);
    REDUCE_OVER_LANES(force.z, ADD, numLanes);
    if ((LANE & (numLanes - 1)) == 0)
        addForce(forceSums, atom, force.x, force.y, force.z);
}
