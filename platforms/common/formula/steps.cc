// What the steps of a formula share. Each position of a batch has a record of numQuads Quads. A step reads the slots
// that earlier ones have filled, and fills NUM_OUTPUTS more from firstQuad on.

#include "routine.cc"

// `records` and `newRecords` are one array. `values` has a number for each row of the batch.
#define RECORD_PARAMETERS                                                                                              \
    GLOBAL const Quad *RESTRICT records, GLOBAL Quad *RESTRICT newRecords, int numQuads, int firstQuad,                \
        GLOBAL double *RESTRICT values

#define RECORD_AT(place) (records + (mm_long)(place)*numQuads)

#ifdef YIELDS_VALUES
#define STORE_VALUE(row, value) values[row] = value
#else
#define STORE_VALUE(row, value)
#endif

FUNCTION void storeQuads(GLOBAL Quad* quads, const Scalar* outputs) {
    UNROLL
    for (int first = 0; first < NUM_OUTPUTS; first += 4) {
        Quad quad;
        UNROLL
        for (int k = 0; k < 4; k++)
            quad.slots[k] = outputs[first + k < NUM_OUTPUTS ? first + k : first];
        quads[first / 4] = quad;
    }
}

#define FOR_EACH_OUTPUT(k)                                                                                             \
    UNROLL                                                                                                             \
    for (int k = 0; k < NUM_OUTPUTS; k++)

// `outputs` is an array of Scalars or of doubles.
#define STORE_OUTPUTS(place, row, outputs)                                                                             \
    {                                                                                                                  \
        Scalar rounded[NUM_OUTPUTS];                                                                                   \
        FOR_EACH_OUTPUT (output)                                                                                       \
            rounded[output] = (Scalar)(outputs)[output];                                                               \
        storeQuads(newRecords + (mm_long)(place)*numQuads + firstQuad, rounded);                                       \
        STORE_VALUE(row, (outputs)[0]);                                                                                \
    }
