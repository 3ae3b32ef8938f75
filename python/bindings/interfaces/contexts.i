%{
#include "contexts/Attach.h"
#include "forces/SelectionForceImpl.h"

OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context) {
    return copyForce(getSettingsInContext(force, context)).release();
}
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier) {
    return giveSameResults(force, earlier) && giveSameResults(getSettingsInContext(force, context), earlier);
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
%newobject copyInContext;
OpenMM::Force* copyInContext(const SelectionForce& force, OpenMM::Context& context);
bool isUnchanged(const SelectionForce& force, OpenMM::Context& context, const SelectionForce& earlier);
