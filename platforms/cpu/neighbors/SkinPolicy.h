#pragma once

namespace DensityPlugin {

/**
 * Decides when a skin will pay, from how far the atoms move between calls. It affects only the time that a list takes.
 *
 * Lengths are in units of the cutoff.
 */
class SkinPolicy {
public:
    static constexpr double THINNEST = 0.1, THICKEST = 0.25;

    /** For a call that no skin serves, given the longest move since the last: the thickness to build, or 0. */
    double chooseThickness(double step);
    void noteUse() { numUses++; }
    /** The skin has expired, or could not be built. */
    void noteEnd();

private:
    /** The calls in a row after which the atoms had hardly moved, and how many of them a skin waits for. */
    int numCalmCalls = 0, patience = 1;
    int numUses = 0;
};

} // namespace DensityPlugin
