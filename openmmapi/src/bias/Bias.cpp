#include "Bias.h"
#include "formula/Derivatives.h"
#include "formula/Translator.h"

namespace DensityPlugin {

namespace {

template <class List>
std::vector<std::string> listNames(const List& parameters) {
    std::vector<std::string> names;
    names.reserve(parameters.size());
    for (const auto& parameter : parameters)
        names.push_back(parameter.first);
    return names;
}

} // namespace

Bias::Bias(const EnergyFunction& definition, int numAtoms)
    : derivatives(definition.derivatives), form{{definition.expression, definition.total},
                                                listNames(definition.globalParameters),
                                                listNames(definition.perParticleParameters),
                                                derivatives} {
    Translator translator(&definition, numAtoms);
    std::vector<Value> leaves = {translator.graph.add(Op::Input)};
    for (const std::string& name : derivatives)
        leaves.push_back(translator.getGlobal(name));
    const auto compile = [&](const std::string& text, Language language, const char* role) {
        const Value value = translator.read(text, language, role);
        std::vector<Value> outputs = differentiate(translator.graph, value, leaves);
        outputs.insert(outputs.begin(), value);
        return translator.makeRoutine(outputs);
    };
    energy = compile(definition.expression, Language::Energy, "the energy function");
    if (!definition.total.empty())
        ofTotal = compile(definition.total, Language::Total, "the function of the total");
    operands = translator.finish();
}

BadForce::BadForce(int atom)
    : OpenMMException("the DensityForce's force on particle " + std::to_string(atom) +
                      " is NaN, infinite or beyond the platform's range; it may coincide with a source, a "
                      "formula may have no value there, or the simulation may have blown up"),
      atom(atom) {}

void failBadForce(int atom) {
    throw BadForce(atom);
}

} // namespace DensityPlugin
