#include "Fourier.h"

// OpenMM exports its own copy of pocketfft, which may be of another version. A namespace of our own keeps them apart.
#define pocketfft densityfft // NOLINT(readability-identifier-naming)
#define POCKETFFT_NO_MULTITHREADING
#if __has_include(<pocketfft.hpp>) // Its name in pythran.
#include <pocketfft.hpp>
#else
#include <pocketfft_hdronly.h>
#endif

namespace DensityPlugin {

namespace {

pocketfft::shape_t shapeOf(int64_t length, int64_t count) {
    return {static_cast<size_t>(length), static_cast<size_t>(count)};
}

template <class Element>
pocketfft::stride_t inBytes(Strides strides) {
    constexpr auto SIZE = static_cast<int64_t>(sizeof(Element));
    return {strides.withinLine * SIZE, strides.betweenLines * SIZE};
}

} // namespace

void transformRealLines(const float* from, Complex* to, int64_t length, int64_t count) {
    pocketfft::r2c(shapeOf(length, count), inBytes<float>({1, length}), inBytes<Complex>({1, length / 2 + 1}),
                   size_t{0}, true, from, to, 1.0F);
}

void restoreRealLines(const Complex* from, float* to, int64_t length, int64_t count) {
    pocketfft::c2r(shapeOf(length, count), inBytes<Complex>({1, length / 2 + 1}), inBytes<float>({1, length}),
                   size_t{0}, false, from, to, 1.0F);
}

void transformColumns(Complex* table, int64_t numRows, int64_t numColumns, bool isForward) {
    const pocketfft::stride_t strides = inBytes<Complex>({numColumns, 1});
    pocketfft::c2c(shapeOf(numRows, numColumns), strides, strides, {0}, isForward, table, table, 1.0F);
}

void transformEvenLines(const double* from, Strides fromStrides, double* to, Strides toStrides, int64_t length,
                        int64_t count) {
    pocketfft::dct(shapeOf(length, count), inBytes<double>(fromStrides), inBytes<double>(toStrides), {0}, 1, from, to,
                   1.0, false);
}

} // namespace DensityPlugin
