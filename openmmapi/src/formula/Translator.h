#pragma once

#include "Routine.h"
#include "Statements.h"
#include "Tables.h"
#include "openmmdensity/Measure.h"
#include <optional>

namespace DensityPlugin {

/** What a text is for, which decides the names that it has besides its definitions and the parameters. */
enum class Language {
    /** None. */
    Number,
    /** rho. */
    Energy,
    /** total, and no per-particle parameter. */
    Total,
    /** Sums, and the variables of atoms and pairs. */
    Formula,
    /** The same, with the first statement in a sum. */
    Term
};

/** Turns texts into one Graph, and parts of that into Routines. Its errors quote the statement at fault. */
class Translator {
public:
    /** The parameters must outlive it. Without them, texts are only checked, and any unknown name is taken for one. */
    Translator(const Parameters* parameters, int numAtoms);

    /** From now on each term of a sum is multiplied by the source's weight. */
    void setWeights(const std::vector<double>& weights, double unit);
    /** `role` says in error messages what the text is for. */
    Value read(const std::string& text, Language language, const std::string& role);
    /** A formula or a custom measure. */
    Value read(const Measure& measure);
    /** A global parameter, whether or not a text has used it. */
    Value getGlobal(const std::string& name);
    /** In quotes, the last statement with a sum of this stage, or else the first statement. */
    std::string quoteStage(int stage) const { return places.at(places.count(stage) != 0 ? stage : 0); }

    /** findSlot(id) tells what stands for a sum, an Own or an Other. */
    Routine makeRoutine(const std::vector<Value>& outputs, const std::function<Node(int)>& findSlot = {});
    /** What the Routines so far read. It ends the Translator's use. */
    Operands finish();

    Graph graph;

private:
    class Reading;

    /** The node of a name that is a parameter. */
    std::optional<Value> findParameter(const std::string& name);
    const TableFunction* findTable(const std::string& name);
    Value addPerAtom(const std::vector<double>& values);
    Value addGlobal(const std::string& name, double value);
    /** findLeaf(id) gives what stands for a node, or nothing if it is to be computed. */
    Routine listOperations(const std::vector<int>& roots, const std::function<std::optional<Node>(int)>& findLeaf);

    const Parameters* parameters;
    Operands operands;
    std::map<std::string, Value> usedParameters;
    std::map<std::string, TableFunction> usedTables;
    std::vector<int> uniforms;
    std::optional<Value> weight;
    Value weightUnit = 1;
    int numPerAtom = 0;
    std::map<int, std::string> places;
};

} // namespace DensityPlugin
