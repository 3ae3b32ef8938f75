// The terms of all images of one source, separated in double.

#include "images.cc"
#include "measure.cc"

// `threshold` is the squared cutoff. An atom is not its own source, but its images are.
FUNCTION Scalar sumImages(GLOBAL const Position* x, int i, int j, GLOBAL const Geometry* geometry, ImageReach reach,
                          double threshold, Scalar coefficient, MeasureConstants constants) {
    const ImageCells cells = findImageCells(minus(x[j], x[i]), geometry, reach);
    Scalar sum = 0;
    FOR_EACH_IMAGE_NUMBER (number, cells) {
        const Position v = findImageOf(cells, geometry, number);
        if (inner(v, v) < threshold && (i != j || inner(v, v) > 0))
            sum = COMBINE_TERMS(sum, measureTerm((Scalar)inner(v, v), coefficient, constants));
    }
    return sum;
}
