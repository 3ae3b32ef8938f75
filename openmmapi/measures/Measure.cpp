#include "openmmdensity/Measure.h"
#include "MeasureList.h"

namespace DensityPlugin {

namespace {

std::vector<MeasureType> listTypes() {
    std::vector<MeasureType> types;
    forEachMeasure([&](auto measure) {
        using Type = decltype(measure);
        types.push_back(Type::describe());
        types.back().reduction = Type::Formula::REDUCTION;
        types.back().usesRadii = Type::Formula::HAS_WIDTHS;
        types.back().derive = Type::derive;
        if (types.back().power)
            types.back().parameters.push_back(DIRECT_PARAMETER);
    });
    return types;
}

} // namespace

const std::vector<MeasureType>& getMeasureTypes() {
    static const std::vector<MeasureType> types = listTypes();
    return types;
}

const MeasureType& getMeasureType(Measure::Kind kind) {
    for (const MeasureType& type : getMeasureTypes())
        if (type.kind == kind)
            return type;
    fail("measure kind ", static_cast<int>(kind), " is not in MeasureList.h");
}

const MeasureType& findMeasureType(const std::string& name) {
    std::string names;
    for (const MeasureType& type : getMeasureTypes()) {
        if (type.name == name)
            return type;
        names += (names.empty() ? "" : ", ") + std::string(type.name);
    }
    fail("unknown measure '", name, "'; the measures are ", names);
}

void failNoFormula(Measure::Kind kind) {
    fail("the measure ", getMeasureType(kind).name, " has no formula for a pair");
}

Measure::Measure() : Measure(create(getMeasureTypes().front().name)) {}

Measure::Measure(Kind kind, std::vector<std::pair<std::string, double>> parameters, std::string expression)
    : kind(kind), parameters(std::move(parameters)), expression(std::move(expression)) {}

Measure Measure::create(const std::string& name, Arguments arguments, const std::string& text) {
    const MeasureType& type = findMeasureType(name);
    Measure measure(type.kind, {});
    for (const MeasureParameter& parameter : type.parameters) {
        if (parameter.type == MeasureParameter::Type::Text) {
            measure.expression = text;
            continue;
        }
        const auto given = arguments.extract(parameter.name);
        const std::optional<double> value = given && given.mapped() ? given.mapped() : parameter.defaultValue;
        if (!value && !parameter.isOptional)
            fail("the measure ", name, " needs ", parameter.name);
        const bool isFlag = parameter.type == MeasureParameter::Type::Flag;
        if (!value || (isFlag && *value == 0))
            continue;
        if (isFlag && *value != 1)
            fail(parameter.name, " must be 0 or 1, got ", *value);
        if (parameter.type == MeasureParameter::Type::Integer &&
            (*value != std::floor(*value) || std::abs(*value) > std::numeric_limits<int>::max()))
            fail(parameter.name, " must be a whole number of 32 bits, got ", *value);
        measure.parameters.emplace_back(parameter.name, *value);
    }
    if (!arguments.empty())
        fail("the measure ", name, " has no parameter '", arguments.begin()->first, "'");
    if (measure.expression != text)
        fail("the measure ", name, " takes no text, got '", text, "'");
    type.derive(measure);
    return measure;
}

std::string Measure::getName() const {
    return getMeasureType(kind).name;
}

std::optional<double> Measure::findParameter(const std::string& name) const {
    for (const auto& [key, value] : parameters)
        if (key == name)
            return value;
    return {};
}

double Measure::getRange(double radius) const {
    return getMeasureType(kind).derive(*this).getRange(radius);
}

bool Measure::operator==(const Measure& other) const {
    return kind == other.kind && parameters == other.parameters && expression == other.expression;
}

} // namespace DensityPlugin
