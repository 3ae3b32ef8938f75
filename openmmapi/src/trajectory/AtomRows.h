#pragma once

#include "support/WideLoops.h"
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace DensityPlugin {

/** The atoms of a file that are wanted, in the order of the rows that they get. */
struct AtomRows {
    AtomRows(const int64_t* atoms, int64_t count) : atoms(atoms), count(count) {
        for (int64_t row = 0; row < count; row++) {
            first = row == 0 ? atoms[0] : std::min(first, atoms[row]);
            end = std::max(end, atoms[row] + 1);
            isRange &= atoms[row] == atoms[0] + row;
        }
    }

    /** Sets each row's three numbers to get(atom, axis), in a loop that is vectorised if the atoms are a range. */
    template <class Get>
    void fill(double* out, const Get& get) const {
        if (isRange)
            return runWide([&] { fillRows(out, count, get, [first = first](int64_t row) { return first + row; }); });
        fillRows(out, count, get, [atoms = atoms](int64_t row) { return atoms[row]; });
    }

    const int64_t* atoms;
    int64_t count, first = 0, end = 0;
    bool isRange = true;

private:
    template <class Get, class GetAtom>
    static void fillRows(double* __restrict out, int64_t count, Get get, GetAtom getAtom) {
        for (int64_t row = 0; row < count; row++)
            for (int axis = 0; axis < 3; axis++)
                out[3 * row + axis] = get(getAtom(row), axis);
    }
};

/** Divides floats in double precision without a division, which would take longer than reading them. */
class FloatDivisor {
public:
    explicit FloatDivisor(double divisor)
        : high(static_cast<float>(1 / divisor)), low(std::fma(-high, divisor, 1) / divisor) {}
    /** The first product is exact, so only the sum is rounded to any effect. */
    double operator()(float value) const { return value * high + value * low; }

private:
    double high, low;
};

} // namespace DensityPlugin
