// The C++ API as the Python package calls it. The package checks shapes, strips units and holds the documentation;
// openmmdensity/_binary/swig.pyi has the types.
%module swig

%include <std_string.i>
%include <std_map.i>
%include <stdint.i>
%import "openmm.i"
%template() std::map<std::string, std::string>;
%apply long long { int64_t };

%{
#include "Arguments.h"
#include "DeviceArrays.h"
using namespace DensityPlugin;
%}

%define GUARD(statement)
    try {
        statement
    } catch (...) {
        translateException();
        SWIG_fail;
    }
%enddef

%define CONVERTED(Type...)
%typemap(in) const Type& (Type converted) {
    GUARD(convert($input, converted);)
    $1 = &converted;
}
%enddef
CONVERTED(ArrayView)
CONVERTED(Selection)
CONVERTED(Frames)
CONVERTED(Grid)
CONVERTED(PackedRange)
CONVERTED(NeighborFields)
CONVERTED(FingerprintFormat)
CONVERTED(std::vector<double>)
CONVERTED(std::vector<OpenMM::Vec3>)
CONVERTED(std::optional<double>)
CONVERTED(std::optional<std::vector<int>>)
CONVERTED(std::optional<std::vector<double>>)

// A function with Results returns a dict of arrays. Where they are named `placed`, Python says if it wants them on
// the device.
%typemap(in, numinputs=0) Results& (PythonResults arrays) { $1 = &arrays; }
%typemap(in) Results& placed (PythonResults arrays) {
    arrays.onDevice = $input == Py_True;
    $1 = &arrays;
}
%typemap(argout) Results& {
    Py_DECREF($result);
    $result = static_cast<PythonResults*>($1)->getDict();
}

%exception { GUARD($action) }
%define WITHOUT_GIL(name)
%exception name { GUARD(const Unlocked unlocked; $action) }
%enddef
WITHOUT_GIL(getValues)
WITHOUT_GIL(beginValues)
WITHOUT_GIL(collect)
WITHOUT_GIL(getValuesAt)
WITHOUT_GIL(getValuesOnGrid)
WITHOUT_GIL(getNeighbors)
WITHOUT_GIL(getDistances)
WITHOUT_GIL(getFingerprint)
WITHOUT_GIL(readAverages)
WITHOUT_GIL(Analyzer)
WITHOUT_GIL(~Analyzer)
WITHOUT_GIL(density)
WITHOUT_GIL(densityAt)
WITHOUT_GIL(densityOnGrid)
WITHOUT_GIL(neighbors)
WITHOUT_GIL(distances)
WITHOUT_GIL(sumTriplets)
WITHOUT_GIL(fingerprints)
WITHOUT_GIL(FrameIndex)
WITHOUT_GIL(~FrameIndex)
WITHOUT_GIL(addRows)
WITHOUT_GIL(getRows)
WITHOUT_GIL(searchRows)
WITHOUT_GIL(listTriplets)

%constant const char* version = DENSITY_VERSION;

%{
struct Lifetime {
    std::weak_ptr<void> token;
    bool hasEnded() const { return token.expired(); }
};
struct StartedValues {
    std::shared_future<std::vector<double>> future;
    void collect(Results& results) const { giveVector(results, "values", DataType::Float64, future.get()); }
};
%}
%nodefaultctor;
struct Lifetime {
    bool hasEnded() const;
};
struct StartedValues {
    void collect(Results& results) const;
};

%feature("valuewrapper") Measure;
class Measure {
public:
    static Measure distanceProduct(double lengthUnit);
    static Measure distanceSum();
    static Measure inverseSquare();
    static Measure coordination(double r0, int n, int m, double d0, const std::optional<double>& cutoff);
    static Measure gaussian(double sigma, double exponent);
    static Measure custom(const std::string& expression, const std::optional<double>& cutoff);
    std::string getName() const;
    const std::string& getExpression() const;
    double getRange(double radius) const;
    %extend {
        PyObject* listParameters() const {
            Reference dict = own(PyDict_New());
            for (const auto& [name, value] : $self->getParameters())
                PyDict_SetItemString(dict.get(), name.c_str(), own(PyFloat_FromDouble(value)).get());
            return dict.release();
        }
    }
};

class SelectionForce : public OpenMM::Force {
public:
    void setParticles(const std::optional<std::vector<int>>& indices);
    void setSources(const std::optional<std::vector<int>>& indices);
    void setGroups(const std::optional<std::vector<int>>& ids);
    void setUsesPeriodicBoundaryConditions(bool periodic);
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
    DensityForce(const Measure& measure, bool periodic);
    Measure getMeasure() const;
    void setMeasure(const Measure& measure);
    void setRadii(const std::optional<std::vector<double>>& radii);
    void getValues(OpenMM::Context& context, Results& placed) const;
    void getValuesAt(OpenMM::Context& context, const std::vector<OpenMM::Vec3>& points, Results& placed) const;
    void getValuesOnGrid(OpenMM::Context& context, const Grid& grid, Results& results) const;
    void setAveragingInterval(int steps);
    void setMovingAverageWeights(double alpha, double beta);
    void resetAverages(OpenMM::Context& context) const;
    const std::string& getEnergyFunction() const;
    void setEnergyFunction(const std::string& expression);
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
            Reference list = own(PyList_New(0));
            for (const std::string& name : $self->getEnergyDefinition().derivatives)
                PyList_Append(list.get(), own(PyUnicode_FromString(name.c_str())).get());
            return list.release();
        }
    }
};

