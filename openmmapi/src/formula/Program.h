#pragma once

#include "Derivatives.h"
#include "Translator.h"

namespace DensityPlugin {

/**
 * One pass of a Program. It runs a Routine for each of its rows, or if it has columns adds up the Routine's outputs
 * over each row's pairs. The results go to consecutive slots of the row's atom.
 */
struct Step {
    enum class Yield {
        /** For later steps. */
        Slots,
        /** The particles' values. */
        Values,
        /** A force, and then a share of each derivative. */
        Gradient
    };

    Side rows;
    std::optional<Side> columns;
    Routine routine;
    int firstSlot;
    Yield yield;
    /** A statement that it comes from, in quotes. */
    std::string place;

    int countOutputs() const { return static_cast<int>(routine.outputs.size()); }
};

/** A formula as the steps that every platform takes. Each atom has a record of numSlots numbers, which they fill. */
struct Program {
    /** The first slot of a step, and the size of a record, are multiples of this. A GPU reads so many at once. */
    static constexpr int SLOT_ALIGNMENT = 4;

    /**
     * The formula must have been read by the translator. There are steps back only if `derivatives` are given, which
     * may be none. With one set of atoms all rows are the particles.
     */
    Program(Translator& translator, Value value, bool hasOneSet,
            const std::optional<std::vector<std::string>>& derivatives);

    /** Whether a step forward has this leaf, among those whose rows are on one side or on any. */
    bool reads(Op leaf, std::optional<Side> rows = {}) const;
    bool hasPairs() const;

    /** The last step forward yields the values. Those back read Input, the energy's slope with respect to them. */
    std::vector<Step> forward, backward;
    int numSlots = 0;
    Operands operands;
};

} // namespace DensityPlugin
