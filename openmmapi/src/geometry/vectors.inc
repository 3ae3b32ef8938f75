// Arithmetic on Positions that rounds alike on every platform, and as OpenMM's Vec3 does.

FUNCTION Position makePosition(double x, double y, double z) {
    const Position p = {x, y, z};
    return p;
}

FUNCTION Position plus(Position a, Position b) {
    return makePosition(a.x + b.x, a.y + b.y, a.z + b.z);
}

FUNCTION Position minus(Position a, Position b) {
    return makePosition(a.x - b.x, a.y - b.y, a.z - b.z);
}

FUNCTION Position times(Position a, double factor) {
    return makePosition(roundedProduct(a.x, factor), roundedProduct(a.y, factor), roundedProduct(a.z, factor));
}

FUNCTION double inner(Position a, Position b) {
    return (roundedProduct(a.x, b.x) + roundedProduct(a.y, b.y)) + roundedProduct(a.z, b.z);
}

FUNCTION Position crossProduct(Position a, Position b) {
    return minus(makePosition(roundedProduct(a.y, b.z), roundedProduct(a.z, b.x), roundedProduct(a.x, b.y)),
                 makePosition(roundedProduct(a.z, b.y), roundedProduct(a.x, b.z), roundedProduct(a.y, b.x)));
}

FUNCTION double norm(Position v) {
    return sqrt(inner(v, v));
}
