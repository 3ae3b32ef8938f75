#include "ElectrostaticsArguments.h"

namespace DensityPlugin {

void convert(PyObject* object, Dielectric& dielectric) {
    const Named named(object);
    named.read("radii", dielectric.radii).read("solute", dielectric.solute).read("probe", dielectric.probe);
    named.read("inside", dielectric.inside).read("outside", dielectric.outside);
    named.read("sigma", dielectric.sigma).read("exponent", dielectric.exponent);
    if (const auto surface = named.get<std::optional<std::string>>("surface"))
        dielectric.surface = surface == "molecular" ? Dielectric::Surface::Molecular : Dielectric::Surface::Gaussian;
}

void convert(PyObject* object, ElectrostaticsOptions& options) {
    const Named named(object);
    named.read("salt", options.salt).read("temperature", options.temperature);
    named.read("spacing", options.spacing).read("padding", options.padding);
    named.read("tolerance", options.tolerance).read("maxIterations", options.maxIterations);
    named.read("covalentBonds", options.covalentBonds).read("excludeBonded", options.excludeBonded);
}

void convert(PyObject* object, Sites& sites) {
    const Named named(object);
    named.read("points", sites.points).read("atoms", sites.atoms).read("bonds", sites.bonds);
    named.read("groups", sites.groups).read("sources", sites.sources);
}

} // namespace DensityPlugin
