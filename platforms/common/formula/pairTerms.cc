// The terms of one pair in a step of a formula.
//
// They are computed in Scalar, and again in double from the exact positions if that is in doubt: where the pair is too
// close or at the cutoff, where it has several images, and where the formula divides by a difference that has lost its
// digits, or decides something by one.

#include "points.cc"

#include "images.cc"
#include "steps.cc"

// `roughUniforms` and `roughTables` are those of the Operands as Scalars. `threshold` is the squared range in nm^2.
#define TERM_PARAMETERS                                                                                                \
    OPERAND_PARAMETERS, GLOBAL const Scalar *RESTRICT roughUniforms, GLOBAL const Scalar *RESTRICT roughTables,        \
        double cutoff, double threshold

#define TERM_ARGUMENTS uniforms, tables, perAtom, numAtoms, roughUniforms, roughTables, cutoff, threshold

typedef struct {
    Scalar outputs[NUM_OUTPUTS];
} Terms;

FUNCTION Terms makeTerms(Scalar value) {
    Terms terms;
    FOR_EACH_OUTPUT (k)
        terms.outputs[k] = value;
    return terms;
}

FUNCTION Terms addTerms(Terms a, Terms b) {
    FOR_EACH_OUTPUT (k)
        a.outputs[k] += b.outputs[k];
    return a;
}

FUNCTION bool areFinite(Terms terms) {
    Scalar size = 0;
    FOR_EACH_OUTPUT (k)
        size += fabs(terms.outputs[k]);
    return size < INFINITE;
}

// Turns a vector along Geometry.axes, in the Metric's unit, into nm along x, y and z.
typedef struct {
    Vector axes[3];
    Scalar unitSquare;
} Frame;

FUNCTION Frame loadFrame(GLOBAL const Geometry* geometry, Scalar unit) {
    Frame frame;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const Position axis = geometry->axes[k];
        frame.axes[k] = makeVector((Scalar)axis.x * unit, (Scalar)axis.y * unit, (Scalar)axis.z * unit);
    }
    frame.unitSquare = unit * unit;
    return frame;
}

// Returns whether the terms can be trusted.
FUNCTION bool findTerms(Terms* terms, Vector along, Scalar square, Frame frame, GLOBAL const Quad* own,
                        GLOBAL const Quad* other, GLOBAL const Scalar* uniforms, GLOBAL const Scalar* tables) {
    typedef Scalar Real;
    const Vector first = makeVector(frame.axes[0].x * along.x, frame.axes[0].y * along.x, frame.axes[0].z * along.x);
    const Vector d = addScaled(addScaled(first, frame.axes[1], along.y), frame.axes[2], along.z);
    const Real r2 = square * frame.unitSquare;
    Real* outputs = terms->outputs;
    bool isDoubtful = false;
    COMPUTE_OUTPUTS
#ifdef WIDE
    isDoubtful = false;
#endif
    return !isDoubtful;
}

// The sum over the images that count. `areMany` tells whether there may be others than the nearest.
OUT_OF_LINE Terms findTermsExactly(GLOBAL const Position* from, GLOBAL const Position* to,
                                   GLOBAL const Geometry* geometry, bool areMany, double cutoff, double threshold,
                                   GLOBAL const Quad* own, GLOBAL const Quad* other, GLOBAL const double* uniforms,
                                   GLOBAL const double* tables) {
    typedef double Real;
    const Position delta = minus(*to, *from);
    ImageCells cells = {delta, {1, 1, 1}};
    if (areMany) {
        // The host refuses more, unless the box is on the device.
        if (countImagesInReach(geometry, cutoff) > 2 * MOST_IMAGES)
            return makeTerms(NOT_A_NUMBER);
        cells = findImageCells(delta, geometry, prepareImages(geometry, cutoff));
    }
    double sums[NUM_OUTPUTS] = {0};
    FOR_EACH_IMAGE_NUMBER (number, cells) {
        const Position d = areMany ? findImageOf(cells, geometry, number) : nearestImage(delta, geometry);
        const Real r2 = inner(d, d);
        if (!(r2 < threshold) || (from == to && r2 == 0))
            continue;
        Real outputs[NUM_OUTPUTS];
        bool isDoubtful = false;
        COMPUTE_OUTPUTS
        FOR_EACH_OUTPUT (k)
            sums[k] += outputs[k];
    }
    Terms terms;
    FOR_EACH_OUTPUT (k)
        terms.outputs[k] = (Scalar)sums[k];
    return terms;
}

// Those two for the atoms i and j, of a system whose first record is at `first`, and whose first position is at `x`.
#define FIND_TERMS(terms, d, square, first, i, j)                                                                      \
    findTerms(terms, d, square, frame, RECORD_AT((first) + (i)), RECORD_AT((first) + (j)), roughUniforms, roughTables)
#define FIND_TERMS_EXACTLY(x, first, i, j, areMany)                                                                    \
    findTermsExactly((x) + (i), (x) + (j), geometry, areMany, cutoff, threshold, RECORD_AT((first) + (i)),             \
                     RECORD_AT((first) + (j)), uniforms, tables)
