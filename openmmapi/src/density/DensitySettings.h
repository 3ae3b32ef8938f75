#pragma once

#include "geometry/PointSet.h"
#include "openmmdensity/Measure.h"

namespace DensityPlugin {

/** The numbers in a measure's formulas, in the order of MeasureConstants in measures.inc. */
struct MeasureNumbers {
    double threshold, d0, inverseR0, floor, stretch, exponent;
    int n, m;
};

/** Everything but the positions that a density depends on. */
struct DensitySettings {
    DensitySettings(const Measure& measure, const Selection& selection, int numAtoms);

    /** The same sources, seen from the Input's probes. */
    DensitySettings withProbes(int numProbes) const;
    /** For each particle, the number of sources that it is paired with. */
    std::vector<int> countPartners() const;

    Measure measure;
    MeasureNumbers numbers;
    /** Sources that cannot contribute are left out. */
    PointSet points;
    /** 1 / (sigma R)^2 for every atom under Measure::gaussian, otherwise empty. */
    std::vector<double> sharpness;
    /** The distance from which no source contributes. Infinite for long-ranged measures. */
    double range;
};

} // namespace DensityPlugin
