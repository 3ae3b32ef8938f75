// The arrays of a list's entries.

#include "doubleGeometry.cc"

#include "lists.inc"

#define ENTRY_PARAMETERS                                                                                               \
    GLOBAL int *indices, GLOBAL char *distances, GLOBAL char *vectors, GLOBAL int *shifts, EntryFormat format,         \
        GLOBAL ListReport *RESTRICT report
#define ENTRY_ARGUMENTS indices, distances, vectors, shifts, format, report

FUNCTION void storeLength(GLOBAL char* array, mm_long index, double value, int isSingle) {
    if (isSingle)
        ((GLOBAL float*)array)[index] = (float)value;
    else
        ((GLOBAL double*)array)[index] = value;
}

FUNCTION void checkShift(Position shift, int j, GLOBAL ListReport* report) {
    if (fmax(fabs(shift.x), fmax(fabs(shift.y), fabs(shift.z))) > LARGEST_INT)
        report->overflowedAtom = j + 1;
}

// Writes one entry: the image of source j that `shift` makes of the separation `delta`.
FUNCTION void storeEntry(ENTRY_PARAMETERS, mm_long entry, int j, Position delta, Position shift,
                         GLOBAL const Geometry* geometry) {
    const Position v = applyShift(delta, shift, geometry);
    const double vectorParts[3] = {v.x, v.y, v.z};
    const double shiftParts[3] = {shift.x, shift.y, shift.z};
    indices[entry] = j;
    if (format.hasDistances)
        storeLength(distances, entry, norm(v), format.isSingle);
    if (format.hasShifts)
        checkShift(shift, j, report);
    UNROLL
    for (int k = 0; k < 3; k++) {
        if (k < format.dimensions && format.hasVectors)
            storeLength(vectors, entry * format.dimensions + k, vectorParts[k], format.isSingle);
        if (k < format.dimensions && format.hasShifts)
            shifts[entry * format.dimensions + k] = (int)shiftParts[k];
    }
}
