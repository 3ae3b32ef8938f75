// What the statements of a Routine need. RoutineCode.cpp writes them, for the type Real of the place where they stand.
// They read the variables that the leaves are named for there, set `outputs`, and may set `isDoubtful`.

#include "doubleGeometry.cc"

// Operands, as DeviceOperands gives them.
#define OPERAND_PARAMETERS                                                                                             \
    GLOBAL const double *RESTRICT uniforms, GLOBAL const double *RESTRICT tables,                                      \
        GLOBAL const double *RESTRICT perAtom, int numAtoms

// Four slots of an atom's record, which a thread reads with one instruction.
typedef struct __attribute__((aligned(16))) {
    Scalar slots[4];
} Quad;
