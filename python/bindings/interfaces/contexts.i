%{
#include "contexts/Attach.h"
#include "contexts/ForceLookup.h"
#include "forces/DensityForceImpl.h"

OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context) {
    return copyForce(getSettingsInContext(force, context)).release();
}
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier) {
    return giveSameResults(force, earlier) && giveSameResults(getSettingsInContext(force, context), earlier);
}
void lendValues(const DensityForce& force, OpenMM::Context& context, PyObject* meanwhile, PyObject* use) {
    auto& impl = dynamic_cast<DensityForceImpl&>(findImpl(openContext(context), force));
    impl.getQueries().getKernel()->lendValues(
        impl.getInput(), [&] { callPython(meanwhile); },
        [&](const double* values, size_t count) { callPython(use, values, count * sizeof(double)); });
}
%}
%init %{
    setWarningHandler(warnInPython);
%}

void requireFits(const SelectionForce& force, OpenMM::Context& context);
bool canJoin(const SelectionForce& force);
void joinContext(const SelectionForce& force, OpenMM::Context& context);
class SavedAverages {
public:
    explicit SavedAverages(OpenMM::Context& context);
    void restore(OpenMM::Context& context) const;
};
WITHOUT_GIL(lendValues)
void lendValues(const DensityForce& force, OpenMM::Context& context, PyObject* meanwhile, PyObject* use);
%newobject copyInContext;
OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context);
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier);
