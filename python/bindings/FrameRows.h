#pragma once

// Passes over all of a batch's numbers, for which NumPy would first make wider copies.

#include "Arguments.h"

namespace DensityPlugin {

/**
 * Adds each frame's elements, taken as unsigned integers, to the first column of `sums`, which has a row for each
 * frame. A frame has one row of `array`, or as many as `lengths` (int64) says if that has any. `onThreads` shares the
 * frames.
 */
void addBitSums(const ArrayView& array, const ArrayView& lengths, const ArrayView& sums, bool onThreads);

/** Replaces each of `indices` by that entry of `numbers`. Both are int32. */
void renumber(const ArrayView& indices, const ArrayView& numbers);

/** Whether two atoms of `pairs` (int32) are farther apart than `limit` in some frame. There may be no `boxes`. */
bool isStretched(const ArrayView& positions, const ArrayView& boxes, const ArrayView& pairs, double limit);

} // namespace DensityPlugin
