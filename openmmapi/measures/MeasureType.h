#pragma once

// What the file of a measure tells the engine, the XML, the bindings, the command line and the plots.

#include "Formulas.h"
#include "openmmdensity/Measure.h"
#include "support/Require.h"

namespace DensityPlugin {

struct MeasureParameter {
    /** A Flag is optional, and a Measure has it only if it is set. */
    enum class Type { Length, Number, Integer, Text, Flag };

    const char* name;
    Type type;
    /** For --help. */
    const char* description;
    /** A parameter without a default must be given, unless it is optional. */
    std::optional<double> defaultValue = {};
    bool isOptional = false;
};

/** The last parameter of every measure that has a power, and so may be summed with a mesh. */
inline constexpr MeasureParameter DIRECT_PARAMETER = {
    "direct", MeasureParameter::Type::Flag, "sum every pair directly, never with a mesh", {}, true};

/** Where float arithmetic keeps the bound of docs/limits.md. With radii, lengths are in widths of the narrowest source.
 */
struct FloatBounds {
    /** The distance over which a term can change by its own size, or 0 if that is the distance of the pair itself. */
    double detail = 0;
    /** The distance up to which terms are large. */
    double core = 0;
    /** If no value of a frame reaches this, all are differences or far tails, and are computed again in double. */
    double leastPeak = 0;
};

/** What follows from the parameters of a measure. */
struct MeasureProperties {
    /** The engine sets the threshold. */
    MeasureNumbers numbers{};
    /** The distance from which a source contributes nothing. With radii, it is in widths of that source. */
    double range = std::numeric_limits<double>::infinity();
    /** With radii, the width of a source is widthPerRadius * radius + addedWidth. */
    double widthPerRadius = 0, addedWidth = 0;
    /** Whether the term is not 0 just inside the range, so that each pair near it must be decided exactly. */
    bool jumpsAtCutoff = false;
    /** Whether the term takes longer than a table of it would, which the CPU then tries if the range is finite. */
    bool isCostly = false;
    FloatBounds bounds;

    double getWidth(double radius) const { return widthPerRadius * radius + addedWidth; }
    double getRange(double radius) const { return widthPerRadius > 0 ? getWidth(radius) * range : range; }
};

struct MeasureType {
    Measure::Kind kind;
    /** In Python, in files and on the command line. */
    const char* name;
    /** For the axis of a plot. */
    const char* label;
    /** As files state it. */
    const char* unit;
    /** In the order of the factory's arguments. At most one is text. */
    std::vector<MeasureParameter> parameters = {};
    /** If the term is a plain power of r, that power. 0 stands for ln(r * inverseR0). */
    std::optional<int> power = {};

    // The list fills these in from the measure's file.
    Reduction reduction = Reduction::Sum;
    bool usesRadii = false;
    /** Checks the parameters. */
    MeasureProperties (*derive)(const Measure& measure) = nullptr;

    /** The power of length in a formula's term. */
    int getDimension() const { return power.value_or(0); }
    bool isLogProduct() const { return power == 0; }
    /** Whether the far sources decide the value, so that it has periodic images only if those are asked for. */
    bool describesWholeMolecules() const { return power.has_value(); }
    bool takesWeights() const { return (reduction == Reduction::Sum && !usesRadii) || isFormula(); }
    bool isFormula() const { return reduction == Reduction::Formula; }
};

/** All measures, in the order of MeasureList.h. */
const std::vector<MeasureType>& getMeasureTypes();
const MeasureType& getMeasureType(Measure::Kind kind);
/** Fails, with the names that there are, if none has this one. */
const MeasureType& findMeasureType(const std::string& name);

} // namespace DensityPlugin
