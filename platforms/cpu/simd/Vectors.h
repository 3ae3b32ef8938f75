#pragma once

// Vectors of DENSITY_LANES numbers, on the compiler's vector extensions. Intrinsics appear only in this file, each
// beside a portable form. Everything in simd/ has internal linkage, so that instruction sets cannot mix.

#include <cstdint>

#if defined(__AVX512F__) && DENSITY_LANES == 16
#define DENSITY_AVX512
#elif defined(__AVX2__) && DENSITY_LANES == 8
#define DENSITY_AVX2
#elif defined(__SSE2__) && DENSITY_LANES == 4
#define DENSITY_SSE2
#elif defined(__aarch64__) && DENSITY_LANES == 4
#define DENSITY_NEON
#include <arm_neon.h>
#endif
#ifdef __SSE2__
#include <immintrin.h>
#endif

// The loops are only fast as single functions that see their constants. Under a sanitizer those take minutes to
// compile.
#ifdef __SANITIZE_ADDRESS__
#define DENSITY_INLINE inline
#define DENSITY_FLATTEN
#else
#define DENSITY_INLINE __attribute__((always_inline)) inline
#define DENSITY_FLATTEN __attribute__((flatten))
#endif

namespace DensityPlugin {
namespace {

constexpr int LANES = DENSITY_LANES;

using RawFloats = float __attribute__((vector_size(4 * LANES)));
/** Also the result of a comparison: -1 in the lanes where it holds, and otherwise 0. */
using Ints = int32_t __attribute__((vector_size(4 * LANES)));
/** One register of doubles, and as many doubles as there are floats in one. */
using Doubles = double __attribute__((vector_size(4 * LANES)));
using WideDoubles = double __attribute__((vector_size(8 * LANES)));

/** The Scalar of Formulas. A number converts to it by filling every lane. */
struct Floats {
    Floats() = default;
    Floats(RawFloats lanes) : lanes(lanes) {}
    Floats(double number) : lanes(static_cast<float>(number) - RawFloats{}) {}

