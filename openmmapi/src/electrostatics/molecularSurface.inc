// The molecular (solvent-excluded) surface, found without sampling it. Every platform compiles this one text.
//
// The probe's centre can be anywhere outside the atoms' spheres once each has grown by the probe's radius. A point's
// *depth* is its distance from that region less the probe's radius, and is positive inside the molecular surface. The
// nearest place for the centre is either straight out from the point on one grown sphere, if no other covers that
// place, or on an uncovered arc of a circle where two spheres meet.
// NOLINTBEGIN(modernize-use-using)

// A cap hides only what is deeper in it than this, so that rounding does not make two copies of an atom hide each
// other.
#define CAP_SLACK 1e-6f
// Angles around a circle are measured by findTurn, which needs no trigonometry and gives this for a full turn.
#define FULL_TURN 4.0f

// The part of one atom's grown sphere that another's covers: the directions d for which d . axis > cosine.
typedef struct {
    float axis[3], cosine;
    int atom, other;
} Cap;

// The rim of a cap, on the unit sphere. With the cap's axis, u and v are orthonormal.
typedef struct {
    Cap cap;
    float u[3], v[3], sine;
} Rim;

// The turns from `start` to `end`. It passes through 0 if start > end, and is empty if they are equal.
typedef struct {
    float start, end;
} Span;

// Part of a circle on which the probe's centre can roll.
typedef struct {
    Rim rim;
    Span span;
    float centre[3], radius;
    float ends[2][2];           // the directions of its ends, along u and v
    float middle[3], halfWidth; // a ball that holds it
} Arc;

