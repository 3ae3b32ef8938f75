// Closed-form packed indices, compiled as C++ and in GPU kernels. The includer defines FORMULA, and Count as an
// unsigned 64-bit integer. Each root is guessed in floating point and then corrected in integers, so it is exact.

// k (k + 1) / 2. Dividing first keeps every product within the result.
FORMULA Count triangular(Count k) {
    return k % 2 == 0 ? k / 2 * (k + 1) : (k + 1) / 2 * k;
}

// k (k + 1) (k + 2) / 6
FORMULA Count tetrahedral(Count k) {
    return (k + 2) % 3 == 0 ? (k + 2) / 3 * triangular(k) : triangular(k) / 3 * (k + 2);
}

// The largest k with triangular(k) <= value.
FORMULA Count triangularRoot(Count value) {
    Count k = (Count)sqrt(2 * (double)value);
    while (triangular(k) > value)
        k--;
    while (triangular(k + 1) <= value)
        k++;
    return k;
}

// The largest k with tetrahedral(k) <= value.
FORMULA Count tetrahedralRoot(Count value) {
    Count k = (Count)cbrt(6 * (double)value);
    while (tetrahedral(k) > value)
        k--;
    while (tetrahedral(k + 1) <= value)
        k++;
    return k;
}

// The index of the pair (i, i + 1) among n points.
FORMULA Count firstPairOfRow(Count i, Count n) {
    return triangular(n - 1) - triangular(n - 1 - i);
}

// Counted from the end, rows grow by one, whatever n is.
FORMULA void decodePair(Count index, Count n, Count* i, Count* j) {
    const Count fromEnd = triangular(n - 1) - 1 - index;
    const Count row = triangularRoot(fromEnd);
    *i = n - 2 - row;
    *j = n - 1 - (fromEnd - triangular(row));
}

FORMULA void decodeTriplet(Count index, Count n, Count* z, Count* y, Count* x) {
    const Count fromEnd = tetrahedral(n) - 1 - index;
    const Count layer = tetrahedralRoot(fromEnd);
    const Count inLayer = fromEnd - tetrahedral(layer);
    const Count row = triangularRoot(inLayer);
    *z = n - 1 - layer;
    *y = n - 1 - row;
    *x = n - 1 - (inLayer - triangular(row));
}
