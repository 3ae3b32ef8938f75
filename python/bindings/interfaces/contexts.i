%{
#include "contexts/Attach.h"
#include "contexts/ForceLookup.h"
#include "forces/DensityForceImpl.h"
#include "geometry/Exclusions.h"

OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context) {
    return copyAsIn(getSettingsInContext(force, context), context.getSystem()).release();
}
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier) {
    const OpenMM::System& system = context.getSystem();
    return giveSameResults(force, earlier, system) &&
           giveSameResults(getSettingsInContext(force, context), earlier, system);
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
WITHOUT_GIL(lendValues)
void lendValues(const DensityForce& force, OpenMM::Context& context, PyObject* meanwhile, PyObject* use);
%newobject copyInContext;
OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context);
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier);

bool setPairsRequired(bool areRequired);
%inline %{
void requireSomePair(const std::optional<std::vector<int>>& groups, const std::optional<std::vector<int>>& particles,
                     const std::optional<std::vector<int>>& sources) {
    if (groups)
        requirePairs(PointSet({particles, sources, groups, {}}, static_cast<int>(groups->size())));
}
%}