    RawFloats lanes;
};

#define DENSITY_OPERATOR(Result, symbol)                                                                               \
    inline Result operator symbol(Floats a, Floats b) {                                                                \
        return a.lanes symbol b.lanes;                                                                                 \
    }
DENSITY_OPERATOR(Floats, +)
DENSITY_OPERATOR(Floats, -)
DENSITY_OPERATOR(Floats, *)
DENSITY_OPERATOR(Floats, /)
DENSITY_OPERATOR(Ints, <)
DENSITY_OPERATOR(Ints, >)
#undef DENSITY_OPERATOR

inline Floats operator-(Floats a) {
    return -a.lanes;
}

template <class Vector, class Number>
Vector load(const Number* address) {
    Vector vector;
    __builtin_memcpy(static_cast<void*>(&vector), address, sizeof(vector));
    return vector;
}

template <class Vector, class Number>
void store(Number* address, const Vector& vector) {
    __builtin_memcpy(address, &vector, sizeof(vector));
}

inline Ints toBits(Floats a) {
    return reinterpret_cast<Ints>(a.lanes);
}

inline Floats fromBits(Ints bits) {
    return reinterpret_cast<RawFloats>(bits);
}

inline Ints countFrom(int first) {
    Ints numbers{};
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers + first;
}

inline Floats choose(Ints condition, Floats ifTrue, Floats ifFalse) {
    return condition ? ifTrue.lanes : ifFalse.lanes;
}

inline Floats abs(Floats a) {
    return fromBits(toBits(a) & INT32_MAX);
}

/** The smaller, or b if either is NaN. So for max. */
inline Floats min(Floats a, Floats b) {
#if defined(DENSITY_AVX2)
    return _mm256_min_ps(a.lanes, b.lanes);
#elif defined(DENSITY_SSE2)
    return _mm_min_ps(a.lanes, b.lanes);
#else
    return a.lanes < b.lanes ? a.lanes : b.lanes;
#endif
}

inline Floats max(Floats a, Floats b) {
#if defined(DENSITY_AVX2)
    return _mm256_max_ps(a.lanes, b.lanes);
#elif defined(DENSITY_SSE2)
    return _mm_max_ps(a.lanes, b.lanes);
#else
    return a.lanes > b.lanes ? a.lanes : b.lanes;
#endif
}

inline Floats sqrt(Floats a) {
#if defined(DENSITY_AVX512)
    return _mm512_maskz_sqrt_ps(0xffff, a.lanes);
#elif defined(DENSITY_AVX2)
    return _mm256_sqrt_ps(a.lanes);
#elif defined(DENSITY_SSE2)
    return _mm_sqrt_ps(a.lanes);
#elif defined(DENSITY_NEON)
    return vsqrtq_f32(a.lanes);
#else
    for (int lane = 0; lane < LANES; lane++)
        a.lanes[lane] = __builtin_sqrtf(a.lanes[lane]);
    return a;
#endif
}

/** a * b + c, fused where the processor can. The compiler is not allowed to fuse on its own. */
inline Floats multiplyAdd(Floats a, Floats b, Floats c) {
#if defined(DENSITY_AVX512)
    return _mm512_fmadd_ps(a.lanes, b.lanes, c.lanes);
#elif defined(DENSITY_AVX2)
    return _mm256_fmadd_ps(a.lanes, b.lanes, c.lanes);
#elif defined(DENSITY_NEON)
    return vfmaq_f32(c.lanes, a.lanes, b.lanes);
#else
    return a * b + c;
#endif
}

/** The whole number nearest to a * b, which must be below 2^22. The sum has no bits left for a fraction. */
inline Floats roundProduct(Floats a, Floats b) {
    const Floats large = 0x1.8p23;
    return multiplyAdd(a, b, large) - large;
}

// AVX-512 holds a column of a table in two registers. The others load each lane's row, and transpose the rows.
#ifdef DENSITY_AVX512
constexpr int TABLE_ROWS = 32, TABLE_COLUMNS = 5, ROW_STRIDE = 1, COLUMN_STRIDE = TABLE_ROWS;
#else
constexpr int TABLE_ROWS = 128, TABLE_COLUMNS = 4, ROW_STRIDE = TABLE_COLUMNS, COLUMN_STRIDE = 1;
#endif

/** For each lane, the four numbers at getRow(lane). */
template <class GetRow>
DENSITY_INLINE void loadRows(GetRow getRow, Floats (&numbers)[4]) {
#if defined(DENSITY_AVX512)
    __m512 rows[4];
    for (int k = 0; k < 4; k++)
        rows[k] = _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu2_m128(getRow(k + 4), getRow(k))),
                                     _mm256_loadu2_m128(getRow(k + 12), getRow(k + 8)), 1);
    const __m512 low[2] = {_mm512_unpacklo_ps(rows[0], rows[1]), _mm512_unpacklo_ps(rows[2], rows[3])};
    const __m512 high[2] = {_mm512_unpackhi_ps(rows[0], rows[1]), _mm512_unpackhi_ps(rows[2], rows[3])};
    numbers[0] = _mm512_shuffle_ps(low[0], low[1], _MM_SHUFFLE(1, 0, 1, 0));
    numbers[1] = _mm512_shuffle_ps(low[0], low[1], _MM_SHUFFLE(3, 2, 3, 2));
    numbers[2] = _mm512_shuffle_ps(high[0], high[1], _MM_SHUFFLE(1, 0, 1, 0));
    numbers[3] = _mm512_shuffle_ps(high[0], high[1], _MM_SHUFFLE(3, 2, 3, 2));
#elif defined(DENSITY_AVX2)
    __m256 rows[4];
    for (int k = 0; k < 4; k++)
        rows[k] = _mm256_loadu2_m128(getRow(k + 4), getRow(k));
    const __m256 low[2] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
    const __m256 high[2] = {_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    numbers[0] = _mm256_shuffle_ps(low[0], low[1], _MM_SHUFFLE(1, 0, 1, 0));
    numbers[1] = _mm256_shuffle_ps(low[0], low[1], _MM_SHUFFLE(3, 2, 3, 2));
    numbers[2] = _mm256_shuffle_ps(high[0], high[1], _MM_SHUFFLE(1, 0, 1, 0));
    numbers[3] = _mm256_shuffle_ps(high[0], high[1], _MM_SHUFFLE(3, 2, 3, 2));
#elif defined(DENSITY_SSE2)
    for (int k = 0; k < 4; k++)
        numbers[k] = load<Floats>(getRow(k));
    _MM_TRANSPOSE4_PS(numbers[0].lanes, numbers[1].lanes, numbers[2].lanes, numbers[3].lanes);
#else
    for (int k = 0; k < 4; k++)
        for (int lane = 0; lane < LANES; lane++)
            numbers[k].lanes[lane] = getRow(lane)[k];
#endif
}

/** For each lane, the numbers in the row of a table that begins at its start. */
DENSITY_INLINE void lookUp(const float* table, const Ints& starts, Floats (&numbers)[TABLE_COLUMNS]) {
#if defined(DENSITY_AVX512)
    for (int k = 0; k < TABLE_COLUMNS; k++, table += COLUMN_STRIDE)
        numbers[k] =
            _mm512_permutex2var_ps(load<__m512>(table), reinterpret_cast<__m512i>(starts), load<__m512>(table + LANES));
#else
    loadRows([&](int lane) { return table + starts[lane]; }, numbers);
#endif
}

/** Reduces the lanes with an associative operation, in a fixed order. */
template <class Number, class Vector, class Operation>
Number reduce(Vector vector, Operation operation) {
    using Quad __attribute__((vector_size(4 * sizeof(Number)))) = Number;
    Quad quads[LANES / 4];
    store(quads, vector);
    for (int k = 1; k < LANES / 4; k++)
        quads[0] = operation(quads[0], quads[k]);
    return operation(operation(quads[0][0], quads[0][1]), operation(quads[0][2], quads[0][3]));
}

inline float sumLanes(Floats a) {
    return reduce<float>(a.lanes, [](auto x, auto y) { return x + y; });
}

inline int sumLanes(Ints a) {
    return reduce<int32_t>(a, [](auto x, auto y) { return x + y; });
}

inline float leastLane(Floats a) {
    return reduce<float>(a.lanes, [](auto x, auto y) { return x < y ? x : y; });
}

#ifdef DENSITY_AVX2
/** For each set of lanes, their numbers in ascending order. */
struct PackingOrders {
    constexpr PackingOrders() {
        for (int set = 0; set < 1 << LANES; set++)
            for (int lane = 0, count = 0; lane < LANES; lane++)
                if ((set >> lane & 1) != 0)
                    lanes[set][count++] = lane;
    }

