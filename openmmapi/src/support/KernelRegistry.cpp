#include "KernelRegistry.h"
#include "openmm/KernelFactory.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

class Factory : public OpenMM::KernelFactory {
public:
    explicit Factory(KernelMaker make) : make(make) {}
    OpenMM::KernelImpl* createKernelImpl(std::string /*name*/, const OpenMM::Platform& platform,
                                         OpenMM::ContextImpl& context) const override {
        return make(platform, context);
    }

private:
    KernelMaker make;
};

/** An entry for each platform that has the kernels. */
std::map<const OpenMM::Platform*, SpeedCheck>& getSpeedChecks() {
    static std::map<const OpenMM::Platform*, SpeedCheck> checks;
    return checks;
}

} // namespace

void registerKernels(const std::string& platformName, const KernelTable& kernels, SpeedCheck isFast) {
    for (int k = 0; k < OpenMM::Platform::getNumPlatforms(); k++) {
        OpenMM::Platform& platform = OpenMM::Platform::getPlatform(k);
        if (platform.getName() == platformName && getSpeedChecks().emplace(&platform, isFast).second)
            for (const auto& [name, make] : kernels)
                platform.registerKernelFactory(name, new Factory(make));
    }
}

std::vector<OpenMM::Platform*> listPlatforms() {
    std::vector<OpenMM::Platform*> platforms;
    for (int k = 0; k < OpenMM::Platform::getNumPlatforms(); k++)
        if (getSpeedChecks().count(&OpenMM::Platform::getPlatform(k)) > 0)
            platforms.push_back(&OpenMM::Platform::getPlatform(k));
    std::sort(platforms.begin(), platforms.end(), [](auto* a, auto* b) { return a->getSpeed() > b->getSpeed(); });
    return platforms;
}

bool isWorthChoosing(const OpenMM::Platform& platform) {
    const SpeedCheck isFast = getSpeedChecks().at(&platform);
    return isFast == nullptr || isFast(platform);
}

} // namespace DensityPlugin
