// XML for both Forces. docs/serialization.md describes the format; tests/cpp/data has a file of each version.

#include "MeasureType.h"
#include "formula/Tables.h"
#include "openmm/serialization/SerializationNode.h"
#include "openmm/serialization/SerializationProxy.h"
#include "openmmdensity/DensityForce.h"
#include "openmmdensity/NeighborListForce.h"
#include "support/Errors.h"
#include <algorithm>
#include <locale>

namespace DensityPlugin {

namespace {

using OpenMM::SerializationNode;

/** Version 2 added weights, and version 3 tables, totals, types and a periodicity that is left to the System. */
constexpr int FIRST_VERSION = 1, WEIGHTS_VERSION = 2, VERSION = 3;
constexpr const char* UNCHOSEN = "default";

/** OpenMM's own getters read damaged text as 0, so numbers are parsed here. */
template <class Number>
std::vector<Number> parseNumbers(const SerializationNode& node, const std::string& property) {
    std::istringstream text(node.getStringProperty(property));
    text.imbue(std::locale::classic());
    std::vector<Number> numbers;
    while (!(text >> std::ws).eof()) {
        Number number{};
        if (!(text >> number))
            fail("the XML is damaged: '", property, "' of <", node.getName(), "> is not a number of the right kind");
        numbers.push_back(number);
    }
    return numbers;
}

template <class Number>
Number readNumber(const SerializationNode& node, const std::string& property) {
    const auto numbers = parseNumbers<Number>(node, property);
    if (numbers.size() != 1)
        fail("the XML is damaged: '", property, "' of <", node.getName(), "> must be one number");
    return numbers[0];
}

template <class Number>
SerializationNode& writeList(SerializationNode& parent, const std::string& name, const std::vector<Number>& numbers) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text.precision(std::numeric_limits<double>::max_digits10);
    for (size_t k = 0; k < numbers.size(); k++)
        text << (k == 0 ? "" : " ") << numbers[k];
    SerializationNode& node = parent.createChildNode(name);
    return node.setIntProperty("count", static_cast<int>(numbers.size())).setStringProperty("values", text.str());
}

template <class Number>
std::vector<Number> readList(const SerializationNode& node) {
    auto numbers = parseNumbers<Number>(node, "values");
    if (static_cast<int>(numbers.size()) != readNumber<int>(node, "count"))
        fail("the XML is damaged: <", node.getName(), "> has ", numbers.size(), " values, but its count is ",
             node.getStringProperty("count"));
    return numbers;
}

/** An absent list is written as default="1", so that a file cut short is not mistaken for one with defaults. */
template <class Number>
void writeOptionalList(SerializationNode& parent, const std::string& name,
                       const std::optional<std::vector<Number>>& numbers) {
    if (numbers)
        writeList(parent, name, *numbers);
    else
        parent.createChildNode(name).setBoolProperty("default", true);
}

template <class Number>
std::optional<std::vector<Number>> readOptionalList(const SerializationNode& parent, const std::string& name) {
    const SerializationNode& node = parent.getChildNode(name);
    return node.hasProperty("default") ? std::nullopt : std::optional(readList<Number>(node));
}

void writeShared(const SelectionForce& force, SerializationNode& node) {
    node.setIntProperty("version", VERSION).setIntProperty("forceGroup", force.getForceGroup());
    node.setStringProperty("name", force.getName());
    if (force.isPeriodicityChosen())
        node.setBoolProperty("periodic", force.usesPeriodicBoundaryConditions());
    else
        node.setStringProperty("periodic", UNCHOSEN);
    writeOptionalList(node, "Particles", force.getSelection().particles);
    writeOptionalList(node, "Sources", force.getSelection().sources);
    writeOptionalList(node, "Groups", force.getSelection().groups);
}

int readVersion(const SerializationNode& node) {
    const int version = readNumber<int>(node, "version");
    if (version < FIRST_VERSION || version > VERSION)
        fail("this XML has format version ", version, ", and this openmm-density reads up to version ", VERSION,
             "; upgrade openmm-density");
    // OpenMM reads on past the end of a file without a word. <Groups> is written last.
    const std::vector<SerializationNode>& children = node.getChildren();
    if (std::none_of(children.begin(), children.end(), [](const auto& child) { return child.getName() == "Groups"; }))
        fail("the XML is cut short: its Force ends before <Groups>");
    return version;
}

void readShared(const SerializationNode& node, SelectionForce& force) {
    force.setForceGroup(readNumber<int>(node, "forceGroup"));
    force.setName(node.getStringProperty("name"));
    if (node.getStringProperty("periodic") != UNCHOSEN)
        force.setUsesPeriodicBoundaryConditions(readNumber<bool>(node, "periodic"));
    force.setParticles(readOptionalList<int>(node, "Particles"));
    force.setSources(readOptionalList<int>(node, "Sources"));
    force.setGroups(readOptionalList<int>(node, "Groups"));
}

void writeMeasure(const Measure& measure, SerializationNode& node) {
    node.setStringProperty("kind", measure.getName());
    for (const auto& [name, value] : measure.getParameters())
        node.setDoubleProperty(name, value);
    for (const MeasureParameter& parameter : getMeasureType(measure.getKind()).parameters)
        if (parameter.type == MeasureParameter::Type::Text)
            node.setStringProperty(parameter.name, measure.getExpression());
}

/** Defaults are written out, so a parameter that is missing is damage. */
Measure readMeasure(const SerializationNode& node) {
    const MeasureType& type = findMeasureType(node.getStringProperty("kind"));
    Measure::Arguments arguments;
    std::string text;
    for (const MeasureParameter& parameter : type.parameters) {
        if (parameter.type == MeasureParameter::Type::Text)
            text = node.getStringProperty(parameter.name);
        else if (!parameter.isOptional || node.hasProperty(parameter.name))
            arguments[parameter.name] = readNumber<double>(node, parameter.name);
    }
    return Measure::create(type.name, arguments, text);
}

void writeTable(const TableData& table, SerializationNode& node) {
    node.setBoolProperty("periodic", table.isPeriodic);
    writeList(node, "Sizes", table.sizes);
    writeList(node, "Limits", table.limits);
    writeList(node, "Values", table.values);
}

TableData readTable(const SerializationNode& node) {
    return {readList<int>(node.getChildNode("Sizes")), readList<double>(node.getChildNode("Limits")),
            readList<double>(node.getChildNode("Values")), readNumber<bool>(node, "periodic")};
}

void writeEnergy(const EnergyFunction& energy, SerializationNode& node) {
    node.setStringProperty("expression", energy.expression);
    if (!energy.total.empty())
        node.setStringProperty("total", energy.total);
    for (const auto& [name, value] : energy.globalParameters)
        node.createChildNode("GlobalParameter").setStringProperty("name", name).setDoubleProperty("default", value);
    for (const auto& [name, values] : energy.perParticleParameters)
        writeList(node, "PerParticleParameter", values).setStringProperty("name", name);
    for (const auto& [name, function] : energy.tabulatedFunctions)
        writeTable(TableData::read(*function), node.createChildNode("Function").setStringProperty("name", name));
    for (const std::string& name : energy.derivatives)
        node.createChildNode("Derivative").setStringProperty("name", name);
}

void readEnergy(const SerializationNode& node, DensityForce& force) {
    force.setEnergyFunction(node.getStringProperty("expression"), node.getStringProperty("total", ""));
    for (const SerializationNode& child : node.getChildren()) {
        const std::string& name = child.getStringProperty("name");
        if (child.getName() == "GlobalParameter")
            force.addGlobalParameter(name, readNumber<double>(child, "default"));
        else if (child.getName() == "PerParticleParameter")
            force.addPerParticleParameter(name, readList<double>(child));
        else if (child.getName() == "Function")
            force.addTabulatedFunction(name, readTable(child).makeFunction());
        else if (child.getName() == "Derivative")
            force.addEnergyParameterDerivative(name);
        else
            fail("the XML is damaged: <Energy> holds the unknown element <", child.getName(), ">");
    }
}

void writeCutoffs(const NeighborListForce& force, SerializationNode& node) {
    SerializationNode& table = node.createChildNode("Cutoffs");
    for (const std::vector<double>& row : force.getCutoffs())
        writeList(table, "Row", row);
    writeList(node, "Types", force.getTypes());
}

void readCutoffs(const SerializationNode& node, NeighborListForce& force) {
    std::vector<std::vector<double>> table;
    for (const SerializationNode& row : node.getChildNode("Cutoffs").getChildren())
        table.push_back(readList<double>(row));
    force.setCutoffs(table, readList<int>(node.getChildNode("Types")));
}

class DensityForceProxy : public OpenMM::SerializationProxy {
public:
    DensityForceProxy() : SerializationProxy("DensityForce") {}

