#include "FormulaLoops.h"
#include "simd/DistanceLoops.h"
#include <xsimd/xsimd.hpp>

namespace DensityPlugin {
namespace {

constexpr int WIDTH = LANES / 2;
using Longs = decltype(Doubles{} < Doubles{});

inline Doubles fill(double number) {
    return number - Doubles{};
}

inline Doubles magnitude(Doubles x) {
    return reinterpret_cast<Doubles>(reinterpret_cast<Longs>(x) & INT64_MAX);
}

inline Longs countLongsFrom(int64_t first) {
    Longs numbers{};
    for (int lane = 0; lane < WIDTH; lane++)
        numbers[lane] = lane;
    return numbers + first;
}

/** A Packer takes each double for two lanes. */
template <bool FINDS_IMAGES, bool KEEPS_MORE>
DENSITY_FLATTEN bool packPairs(const DoubleColumns columns, const double* row, int key, const PairFilter filter,
                               Entries& result) {
    const Entries entries = result;
    const Doubles origin[3] = {fill(row[0]), fill(row[1]), fill(row[2])};
    int64_t count = entries.count;
    for (int first = 0; first < columns.count; first += WIDTH) {
        DoubleVectors d;
        for (int k = 0; k < 3; k++)
            d.x[k] = load<Doubles>(columns.x[k] + first) - origin[k];
        if constexpr (FINDS_IMAGES)
            d = findNearestImage(*filter.lattice, d);
        const Doubles square = d.dot(d);
        // Padding has a negative key.
        const Longs isKept =
            (square <= filter.threshold + filter.doubt) & ((load<Longs>(columns.keys + first) ^ key) > 0);
        const Packer packer(toLaneSet(reinterpret_cast<Ints>(isKept)));
        const auto write = [&](auto* array, auto values) {
            packer.write(reinterpret_cast<int32_t*>(array + count), reinterpret_cast<Ints>(values));
        };
        write(entries.squares, square);
        for (int k = 0; KEEPS_MORE && filter.keepsVectors && k < 3; k++)
            write(entries.vectors[k], d.x[k]);
        if (KEEPS_MORE && filter.keepsAtoms)
            write(entries.atoms, load<Longs>(columns.atoms + first));
        count += packer.size() / 2;
    }

    Longs isDoubtful{};
    for (int64_t first = entries.count; first < count; first += WIDTH) {
        const auto square = load<Doubles>(entries.squares + first);
        isDoubtful |=
            ((square < filter.closest) | (square >= filter.threshold - filter.doubt)) & (countLongsFrom(first) < count);
    }
    result.count = static_cast<int>(count);
    return toLaneSet(reinterpret_cast<Ints>(isDoubtful)) == 0;
}

inline bool addPairs(const DoubleColumns& columns, const double* row, int key, const PairFilter& filter,
                     Entries& entries) {
    const auto pack = filter.lattice != nullptr                  ? packPairs<true, true>
                      : filter.keepsVectors || filter.keepsAtoms ? packPairs<false, true>
                                                                 : packPairs<false, false>;
    return pack(columns, row, key, filter, entries);
}

using DoubleBatch = xsimd::make_sized_batch_t<double, WIDTH>;

inline DoubleBatch toBatch(Doubles x) {
    return DoubleBatch::load_unaligned(reinterpret_cast<const double*>(&x));
}

inline Doubles fromBatch(const DoubleBatch& batch) {
    Doubles x;
    batch.store_unaligned(reinterpret_cast<double*>(&x));
    return x;
}

/** The operations on one block of the entries. */
class Block {
public:
    /** The segments are those from the first that reaches into the block. */
    Block(const VectorStep& step, const Entries& entries, const Segment* segments, double* workspace, int first)
        : step(step), atoms(entries.atoms + first), segments(segments), workspace(workspace), first(first),
          size(entries.count - first < step.blockSize ? entries.count - first : step.blockSize) {}

    void run(const VectorLine& line) const {
        const int64_t index = line.index;
        if (line.output >= 0)
            return segments != nullptr ? addUp(line) : writeRecords(line);
        switch (line.op) {
        case Op::Own:
            return segments != nullptr ? spreadRows(line) : gather(line, step.records + index, step.numSlots);
        case Op::Other:
            return gather(line, step.records + index, step.numSlots);
        case Op::Parameter:
            return gather(line, step.perAtom + index * step.numAtoms, 1);
        case Op::Coordinate:
            return gather(line, step.positions + index, 3);
        case Op::Input:
            return gather(line, step.inputs, 1);
        default:
            return calculate(line);
        }
    }

private:
    double* locate(const Operand& operand) const {
        return workspace + operand.offset + (operand.isWhole != 0 ? first : 0);
    }

    /** Calls visit(segment, begin, end) with each row's part of the block, counted from the block's start. */
    template <class Visit>
    DENSITY_INLINE void forEachSegment(Visit visit) const {
        for (const Segment* segment = segments; segment->begin < first + size; segment++)
            visit(*segment, segment->begin > first ? segment->begin - first : 0,
                  segment->end < first + size ? segment->end - first : size);
    }

    void gather(const VectorLine& line, const double* array, int64_t stride) const {
        double* result = locate(line.result);
        for (int start = 0, end = size; start < end; start += WIDTH) {
            Doubles values;
            for (int lane = 0; lane < WIDTH; lane++)
                values[lane] = array[atoms[start + lane] * stride];
            store(result + start, values);
        }
    }

