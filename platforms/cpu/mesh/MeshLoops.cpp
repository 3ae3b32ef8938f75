#include "MeshLoops.h"
#include "mesh/FarPart.h"
#include "simd/ColumnLoops.h"
#include "simd/VectorMath.h"

namespace DensityPlugin {
namespace {

/** The nodes of a line that one point touches, and a few more that it gives no weight. */
using Line = double __attribute__((vector_size(8 * LINE_WIDTH)));
using FloatLine = float __attribute__((vector_size(4 * LINE_WIDTH)));

constexpr double CUBED_DIVISOR = 1.0 * SPLINE_DIVISOR * SPLINE_DIVISOR * SPLINE_DIVISOR;

/** A point's nodes along one axis, and its weights at them times SPLINE_DIVISOR. */
struct Spline {
    explicit Spline(double x) : first(static_cast<int64_t>(x)) {
        static constexpr double COEFFICIENTS[SPLINE_ORDER][LINE_WIDTH] = SPLINE_COEFFICIENTS;
        const double u = x - static_cast<double>(first);
        weights = load<Line>(COEFFICIENTS[0]);
        for (int k = 1; k < SPLINE_ORDER; k++)
            weights = weights * u + load<Line>(COEFFICIENTS[k]);
    }

    int64_t first;
    Line weights;
};

DENSITY_FLATTEN void spreadOnPlane(const MeshSource* sources, int64_t count, int z, double* plane, int64_t lineLength) {
    for (const MeshSource* source = sources; source < sources + count; source++) {
        const Spline alongX(source->x[0]), alongY(source->x[1]), alongZ(source->x[2]);
        const Line line = alongX.weights * (alongZ.weights[z - alongZ.first] * source->weight * (1 / CUBED_DIVISOR));
        double* nodes = plane + alongY.first * lineLength + alongX.first;
        for (int y = 0; y < SPLINE_ORDER; y++, nodes += lineLength)
            store(nodes, load<Line>(nodes) + line * alongY.weights[y]);
    }
}

// Nodes are taken relative to one among them, which keeps the rounding in proportion to their differences.
DENSITY_FLATTEN double interpolate(const float* nodes, int64_t lineLength, int64_t planeSize, const double* x) {
    const Spline alongX(x[0]), alongY(x[1]), alongZ(x[2]);
    const auto yWeights = __builtin_convertvector(alongY.weights, FloatLine);
    const auto zWeights = __builtin_convertvector(alongZ.weights, FloatLine);
    nodes += alongZ.first * planeSize + alongY.first * lineLength + alongX.first;
    const float middle = nodes[SPLINE_ORDER / 2 * (planeSize + lineLength + 1)];
    FloatLine total{};
    for (int z = 0; z < SPLINE_ORDER; z++, nodes += planeSize) {
        FloatLine inPlane{};
        for (int y = 0; y < SPLINE_ORDER; y++)
            inPlane += (load<FloatLine>(nodes + y * lineLength) - middle) * yWeights[y];
        total += inPlane * zWeights[z];
    }
    total *= __builtin_convertvector(alongX.weights, FloatLine);
    float sum = 0;
    for (int k = 0; k < SPLINE_ORDER; k++)
        sum += total[k];
    return middle + sum * (1 / CUBED_DIVISOR);
}

/** A plain product takes one logarithm for this many vectors of columns. */
constexpr int VECTORS_PER_LOG = 4;

// A pair that is beyond the cutoff or left out is put at the cutoff, where its near part is exactly 0.
template <bool IS_PRODUCT>
DENSITY_FLATTEN void addNearRows(const PlainFarPart far, bool isWeighted, const Columns columns, NearRow* rows,
                                 int numRows) {
    constexpr int NUM_VECTORS = IS_PRODUCT ? VECTORS_PER_LOG : 1;
    Floats coefficients[FAR_DEGREE + 1];
    for (int k = 0; k <= FAR_DEGREE; k++)
        coefficients[k] = far.coefficients[k];
    for (NearRow* row = rows; row < rows + numRows; row++) {
        const Vectors position = broadcast(row->x);
        Floats sum = 0;
        Floats nearest = row->nearest;
        for (int first = 0; first < columns.count;) {
            Floats product = 1;
            for (int vector = 0; vector < NUM_VECTORS; vector++, first += LANES) {
                const Vectors delta = position - loadColumns(columns, first);
                const Ints paired = isPaired(columns, first, row->key);
                const Floats s = choose(paired, min(delta.dot(delta), 1), 1);
                nearest = min(nearest, s);
                Floats polynomial = coefficients[FAR_DEGREE];
                for (int k = FAR_DEGREE - 1; k >= 0; k--)
                    polynomial = multiplyAdd(polynomial, s - 1, coefficients[k]);
                if constexpr (IS_PRODUCT) {
                    product = product * s;
                    sum = sum - polynomial;
                } else {
                    const Floats weight = isWeighted ? choose(paired, load<Floats>(columns.weights + first), 0) : 1;
                    sum = multiplyAdd(raiseSquare(s, far.power) - polynomial, weight, sum);
                }
            }
            if constexpr (IS_PRODUCT)
                sum = multiplyAdd(log(product), 0.5, sum);
        }
        row->nearest = leastLane(nearest);
        row->sum += sumLanes(sum);
    }
}

void addNearParts(const PlainFarPart& far, bool isWeighted, const Columns& columns, NearRow* rows, int numRows) {
    (far.power == 0 && !isWeighted ? addNearRows<true> : addNearRows<false>)(far, isWeighted, columns, rows, numRows);
}

} // namespace

DENSITY_DEFINE_LOOPS(MeshLoops, getLoops<Loops, InstructionSet::DENSITY_INSTRUCTION_SET>(), spreadOnPlane, interpolate,
                     addNearParts)

} // namespace DensityPlugin
