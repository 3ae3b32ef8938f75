WITHOUT_GIL(getValues)
WITHOUT_GIL(beginValues)
WITHOUT_GIL(collect)
WITHOUT_GIL(getValuesAt)
WITHOUT_GIL(getValuesOnGrid)
WITHOUT_GIL(getDistances)
WITHOUT_GIL(getFingerprint)
WITHOUT_GIL(readAverages)

%{
#include "forces/DensityForceImpl.h"
#include "formula/Tables.h"

template <class Names, class GetName>
PyObject* listNames(const Names& names, GetName getName) {
    Reference list = own(PyList_New(0));
    for (const auto& entry : names)
        PyList_Append(list.get(), own(PyUnicode_FromString(getName(entry).c_str())).get());
    return list.release();
}

struct Lifetime {
    std::weak_ptr<void> token;
    bool hasEnded() const { return token.expired(); }
};
struct StartedValues {
    std::shared_future<std::vector<double>> future;
    void collect(Results& results) const { giveVector(results, "values", DataType::Float64, future.get()); }
};
%}
struct Lifetime {
    bool hasEnded() const;
};
struct StartedValues {
    void collect(Results& results) const;
};

class SelectionForce : public OpenMM::Force {
public:
    void setParticles(const std::optional<std::vector<int>>& indices);
    void setSources(const std::optional<std::vector<int>>& indices);
    void setGroups(const std::optional<std::vector<int>>& ids);
    void setUsesPeriodicBoundaryConditions(bool periodic);
    bool isPeriodicIn(const OpenMM::System& system) const;
    void updateParametersInContext(OpenMM::Context& context);
    void getDistances(OpenMM::Context& context, const PackedRange& range, Results& placed) const;
    void getFingerprint(OpenMM::Context& context, const FingerprintFormat& format, Results& results) const;
    %extend {
        void readSelection(Results& results) const { giveSelection(results, $self->getSelection()); }
        Lifetime watch() const { return {$self->getLifetime()}; }
    }
};

class DensityForce : public SelectionForce {
public:
    explicit DensityForce(const Measure& measure);
    Measure getMeasure() const;
    void setMeasure(const Measure& measure);
    void setRadii(const std::optional<std::vector<double>>& radii);
    void setWeights(const std::optional<std::vector<double>>& weights);
    void getValues(OpenMM::Context& context, Results& placed) const;
    void getValuesAt(OpenMM::Context& context, const std::vector<OpenMM::Vec3>& points, Results& placed) const;
    void getValuesOnGrid(OpenMM::Context& context, const Grid& grid, Results& placed) const;
    void setAveragingInterval(int steps);
    void setMovingAverageWeights(double alpha, double beta);
    void resetAverages(OpenMM::Context& context) const;
    const std::string& getEnergyFunction() const;
    void setEnergyFunction(const std::string& expression, const std::string& total);
    int addGlobalParameter(const std::string& name, double defaultValue);
    void setGlobalParameterDefaultValue(int index, double defaultValue);
    int addPerParticleParameter(const std::string& name, const std::vector<double>& values);
    void setPerParticleParameterValues(int index, const std::vector<double>& values);
    void addEnergyParameterDerivative(const std::string& name);
    %extend {
        static DensityForce* downcast(OpenMM::Force& force) { return dynamic_cast<DensityForce*>(&force); }
        StartedValues beginValues(OpenMM::Context& context) const { return {$self->startValues(context)}; }
        PyObject* readAveraging() const {
            const Averaging& averaging = $self->getAveraging();
            return Py_BuildValue("idd", averaging.interval, averaging.alpha, averaging.beta);
        }
        void readAverages(OpenMM::Context& context, Results& results) const {
            const Averages averages = $self->getAverages(context);
            giveVector(results, "mean", DataType::Float64, averages.mean);
            giveVector(results, "variance", DataType::Float64, averages.variance);
            giveVector(results, "movingAverage", DataType::Float64, averages.movingAverage);
            giveVector(results, "count", DataType::Int64, std::vector<int64_t>{averages.count});
        }
        void readGlobalParameters(Results& results) const {
            for (const auto& [name, value] : $self->getEnergyDefinition().globalParameters)
                giveVector(results, name, DataType::Float64, std::vector<double>{value});
        }
        void readPerParticleParameters(Results& results) const {
            for (const auto& [name, values] : $self->getEnergyDefinition().perParticleParameters)
                giveVector(results, name, DataType::Float64, values);
        }
        PyObject* listDerivatives() const {
            return listNames($self->getEnergyDefinition().derivatives, [](const std::string& name) { return name; });
        }
        const std::string& getTotalFunction() const { return $self->getEnergyDefinition().total; }
        int shareTabulatedFunction(const std::string& name, OpenMM::TabulatedFunction& function, PyObject* owner) {
            return $self->addTabulatedFunction(name, shareFunction(function, owner));
        }
        PyObject* listTabulatedFunctions() const {
            return listNames($self->getEnergyDefinition().tabulatedFunctions, [](auto& entry) { return entry.first; });
        }
        /** As an object of OpenMM's own class for it, which does not own it. */
        PyObject* getTabulatedFunction(int index) {
            OpenMM::TabulatedFunction& function = $self->getTabulatedFunction(index);
            const TableData data = TableData::read(function);
            const std::string type = std::string(data.limits.empty() ? "OpenMM::Discrete" : "OpenMM::Continuous") +
                                     std::to_string(data.sizes.size()) + "DFunction *";
            return SWIG_NewPointerObj(dynamic_cast<void*>(&function), SWIG_TypeQuery(type.c_str()), 0);
        }
        bool measureUses(const std::string& name) const { return usesInMeasure(*$self, name); }
    }
};