    void spreadRows(const VectorLine& line) const {
        double* result = locate(line.result);
        forEachSegment([&](const Segment& segment, int begin, int end) {
            const Doubles value = fill(step.records[int64_t{segment.atom} * step.numSlots + line.index]);
            for (; begin < end; begin += WIDTH)
                store(result + begin, value);
        });
    }

    void addUp(const VectorLine& line) const {
        const double* terms = locate(line.arguments[0]);
        const int64_t stride = line.arguments[0].step;
        forEachSegment([&](const Segment& segment, int begin, int end) {
            Doubles sum{};
            for (; begin + WIDTH < end; begin += WIDTH)
                sum += load<Doubles>(terms + begin * stride);
            sum += countLongsFrom(begin) < end ? load<Doubles>(terms + begin * stride) : Doubles{};
            segment.sums[line.output] += xsimd::reduce_add(toBatch(sum));
        });
    }

    void writeRecords(const VectorLine& line) const {
        const double* values = locate(line.arguments[0]);
        for (int64_t k = 0; k < size; k++)
            step.records[atoms[k] * step.numSlots + step.firstSlot + line.output] = values[k * line.arguments[0].step];
    }

    template <class Function>
    DENSITY_INLINE void transform(const VectorLine& line, Function function) const {
        const Operand* in = line.arguments;
        const double *a = locate(in[0]), *b = locate(in[1]), *c = locate(in[2]);
        const int steps[3] = {in[0].step * WIDTH, in[1].step * WIDTH, in[2].step * WIDTH};
        for (double *result = locate(line.result), *end = result + size; result < end;
             result += WIDTH, a += steps[0], b += steps[1], c += steps[2])
            store(result, function(load<Doubles>(a), load<Doubles>(b), load<Doubles>(c)));
    }

    template <class Function>
    DENSITY_INLINE void transformLanes(const VectorLine& line, Function function) const {
        transform(line, [&](Doubles a, Doubles b, Doubles c) {
            for (int lane = 0; lane < WIDTH; lane++)
                a[lane] = function(a[lane], b[lane], c[lane]);
            return a;
        });
    }

#define DENSITY_CASE(op, expression)                                                                                   \
    case Op::op:                                                                                                       \
        return transform(line, [&](Doubles a, [[maybe_unused]] Doubles b, [[maybe_unused]] Doubles c) {                \
            return expression; /* NOLINT(bugprone-macro-parentheses) */                                                \
        });
#define DENSITY_XSIMD_CASE(op, function) DENSITY_CASE(op, fromBatch(xsimd::function(toBatch(a))))

    void calculate(const VectorLine& line) const {
        const Doubles zero{}, number = fill(line.number);
        // clang-format off
        switch (line.op) {
        DENSITY_CASE(Add, a + b)
        DENSITY_CASE(Subtract, a - b)
        DENSITY_CASE(Multiply, a * b)
        DENSITY_CASE(Divide, a / b)
        DENSITY_CASE(Negate, -a)
        DENSITY_CASE(Chain, (a == 0) | (b == 0) ? zero : a * b)
        DENSITY_CASE(Finite, magnitude(a) < __builtin_inf() ? a : zero)
        DENSITY_CASE(Select, a != 0 ? b : c)
        DENSITY_CASE(Step, a >= 0 ? fill(1) : zero)
        DENSITY_CASE(Min, b < a ? b : a)
        DENSITY_CASE(Max, a < b ? b : a)
        DENSITY_CASE(Abs, magnitude(a))
        DENSITY_CASE(Cell, a > 0 ? fromBatch(xsimd::floor(toBatch(a < number ? a : number))) : zero)
        DENSITY_CASE(NearestImage, findNearestImage(*step.lattice, {a, b, c}).x[line.index])
        DENSITY_XSIMD_CASE(Floor, floor)
        DENSITY_XSIMD_CASE(Sqrt, sqrt)
        DENSITY_XSIMD_CASE(Exp, exp)
        DENSITY_XSIMD_CASE(Log, log)
        DENSITY_XSIMD_CASE(Sin, sin)
        DENSITY_XSIMD_CASE(Cos, cos)
        DENSITY_XSIMD_CASE(Tanh, tanh)
        // clang-format on
        case Op::Lookup:
            return transformLanes(line, [table = step.tables + line.index,
                                         stride = static_cast<int64_t>(line.number)](double cell, double, double) {
                return table[stride * static_cast<int64_t>(cell)];
            });
        default:
            return transformLanes(line, [&](double a, double b, double c) { return compute(line.op, a, b, c); });
        }
    }

    const VectorStep& step;
    const int64_t* atoms;
    const Segment* segments;
    double* workspace;
    int first, size;
};

inline void run(const VectorStep& step, const Entries& entries, const Segment* segments, double* workspace) {
    for (int first = 0; first < entries.count; first += step.blockSize) {
        while (segments != nullptr && segments->end <= first)
            segments++;
        const Block block(step, entries, segments, workspace, first);
        for (int k = 0; k < step.numLines; k++)
            block.run(step.lines[k]);
    }
}

} // namespace

DENSITY_DEFINE_LOOPS(FormulaLoops, getLoops<Loops, InstructionSet::DENSITY_INSTRUCTION_SET>(), addPairs, run, WIDTH)

} // namespace DensityPlugin
