#pragma once

#include "DensitySettings.h"

namespace DensityPlugin {

/** The terms and slopes of a built-in measure in double, with its cutoff and its weights. Safe across threads. */
class PairFunction {
public:
    /** The most pairs in one call. */
    static constexpr int BLOCK_SIZE = 512;

    /** The settings must outlive it. */
    explicit PairFunction(const DensitySettings& settings) : settings(settings) {}

    /** Returns a value with the terms of some more pairs, given by their squared distances and their source atoms. */
    double addTerms(double value, const double* squares, const int* sources, int count) const;
    /** Writes (d term / dr) / r of each pair. */
    void computeSlopes(const double* squares, const int* sources, int count, double* slopes) const;

private:
    void compute(bool isSlope, const double* squares, const int* sources, int count, double* results) const;

    const DensitySettings& settings;
};

} // namespace DensityPlugin
