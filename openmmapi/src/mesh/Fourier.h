#pragma once

// Fourier transforms on the host, by pocketfft. None is normalised, and all run on the calling thread.

#include <complex>
#include <cstdint>

namespace DensityPlugin {

using Complex = std::complex<float>;

/** Where the lines of a table lie in memory, in elements. */
struct Strides {
    int64_t withinLine, betweenLines;
};

/** Transforms `count` lines of `length` real numbers each into lines of length / 2 + 1. Both kinds lie end to end. */
void transformRealLines(const float* from, Complex* to, int64_t length, int64_t count);
/** The inverse of that. */
void restoreRealLines(const Complex* from, float* to, int64_t length, int64_t count);
/** Transforms the columns of a row-major table in place. */
void transformColumns(Complex* table, int64_t numRows, int64_t numColumns, bool isForward);
/** Transforms `count` even sequences of period 2 (length - 1), each given by its first `length` numbers. */
void transformEvenLines(const double* from, Strides fromStrides, double* to, Strides toStrides, int64_t length,
                        int64_t count);

} // namespace DensityPlugin