    void serialize(const void* object, SerializationNode& node) const override {
        const auto& force = *static_cast<const DensityForce*>(object);
        writeMeasure(force.getMeasure(), node.createChildNode("Measure"));
        writeEnergy(force.getEnergyDefinition(), node.createChildNode("Energy"));
        const Averaging& averaging = force.getAveraging();
        node.createChildNode("Averaging")
            .setIntProperty("interval", averaging.interval)
            .setDoubleProperty("alpha", averaging.alpha)
            .setDoubleProperty("beta", averaging.beta);
        writeOptionalList(node, "Radii", force.getSelection().radii);
        writeOptionalList(node, "Weights", force.getSelection().weights);
        writeShared(force, node);
    }

    void* deserialize(const SerializationNode& node) const override {
        const int version = readVersion(node);
        auto force = std::make_unique<DensityForce>(readMeasure(node.getChildNode("Measure")));
        readEnergy(node.getChildNode("Energy"), *force);
        const SerializationNode& averaging = node.getChildNode("Averaging");
        force->setAveragingInterval(readNumber<int>(averaging, "interval"));
        force->setMovingAverageWeights(readNumber<double>(averaging, "alpha"), readNumber<double>(averaging, "beta"));
        force->setRadii(readOptionalList<double>(node, "Radii"));
        if (version >= WEIGHTS_VERSION)
            force->setWeights(readOptionalList<double>(node, "Weights"));
        readShared(node, *force);
        return force.release();
    }
};

class NeighborListForceProxy : public OpenMM::SerializationProxy {
public:
    NeighborListForceProxy() : SerializationProxy("NeighborListForce") {}

    void serialize(const void* object, SerializationNode& node) const override {
        const auto& force = *static_cast<const NeighborListForce*>(object);
        node.setBoolProperty("half", force.getHalf());
        if (force.getCutoffs().empty())
            node.setDoubleProperty("cutoff", force.getCutoff());
        else
            writeCutoffs(force, node);
        writeShared(force, node);
    }

    void* deserialize(const SerializationNode& node) const override {
        readVersion(node);
        auto force = std::make_unique<NeighborListForce>(1);
        if (node.hasProperty("cutoff"))
            force->setCutoff(readNumber<double>(node, "cutoff"));
        else
            readCutoffs(node, *force);
        force->setHalf(readNumber<bool>(node, "half"));
        readShared(node, *force);
        return force.release();
    }
};

__attribute__((constructor)) void registerProxies() {
    OpenMM::SerializationProxy::registerProxy(typeid(DensityForce), new DensityForceProxy());
    OpenMM::SerializationProxy::registerProxy(typeid(NeighborListForce), new NeighborListForceProxy());
}

} // namespace

} // namespace DensityPlugin
