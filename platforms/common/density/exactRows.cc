// Computes rows again from the exact positions, by a whole warp. rowValue.cc includes this.
//
// redoRows() takes a bit for each lane whose row is in doubt. It sets the value of at least one, and returns the rest.

#ifdef IS_PRODUCT
// A warp takes this many rows together, which share the reading of the sources.
#define JOINT_ROWS (LANES > 1 ? 4 : 1)

// Each lane keeps a product of squares as a mantissa and an exponent, and takes one logarithm at the end.
FUNCTION unsigned int redoRows(ROW_PARAMETERS, unsigned int pending, int ownSystem, int ownParticle, double* value) {
    const int system = warpShuffle(ownSystem, lowestBit(pending));
    const SystemSpan span = spans[system];
    GLOBAL const Position* x = positions + span.firstPosition;
    GLOBAL const Geometry* geometry = geometries + system * geometryStride;
    const bool isPeriodic = geometry->numPeriodic > 0;
    unsigned int waiting = pending & warpBallot(ownSystem == system);
    int lanes[JOINT_ROWS], keys[JOINT_ROWS];
    Position centres[JOINT_ROWS];
    double mantissas[JOINT_ROWS];
    mm_long exponents[JOINT_ROWS];
    UNROLL
    for (int r = 0; r < JOINT_ROWS; r++) {
        lanes[r] = r == 0 || waiting != 0 ? lowestBit(waiting) : lanes[0];
        waiting &= waiting - 1;
        const int atom = atoms[warpShuffle(ownParticle, lanes[r])];
        keys[r] = getKey(atom, groups);
        centres[r] = x[atom];
        mantissas[r] = 1;
        exponents[r] = 0;
    }

    // The next source is on its way while one is multiplied in.
    GLOBAL const int* sources = atoms + span.firstSourceAtom;
    int next = LANE < span.numSources ? sources[LANE] : 0;
    Position nextPosition = LANE < span.numSources ? x[next] : centres[0];
    int afterNext = LANE + LANES < span.numSources ? sources[LANE + LANES] : next;
    for (int source = LANE; source < span.numSources; source += LANES) {
        const int key = getKey(next, groups);
        Position v[JOINT_ROWS];
        UNROLL
        for (int r = 0; r < JOINT_ROWS; r++)
            v[r] = minus(nextPosition, centres[r]);
        next = afterNext;
        nextPosition = x[next];
        afterNext = sources[min(source + 2 * LANES, span.numSources - 1)];
        if (isPeriodic) {
            UNROLL
            for (int r = 0; r < JOINT_ROWS; r++)
                v[r] = nearestImage(v[r], geometry);
        }
        UNROLL
        for (int r = 0; r < JOINT_ROWS; r++) {
            int exponent;
            mantissas[r] = frexp(mantissas[r] * (key != keys[r] ? inner(v[r], v[r]) : 1), &exponent);
            exponents[r] += exponent;
        }
    }

    UNROLL
    for (int r = 0; r < JOINT_ROWS; r++) {
        double sum = log2(mantissas[r]) + exponents[r];
        REDUCE_OVER_WARP(sum, ADD);
        sum = warpShuffle(sum, 0);
        if (LANE == lanes[r])
            *value = sum * HALF_LN_2 - numPartners[ownParticle] * logLengthUnit;
        pending &= ~(1u << lanes[r]);
    }
    return pending;
}
#else
// The terms of source j for atom i: those of all its images within a cutoff, or that of the nearest.
FUNCTION double sumSource(ROW_PARAMETERS, GLOBAL const Position* x, int system, int i, int j) {
    GLOBAL const Geometry* geometry = geometries + system * geometryStride;
#ifdef HAS_CUTOFF
#ifdef HAS_GROUPS
    if (groups[i] == groups[j])
        return 0;
#endif
    return sumImages(x, i, j, geometry, prepareImages(geometry, layouts[system].cutoff), constants.threshold,
                     COEFFICIENT_OF(j), constants);
#else
    const Position v = nearestImage(minus(x[j], x[i]), geometry);
    return getKey(i, groups) != getKey(j, groups) ? measureTerm(inner(v, v), COEFFICIENT_OF(j), constants) : 0;
#endif
}

FUNCTION unsigned int redoRows(ROW_PARAMETERS, unsigned int pending, int ownSystem, int ownParticle, double* value) {
    const int system = warpShuffle(ownSystem, lowestBit(pending));
    const int i = atoms[warpShuffle(ownParticle, lowestBit(pending))];
    const SystemSpan span = spans[system];
    GLOBAL const Position* x = positions + span.firstPosition;
    double sum = 0;
#ifdef HAS_CUTOFF
    // The host refuses more, unless the box is on the device.
    if (countImagesInReach(geometries + system * geometryStride, layouts[system].cutoff) > 2 * MOST_IMAGES)
        sum = NOT_A_NUMBER;
    else
#endif
        for (int source = LANE; source < span.numSources; source += LANES)
            sum = COMBINE_TERMS(sum, sumSource(ROW_ARGUMENTS, x, system, i, atoms[span.firstSourceAtom + source]));
    REDUCE_OVER_WARP(sum, COMBINE_TERMS);
    sum = warpShuffle(sum, 0);
    if (LANE == lowestBit(pending))
        *value = sum;
    return pending & (pending - 1);
}
#endif
