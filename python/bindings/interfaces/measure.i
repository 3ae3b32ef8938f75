%{
#include "MeasureType.h"

/** Each measure's (name, label, unit, isLogProduct, usesRadii, takesWeights, isArea, isWhole, parameters). */
PyObject* describeMeasures() {
    Reference types = own(PyList_New(0));
    for (const MeasureType& type : getMeasureTypes()) {
        Reference parameters = own(PyList_New(0));
        for (const MeasureParameter& p : type.parameters) {
            const Reference fallback = own(p.defaultValue ? PyFloat_FromDouble(*p.defaultValue) : Py_NewRef(Py_None));
            PyList_Append(parameters.get(), own(Py_BuildValue("sisOi", p.name, static_cast<int>(p.type), p.description,
                                                              fallback.get(), int{p.isOptional})).get());
        }
        PyList_Append(types.get(), own(Py_BuildValue("sssiiiiiO", type.name, type.label, type.unit, int{type.isLogProduct()},
                                                     int{type.usesRadii}, int{type.takesWeights()},
                                                     int{type.reduction == Reduction::Area},
                                                     int{type.describesWholeMolecules()}, parameters.get())).get());
    }
    return types.release();
}
%}
PyObject* describeMeasures();

%feature("valuewrapper") Measure;
class Measure {
public:
    std::string getName() const;
    const std::string& getExpression() const;
    double getRange(double radius) const;
    static Measure steinhardt(int l, const std::string& switchText, const std::string& kind);
    %extend {
        static Measure fromTemplates(PyObject* arrays, double sigma, const std::optional<double>& cutoff) {
            std::vector<std::vector<OpenMM::Vec3>> templates(PyList_Size(arrays));
            for (size_t k = 0; k < templates.size(); k++)
                convert(PyList_GetItem(arrays, k), templates[k]);
            return Measure::environmentSimilarity(templates, sigma, cutoff);
        }
        static Measure fromArguments(const std::string& name, PyObject* numbers, const std::string& text) {
            Measure::Arguments arguments;
            for (const MeasureParameter& parameter : findMeasureType(name).parameters)
                if (PyObject* number = PyDict_GetItemString(numbers, parameter.name))
                    convert(number, arguments[parameter.name]);
            return Measure::create(name, arguments, text);
        }
        PyObject* listParameters() const {
            Reference dict = own(PyDict_New());
            for (const auto& [name, value] : $self->getParameters())
                PyDict_SetItemString(dict.get(), name.c_str(), own(PyFloat_FromDouble(value)).get());
            return dict.release();
        }
    }
};
