#include "openmmdensity/DensityForce.h"
#include "DensityForceImpl.h"
#include "grid/GridQueries.h"
#include "support/Require.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

template <class Parameters>
bool hasName(const Parameters& parameters, const std::string& name) {
    return std::any_of(parameters.begin(), parameters.end(), [&](const auto& entry) { return entry.first == name; });
}

template <class Parameters>
auto& getEntry(Parameters& parameters, int index) {
    if (index < 0 || index >= static_cast<int>(parameters.size()))
        fail("parameter index ", index, " is out of range for ", parameters.size(), " parameters");
    return parameters[index];
}

void requireFiniteDefault(const std::string& name, double value) {
    if (!std::isfinite(value))
        fail("the default value of '", name, "' must be finite, got ", value);
}

DensityForceImpl& asDensityImpl(OpenMM::ForceImpl& impl) {
    return dynamic_cast<DensityForceImpl&>(impl);
}

} // namespace

DensityForce::DensityForce(Measure measure, std::optional<bool> periodic)
    : SelectionForce(periodic), measure(std::move(measure)) {
    setName("DensityForce");
}

bool DensityForce::followsSystem() const {
    return !getMeasureType(measure.getKind()).describesWholeMolecules();
}

void DensityForce::setRadii(std::optional<std::vector<double>> radii) {
    if (radii)
        requireRadii(*radii);
    selection.radii = std::move(radii);
}

void DensityForce::setWeights(std::optional<std::vector<double>> weights) {
    if (weights)
        requireFinite("weights", *weights);
    selection.weights = std::move(weights);
}

std::vector<double> DensityForce::getValues(OpenMM::Context& context) const {
    std::vector<double> values;
    getValues(context, VectorResults().bind("values", values));
    return values;
}

void DensityForce::getValues(OpenMM::Context& context, Results& results) const {
    DensityForceImpl& impl = asDensityImpl(getImplInContext(context));
    impl.getQueries().getKernel()->computeValues(impl.getInput(), results);
}

std::shared_future<std::vector<double>> DensityForce::startValues(OpenMM::Context& context) const {
    DensityForceImpl& impl = asDensityImpl(getImplInContext(context));
    return impl.getQueries().getKernel()->startValues(impl.getInput());
}

std::vector<double> DensityForce::getValuesAt(OpenMM::Context& context, const std::vector<Vec3>& points) const {
    std::vector<double> values;
    getValuesAt(context, points, VectorResults().bind("values", values));
    return values;
}

void DensityForce::getValuesAt(OpenMM::Context& context, const std::vector<Vec3>& points, Results& results) const {
    DensityForceImpl& impl = asDensityImpl(getImplInContext(context));
    impl.getQueries().computeAt(impl.getInput(), points, results);
}

void DensityForce::getValuesOnGrid(OpenMM::Context& context, const Grid& grid, Results& results) const {
    DensityForceImpl& impl = asDensityImpl(getImplInContext(context));
    const auto& inContext = dynamic_cast<const DensityForce&>(impl.getSettings());
    const Input input = impl.getInput();
    auto& grids = impl.get<GridQueries>();
    grids.prepare(input, inContext.measure, impl.getQueries().getSelection(), grid);
    grids.getKernel()->computeMaps(input, grid, results);
}

void DensityForce::setAveragingInterval(int steps) {
    if (steps < 0)
        fail("the averaging interval must be a number of steps, or 0 for none, got ", steps);
    averaging.interval = steps;
}

void DensityForce::setMovingAverageWeights(double alpha, double beta) {
    if (!(alpha > 0 && std::isfinite(alpha) && beta >= 0 && beta <= 1))
        fail("alpha must be positive and beta must lie between 0 and 1, got alpha = ", alpha, " and beta = ", beta);
    averaging.alpha = alpha;
    averaging.beta = beta;
}

Averages DensityForce::getAverages(OpenMM::Context& context) const {
    return asDensityImpl(getImplInContext(context)).getAverages();
}

void DensityForce::resetAverages(OpenMM::Context& context) const {
    asDensityImpl(getImplInContext(context)).resetAverages();
}

void DensityForce::setEnergyFunction(const std::string& expression, const std::string& total) {
    if (expression.empty() && !total.empty())
        fail("a function of the total needs an energy function whose sum that is, such as \"rho\"");
    energy.expression = expression;
    energy.total = total;
}

void DensityForce::requireNewName(const std::string& name) const {
    if (name.empty() || name == "rho" || hasName(energy.globalParameters, name) ||
        hasName(energy.perParticleParameters, name) || hasName(energy.tabulatedFunctions, name))
        fail("the parameter name '", name, "' is empty or already in use");
}

int DensityForce::addGlobalParameter(const std::string& name, double defaultValue) {
    requireNewName(name);
    requireFiniteDefault(name, defaultValue);
    energy.globalParameters.emplace_back(name, defaultValue);
    return static_cast<int>(energy.globalParameters.size()) - 1;
}

void DensityForce::setGlobalParameterDefaultValue(int index, double defaultValue) {
    auto& [name, value] = getEntry(energy.globalParameters, index);
    requireFiniteDefault(name, defaultValue);
    value = defaultValue;
}

int DensityForce::addPerParticleParameter(const std::string& name, std::vector<double> values) {
    requireNewName(name);
    requireFinite(name, values);
    energy.perParticleParameters.emplace_back(name, std::move(values));
    return static_cast<int>(energy.perParticleParameters.size()) - 1;
}

void DensityForce::setPerParticleParameterValues(int index, std::vector<double> values) {
    auto& entry = getEntry(energy.perParticleParameters, index);
    requireFinite(entry.first, values);
    entry.second = std::move(values);
}

int DensityForce::addTabulatedFunction(const std::string& name, std::shared_ptr<OpenMM::TabulatedFunction> function) {
    // A function is called and a parameter is not, so a table may be named rho, as an embedded atom's density is.
    if (name != "rho" || hasName(energy.tabulatedFunctions, name))
        requireNewName(name);
    if (!function)
        fail("the tabulated function '", name, "' is a null pointer");
    energy.tabulatedFunctions.emplace_back(name, std::move(function));
    return static_cast<int>(energy.tabulatedFunctions.size()) - 1;
}

OpenMM::TabulatedFunction& DensityForce::getTabulatedFunction(int index) {
    return *getEntry(energy.tabulatedFunctions, index).second;
}

void DensityForce::addEnergyParameterDerivative(const std::string& name) {
    if (!hasName(energy.globalParameters, name))
        fail("'", name, "' is not a global parameter of this Force; call addGlobalParameter first");
    if (std::find(energy.derivatives.begin(), energy.derivatives.end(), name) == energy.derivatives.end())
        energy.derivatives.push_back(name);
}

OpenMM::ForceImpl* DensityForce::createImpl() const {
    return new DensityForceImpl(*this);
}

} // namespace DensityPlugin