    alignas(32) int32_t lanes[1 << LANES][LANES]{};
};
constexpr PackingOrders PACKING_ORDERS;
#endif

/** Bit k is set if lane k is negative, as it is where a condition holds. */
inline unsigned toLaneSet(Ints condition) {
#if defined(DENSITY_AVX512)
    return _mm512_movepi32_mask(reinterpret_cast<__m512i>(condition));
#elif defined(DENSITY_AVX2)
    return _mm256_movemask_ps(fromBits(condition).lanes);
#elif defined(DENSITY_SSE2)
    return _mm_movemask_ps(fromBits(condition).lanes);
#else
    return sumLanes((condition < 0) & ((Ints{} + 1) << countFrom(0)));
#endif
}

/** Stores a set of lanes side by side. It may overwrite a whole vector. */
class Packer {
public:
    explicit Packer(unsigned set) : set(set) {}

    int size() const {
        // The baseline of x86 has no instruction for this. Each digit of the constant is the size of a set of four.
        return LANES == 4 ? static_cast<int>(0x4332322132212110 >> 4 * set & 7) : __builtin_popcount(set);
    }

    template <class Number>
    void write(Number* address, Ints bits) const {
#if defined(DENSITY_AVX512)
        store(address, _mm512_maskz_compress_epi32(set, reinterpret_cast<__m512i>(bits)));
#elif defined(DENSITY_AVX2)
        store(address,
              _mm256_permutevar8x32_epi32(reinterpret_cast<__m256i>(bits), load<__m256i>(PACKING_ORDERS.lanes[set])));
#else
        for (int lane = 0; lane < LANES; lane++) {
            store(address, int32_t{bits[lane]});
            address += set >> lane & 1;
        }
#endif
    }

private:
    unsigned set;
};

/**
 * Calls write(first, packer) for each vector of a range in which test(first) holds for some element of the range.
 *
 * Testing and packing are separate loops. In one, the address of each store would wait for a long chain of arithmetic,
 * and processors overlap such steps badly.
 */
template <class Test, class Write>
DENSITY_INLINE void selectLanes(int begin, int end, Test test, Write write) {
    constexpr int BLOCK = 64;
    unsigned sets[BLOCK];
    for (; begin < end; begin += BLOCK * LANES) {
        const int size = end - begin < BLOCK * LANES ? end - begin : BLOCK * LANES;
        const int numVectors = (size + LANES - 1) / LANES;
        uint64_t occupied = 0;
        for (int64_t k = numVectors - 1; k >= 0; k--) {
            sets[k] = toLaneSet(test(begin + k * LANES));
            occupied += occupied + (sets[k] != 0 ? 1 : 0);
        }
        sets[numVectors - 1] &= (1U << (size - (numVectors - 1) * LANES)) - 1;
        for (; occupied != 0; occupied &= occupied - 1) {
            const int64_t k = __builtin_ctzll(occupied);
            write(begin + k * LANES, Packer(sets[k]));
        }
    }
}

} // namespace
} // namespace DensityPlugin
