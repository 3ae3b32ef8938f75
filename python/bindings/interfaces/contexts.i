%{
#include "contexts/Attach.h"
#include "contexts/ForceLookup.h"
#include "forces/SelectionForceImpl.h"
#include "geometry/Exclusions.h"

OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context) {
    return copyAsIn(getSettingsInContext(force, context), context.getSystem()).release();
}
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier) {
    const OpenMM::System& system = context.getSystem();
    return giveSameResults(force, earlier, system) &&
           giveSameResults(getSettingsInContext(force, context), earlier, system);
}
%}
%init %{
    setWarningHandler(warnInPython);
%}

void requireFits(const SelectionForce& force, OpenMM::Context& context);
bool canJoin(const SelectionForce& force);
void joinContext(const SelectionForce& force, OpenMM::Context& context);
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