FORMULA float innerProduct(const float* a, const float* b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// Whether the sphere of radius `other`, at (x, y, z) from that of radius `own`, covers any of its surface.
FORMULA bool makesCap(double x, double y, double z, double own, double other) {
    const double r2 = x * x + y * y + z * z;
    return r2 < (own + other) * (own + other) && (other > own || r2 > (own - other) * (own - other));
}

// A sphere that lies wholly within the other gets a cosine below -1.
FORMULA Cap makeCap(double x, double y, double z, double own, double other) {
    const double r = sqrt(x * x + y * y + z * z);
    Cap cap = {{1.0f, 0.0f, 0.0f}, -2.0f, 0, 0};
    if (r > other - own && r > 0) {
        cap.axis[0] = (float)(x / r);
        cap.axis[1] = (float)(y / r);
        cap.axis[2] = (float)(z / r);
        cap.cosine = (float)((own * own + r * r - other * other) / (2 * own * r));
    }
    return cap;
}

// Whether a cap covers the place that is straight out from an offset, of length r, from the atom's centre.
FORMULA bool coversDirection(Cap cap, const float* offset, float r) {
    return innerProduct(cap.axis, offset) >= (cap.cosine + CAP_SLACK) * r;
}

// Each circle belongs to the lower of its two atoms.
FORMULA bool hasOwnRim(Cap cap) {
    return cap.atom < cap.other && fabs(cap.cosine) < 1.0f;
}

FORMULA Rim makeRim(Cap cap) {
    const float x = cap.axis[0], y = cap.axis[1], z = cap.axis[2];
    const float sign = z < 0.0f ? -1.0f : 1.0f;
    const float factor = -1.0f / (sign + z);
    const Rim rim = {cap,
                     {1.0f + sign * x * x * factor, sign * x * y * factor, -sign * x},
                     {x * y * factor, sign + y * y * factor, -y},
                     sqrt((1.0f - cap.cosine) * (1.0f + cap.cosine))};
    return rim;
}

// A number from 0 to FULL_TURN that rises with the angle of (a, b). Opposite directions differ by half of that.
FORMULA float findTurn(float a, float b) {
    const float sum = fabs(a) + fabs(b);
    const float share = sum > 0.0f ? a / sum : 1.0f;
    return b >= 0.0f ? 1.0f - share : 3.0f + share;
}

// The part of a rim that another cap covers.
FORMULA Span findCoveredSpan(const Rim* rim, Cap cap) {
    const Span nothing = {0.0f, 0.0f}, everything = {0.0f, FULL_TURN};
    // The point at angle t is covered if a cos t + b sin t > c.
    const float a = rim->sine * innerProduct(rim->u, cap.axis);
    const float b = rim->sine * innerProduct(rim->v, cap.axis);
    const float c = cap.cosine + CAP_SLACK - rim->cap.cosine * innerProduct(rim->cap.axis, cap.axis);
    const float excess = a * a + b * b - c * c;
    if (cap.other == rim->cap.other)
        return nothing;
    if (excess <= 0.0f)
        return c < 0.0f ? everything : nothing;
    const float s = sqrt(excess);
    const Span span = {findTurn(a * c + b * s, b * c - a * s), findTurn(a * c - b * s, b * c + a * s)};
    // Rounding can swap two ends that nearly meet. The sign of c tells if more than half is covered.
    const float length = span.end - span.start + (span.start > span.end ? FULL_TURN : 0.0f);
    if (c > 0.0f && length > 0.75f * FULL_TURN)
        return nothing;
    return c < 0.0f && length < 0.25f * FULL_TURN ? everything : span;
}

// How far beyond `turn` a span keeps the rim covered. That is `turn` itself if it does not cover it.
FORMULA float findCoverEnd(Span span, float turn) {
    if (span.start > span.end)
        return turn >= span.start ? FULL_TURN : fmax(turn, span.end);
    return turn >= span.start ? fmax(turn, span.end) : turn;
}

// Where a span next begins to cover the rim, after a turn that is uncovered.
FORMULA float findCoverStart(Span span, float turn) {
    return span.start > turn && span.start != span.end ? span.start : FULL_TURN;
}

// An uncovered span of a rim, which does not pass through 0, on the grown sphere of this centre and radius.
FORMULA Arc makeArc(const Rim* rim, Span span, const float* centre, float radius) {
    Arc arc;
    arc.rim = *rim;
    arc.span = span;
    arc.radius = radius * rim->sine;
    for (int end = 0; end < 2; end++) {
        const float turn = end == 0 ? span.start : span.end;
        const float a = turn <= 2.0f ? 1.0f - turn : turn - 3.0f;
        const float b = turn <= 2.0f ? 1.0f - fabs(a) : fabs(a) - 1.0f;
        arc.ends[end][0] = a / sqrt(a * a + b * b);
        arc.ends[end][1] = b / sqrt(a * a + b * b);
    }
    // Less than half a circle lies within the ball on its chord.
    const bool isShort = span.end - span.start < 0.5f * FULL_TURN;
    const float a = isShort ? 0.5f * (arc.ends[0][0] + arc.ends[1][0]) : 0.0f;
    const float b = isShort ? 0.5f * (arc.ends[0][1] + arc.ends[1][1]) : 0.0f;
    const float da = arc.ends[0][0] - a, db = arc.ends[0][1] - b;
    arc.halfWidth = arc.radius * sqrt(da * da + db * db);
    for (int axis = 0; axis < 3; axis++) {
        arc.centre[axis] = centre[axis] + radius * rim->cap.cosine * rim->cap.axis[axis];
        arc.middle[axis] = arc.centre[axis] + arc.radius * (a * rim->u[axis] + b * rim->v[axis]);
    }
    return arc;
}

FORMULA float findDistanceToArc(const Arc* arc, const float* point) {
    const float offset[3] = {point[0] - arc->centre[0], point[1] - arc->centre[1], point[2] - arc->centre[2]};
    const float a = innerProduct(offset, arc->rim.u), b = innerProduct(offset, arc->rim.v);
    const float height = innerProduct(offset, arc->rim.cap.axis);
    const float turn = findTurn(a, b);
    if (turn >= arc->span.start && turn <= arc->span.end) {
        const float gap = sqrt(a * a + b * b) - arc->radius;
        return sqrt(gap * gap + height * height);
    }
    const bool isFirst = a * arc->ends[0][0] + b * arc->ends[0][1] > a * arc->ends[1][0] + b * arc->ends[1][1];
    const float da = a - arc->radius * (isFirst ? arc->ends[0][0] : arc->ends[1][0]);
    const float db = b - arc->radius * (isFirst ? arc->ends[0][1] : arc->ends[1][1]);
    return sqrt(da * da + db * db + height * height);
}

// How far a point of this cover lies within the grown spheres. The probe's centre comes no nearer than that.
FORMULA float findOverlap(float cover, Medium medium, float step) {
    return cover - findMargin(medium, step) + medium.probe;
}

// A point's *nearness* is probe + step less its distance from the nearest place for the probe's centre, or 0. So its
// depth is exact within a step of the surface.
FORMULA float findDepth(float cover, float nearness, Medium medium, float step) {
    const float overlap = findOverlap(cover, medium, step);
    return overlap <= 0.0f ? overlap - medium.probe : step - nearness;
}

// The parts of an edge on either side of the surface act as capacitors in series.
FORMULA float findEdgeConstant(float firstDepth, float secondDepth, Medium medium) {
    if ((firstDepth > 0.0f) == (secondDepth > 0.0f))
        return firstDepth > 0.0f ? medium.inside : medium.outside;
    const float inner = fmax(firstDepth, secondDepth) / fabs(firstDepth - secondDepth);
    return 1.0f / (inner / medium.inside + (1.0f - inner) / medium.outside);
}

// NOLINTEND(modernize-use-using)
