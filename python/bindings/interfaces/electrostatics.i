WITHOUT_GIL(computeEnergy)
WITHOUT_GIL(sampleSites)
WITHOUT_GIL(samplePotentialMap)
WITHOUT_GIL(computeMaps)
WITHOUT_GIL(computeDepths)

CONVERTED(std::vector<int>)
CONVERTED(AtomPairs)
CONVERTED(std::optional<Dielectric>)
CONVERTED(ElectrostaticsOptions)
CONVERTED(Sites)

%{
#include "ElectrostaticsArguments.h"

/** A PositionSource together with the Frames that it refers to. Python keeps the rest alive. */
struct Conformations {
    Conformations(Analyzer& analyzer, const Frames& given) : frames(given), source(analyzer, frames) {}
    explicit Conformations(OpenMM::Context& context) : source(context) {}

    Frames frames;
    PositionSource source;
};
%}
%newobject ofFrames;
%newobject ofContext;
struct Conformations {
    ~Conformations();
    %extend {
        static Conformations* ofFrames(Analyzer& analyzer, const Frames& frames) {
            return new Conformations(analyzer, frames);
        }
        static Conformations* ofContext(OpenMM::Context& context) { return new Conformations(context); }
    }
};

class Electrostatics {
public:
    Electrostatics(const std::optional<Dielectric>& dielectric, const std::vector<double>& charges,
                   const ElectrostaticsOptions& options);
    ~Electrostatics();
    %extend {
        void computeEnergy(const Conformations& at, const std::optional<std::vector<int>>& part,
                           Results& results) const {
            part ? $self->energy(at.source, *part, results) : $self->energy(at.source, results);
        }
        void sampleSites(const Conformations& at, const Sites& sites, Results& results) const {
            $self->sample(at.source, sites, results);
        }
        void samplePotentialMap(const Conformations& at, const Grid& grid, Results& results) const {
            $self->onGrid(at.source, grid, results);
        }
        void computeMaps(const Conformations& at, const Grid& grid, Results& results) const {
            $self->getMaps(at.source, grid, results);
        }
        void computeDepths(const Conformations& at, const std::vector<OpenMM::Vec3>& points, Results& results) const {
            $self->getDepths(at.source, points, results);
        }
    }
};

%inline %{
/** A dict of the members of SystemCharges. The parameters have the values of `context`, if there is one. */
PyObject* readSystemCharges(const OpenMM::System& system, OpenMM::Context* context) {
    const SystemCharges found = context != nullptr ? readCharges(system, context->getParameters()) : readCharges(system);
    const Reference parameters = own(PyDict_New());
    for (const auto& [name, value] : found.parameters)
        PyDict_SetItemString(parameters.get(), name.c_str(), own(PyFloat_FromDouble(value)).get());
    PythonResults arrays;
    giveVector(arrays, "charges", DataType::Float64, found.charges);
    Reference all = own(arrays.getDict());
    PyDict_SetItemString(all.get(), "parameters", parameters.get());
    return all.release();
}
void readSystemBonds(const OpenMM::System& system, const AtomPairs& riders, Results& results) {
    const AtomPairs bonds = readCovalentBonds(system, riders);
    void* rows = results.allocate({"bonds", DataType::Int32, {static_cast<int64_t>(bonds.size()), 2}});
    std::copy(bonds.begin(), bonds.end(), static_cast<AtomPairs::value_type*>(rows));
}
%}
