// The minimum image in double precision. Every platform compiles this text, so all of them get the same bits.
//
// Its includer defines a Displacement, which may be several at once, and a Periodicity with some of the members of a
// Geometry. It also defines the functions used here, NO_DISPLACEMENT, and ROLLED, which precedes a loop.

// The shift that brings delta's fractional coordinates within [-1/2, 1/2].
FUNCTION Displacement roundingShift(Displacement delta, GLOBAL const Periodicity* lattice) {
    Displacement shift = NO_DISPLACEMENT;
    ROLLED
    for (int k = 0; k < lattice->numPeriodic; k++)
        shift = minus(shift, times(lattice->basisShifts[k], rint(inner(delta, lattice->reciprocal[k]))));
    return shift;
}

// delta + shift * box.
FUNCTION Displacement applyShift(Displacement delta, Displacement shift, GLOBAL const Periodicity* lattice) {
    const Displacement two = plus(times(lattice->box[0], getPart(shift, 0)), times(lattice->box[1], getPart(shift, 1)));
    return plus(delta, plus(two, times(lattice->box[2], getPart(shift, 2))));
}

// The shortest of delta plus any lattice vector.
FUNCTION Displacement nearestImage(Displacement delta, GLOBAL const Periodicity* lattice) {
    if (lattice->numPeriodic == 0)
        return delta;
    const Displacement rounded = applyShift(delta, roundingShift(delta, lattice), lattice);
    Displacement nearest = rounded;
    ROLLED
    for (int k = 0; k < lattice->numCloserImages; k++) {
        const Displacement v = lattice->closerImages[k];
        const Displacement candidate = chooseIf(inner(rounded, v) > 0, minus(rounded, v), plus(rounded, v));
        nearest = chooseIf(inner(candidate, candidate) < inner(nearest, nearest), candidate, nearest);
    }
    return nearest;
}