class NeighborListForce : public SelectionForce {
public:
    NeighborListForce(double cutoff, bool periodic);
    double getCutoff() const;
    void setCutoff(double distance);
    bool getHalf() const;
    void setHalf(bool half);
    bool getHalfInContext(OpenMM::Context& context) const;
    void getNeighbors(OpenMM::Context& context, const NeighborFields& fields, Results& placed) const;
    %extend {
        static NeighborListForce* downcast(OpenMM::Force& force) { return dynamic_cast<NeighborListForce*>(&force); }
        void readParticlesInContext(OpenMM::Context& context, Results& results) const {
            if (const auto& particles = $self->getSelectionInContext(context).particles)
                giveVector(results, "particles", DataType::Int32, *particles);
        }
    }
};

class Analyzer {
public:
    Analyzer(const std::string& platform, const std::map<std::string, std::string>& properties);
    ~Analyzer();
    std::string getPlatformName() const;
    std::map<std::string, std::string> getProperties() const;
    void density(const Frames& frames, const Measure& measure, const Selection& selection, Results& placed);
    void densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                   const std::vector<OpenMM::Vec3>& points, Results& placed);
    void densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                       Results& results);
    void neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                   const NeighborFields& fields, Results& placed);
    void distances(const Frames& frame, const PackedRange& range, Results& placed);
    void fingerprints(const Frames& frames, const Selection& selection, const FingerprintFormat& format,
                      Results& results);
    %extend {
        void sumTriplets(const ArrayView& values, const PackedRange& range, Results& placed) {
            $self->tripletSums(values.data, values.shape.at(0), range, placed);
        }
    }
};

class FrameIndex {
public:
    FrameIndex(Analyzer& analyzer, int length);
    ~FrameIndex();
    int getLength() const;
    int64_t getNumRows() const;
    void getRows(Results& results) const;
    %extend {
        void addRows(const ArrayView& rows) { $self->add(rows.as<uint8_t>(), rows.shape.at(0)); }
        void searchRows(const ArrayView& queries, int64_t k, Results& results) const {
            $self->search(queries.as<uint8_t>(), queries.shape.at(0), k, results);
        }
    }
};

int64_t countPairs(int64_t n);
int64_t countTriplets(int64_t n);
PyObject* describeDeviceArray(PyObject* capsule);
void downloadDeviceArray(PyObject* capsule, Results& results);
PyObject* exportDeviceArray(PyObject* capsule);

%inline %{
// Turns each row of `tuples` (int64, two or three columns) into the element of `indices`.
void packIndices(const ArrayView& tuples, int64_t n, const ArrayView& indices) {
    const int64_t width = tuples.shape.at(1);
    for (int64_t k = 0; k < tuples.shape.at(0); k++) {
        const int64_t* t = tuples.as<int64_t>() + k * width;
        indices.as<int64_t>()[k] = width == 2 ? pairToIndex(t[0], t[1], n) : tripletToIndex(t[0], t[1], t[2], n);
    }
}

void unpackIndices(const ArrayView& indices, int64_t n, const ArrayView& tuples) {
    for (int64_t k = 0; k < tuples.shape.at(0); k++) {
        if (tuples.shape.at(1) == 2)
            tuples.as<std::array<int64_t, 2>>()[k] = indexToPair(indices.as<int64_t>()[k], n);
        else
            tuples.as<std::array<int64_t, 3>>()[k] = indexToTriplet(indices.as<int64_t>()[k], n);
    }
}

void listFingerprintPairs(int numParticles, int length, Results& results) {
    const auto pairs = chooseFingerprintPairs(numParticles, length);
    void* data = results.allocate({"pairs", DataType::Int32, {length, 2}});
    std::copy(pairs.begin(), pairs.end(), static_cast<std::array<int, 2>*>(data));
}

void listTriplets(const ArrayView& particles, const ArrayView& offsets, const ArrayView& indices,
                  const ArrayView& vectors, Results& results) {
    findTriplets(particles.shape.at(0), particles.as<int32_t>(), offsets.as<int64_t>(), indices.as<int32_t>(),
                 vectors.as<double>(), vectors.shape.empty() ? 0 : static_cast<int>(vectors.shape.at(1)), results);
}
%}
