#include "KernelRegistry.h"

namespace DensityPlugin {

namespace {

class Factory : public OpenMM::KernelFactory {
public:
    explicit Factory(KernelMaker make) : make(make) {}
    OpenMM::KernelImpl* createKernelImpl(std::string name, const OpenMM::Platform& platform,
                                         OpenMM::ContextImpl& context) const override {
        return make(name, platform, context);
    }

private:
    KernelMaker make;
};

} // namespace

std::vector<std::string> listKernelNames() {
    return {CalcDensityKernel::Name(), CalcNeighborsKernel::Name(), CalcPackedKernel::Name(), SearchRowsKernel::Name()};
}

void registerKernels(const std::string& platformName, KernelMaker make) {
    for (int k = 0; k < OpenMM::Platform::getNumPlatforms(); k++) {
        OpenMM::Platform& platform = OpenMM::Platform::getPlatform(k);
        if (platform.getName() == platformName && !platform.supportsKernels(listKernelNames()))
            for (const std::string& name : listKernelNames())
                platform.registerKernelFactory(name, new Factory(make));
    }
}

} // namespace DensityPlugin
