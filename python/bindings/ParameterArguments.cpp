#include "ParameterArguments.h"

namespace DensityPlugin {

using OpenMM::TabulatedFunction;

namespace {
constexpr const char* CAPSULE_NAME = "openmmdensity.function";
}

PyObject* pointToFunction(TabulatedFunction& function) {
    return checked(PyCapsule_New(&function, CAPSULE_NAME, nullptr));
}

std::shared_ptr<TabulatedFunction> shareFunction(TabulatedFunction& function, PyObject* owner) {
    return {&function, [held = Py_NewRef(owner)](TabulatedFunction*) {
                if (Py_IsInitialized() == 0)
                    return;
                const PyGILState_STATE state = PyGILState_Ensure();
                Py_DECREF(held);
                PyGILState_Release(state);
            }};
}

void convert(PyObject* object, Parameters& parameters) {
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(object, &place, &key, &value) != 0;) {
        std::string name;
        convert(key, name);
        if (PyCapsule_IsValid(value, CAPSULE_NAME) != 0) {
            auto* function = static_cast<TabulatedFunction*>(PyCapsule_GetPointer(value, CAPSULE_NAME));
            parameters.tabulatedFunctions.emplace_back(name,
                                                       std::shared_ptr<TabulatedFunction>(function, [](auto*) {}));
        } else if (PyFloat_Check(value)) {
            convert(value, parameters.globalParameters.emplace_back(name, 0).second);
        } else {
            convert(value, parameters.perParticleParameters.emplace_back(name, std::vector<double>()).second);
        }
    }
}

} // namespace DensityPlugin
